import { resolve } from "node:path";
import { findCheckout, withOuters } from "../checkout/checkout.ts";
import { ProjectFiles } from "../checkout/files.ts";
import { describeBlockers, findBlockers } from "../guard/blockers.ts";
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

/**
 * Why the edit should wait, if it changes a file that another agent holds. A client shows a mere
 * note only after the edit, so the warning is a refusal, given once for each file and reservation.
 */
export async function editWarning(session: Session, event: HookEvent): Promise<string | undefined> {
  const files = filesOf(event);
  if (files.length === 0) return undefined;
  const { mail } = await projectOf(session, event);
  const checkout = await findCheckout(event.startDir);
  const project = new ProjectFiles(withOuters(checkout).at(-1) ?? checkout);
  const located = await Promise.all(files.map((file) => project.locate(file)));
  const paths = located.flatMap((file) => file?.names ?? []);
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
