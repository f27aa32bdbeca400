import { existsSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { findCheckout } from "../checkout.ts";
import { describeBlockers, findBlockers } from "../guard/blockers.ts";
import { destinationOf } from "../setup/paths.ts";
import { type HookEvent, textOf } from "./event.ts";
import { ownersOf } from "./identity.ts";
import { projectOf } from "./project.ts";
import type { Session } from "./session.ts";

/** A line of Codex's patch format that names a file. */
const PATCHED = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

function filesOf({ toolInput, cwd }: HookEvent): string[] {
  const named = [toolInput.file_path, toolInput.notebook_path, toolInput.path];
  const patched = Array.from(textOf(toolInput.command)?.matchAll(PATCHED) ?? [], ([, name]) =>
    name?.trim(),
  );
  return [...named, ...patched]
    .flatMap((name) => textOf(name) ?? [])
    .map((name) => resolve(cwd, name));
}

/** The nearest folder above the file that is the top of a clone or worktree. */
function topOf(path: string): string | undefined {
  const folder = dirname(path);
  if (folder === path) return undefined;
  return existsSync(join(folder, ".git")) ? folder : topOf(folder);
}

/**
 * Why the edit should wait, if it changes a file that another agent holds. A client shows a mere
 * note only after the edit, so the warning is a refusal, given once for each file and reservation.
 */
export async function editWarning(session: Session, event: HookEvent): Promise<string | undefined> {
  const files = filesOf(event).map(destinationOf);
  if (files.length === 0) return undefined;
  const { mail, remote } = await projectOf(session, event);
  const paths: string[] = [];
  for (const [top, inside] of Map.groupBy(files, topOf)) {
    // A session can edit its project's other worktrees, and files of no project at all.
    if (top === undefined || (await findCheckout(top)).remote !== remote) continue;
    paths.push(...inside.map((file) => relative(top, file).replaceAll(sep, "/")));
  }
  const blockers = await findBlockers(mail, paths, ownersOf(session, event));
  const note = `warned.${event.subagentId ?? ""}` as const;
  const warned = new Set(session.read(note));
  const met = blockers.flatMap(({ id, paths }) => paths.map((path) => `${id} ${path}`));
  if (met.every((each) => warned.has(each))) return undefined;
  session.write(note, [...new Set([...warned, ...met])]);
  return [
    "Agent Mail held this edit back: another agent has reserved the file. Reasons are that agent's words.",
    describeBlockers(blockers),
    "Mail the holder, wait with file_reservation_paths and wait_seconds, or work elsewhere. If you have agreed on the edit, repeat it and it will go through.",
  ].join("\n");
}
