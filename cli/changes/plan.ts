// Works out what an edit will do. It runs before every edit, so it starts no git.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CHANGE_LIMITS, isGitPath } from "../../contract/change-terms.ts";
import type { Hunk, PlannedEdit, PlannedFile } from "../../contract/changes.ts";
import { entryIfReadable } from "../checkout/disk.ts";
import { ANYWHERE, type ToolEdit, UNFORESEEN } from "../clients/edits.ts";
import { type Change, workingTreeOf } from "./describe.ts";
import type { Subject } from "./judge.ts";
import { asStored, onDisk, unread } from "./overlay.ts";
import { namesOf } from "./patches.ts";
import { planStamp } from "./sides.ts";
import type { Standing } from "./standing.ts";

/** What a tool will do to one file, named as git names it. */
export interface NamedEdit extends Pick<ToolEdit, "apply"> {
  path: string;
}

/** An edit that is about to be made. */
export interface Plan {
  /** What the server needs in order to record it. */
  request: PlannedEdit;
  standing: Standing;
  subject: Subject;
}

type Outcome = ReturnType<ToolEdit["apply"]>;

/** Each name that these files have or had, with the one that they have now. */
export function namesFor(paths: string[], changes: Change[]): Map<string, string> {
  const names = new Map(paths.map((path) => [path, path]));
  for (const { to, diff } of changes.map(({ sent }) => sent)) {
    const both = namesOf({ ...diff, to });
    if (!to || !both.some((name) => names.has(name))) continue;
    for (const name of both) names.set(name, to);
  }
  return names;
}

/** From the first line that differs to the last. The report that follows the edit is exact. */
function spanBetween(before: string, after: string): Hunk {
  const [old = [], now = []] = [before, after].map((text) => text.split(/(?<=\n)/));
  const shorter = Math.min(old.length, now.length);
  let [start, end] = [0, 0];
  while (start < shorter && old[start] === now[start]) start++;
  while (start + end < shorter && old.at(-1 - end) === now.at(-1 - end)) end++;
  return { start, removed: old.length - start - end, added: now.length - start - end };
}

function foresee(top: string, path: string, edits: NamedEdit[]) {
  const facts = entryIfReadable(join(top, path));
  const isText = facts?.isFile() && facts.size <= CHANGE_LIMITS.bytesPerFile;
  const before = isText ? readFileSync(join(top, path), "latin1") : undefined;
  const after = edits.reduce<Outcome>(
    (text, { apply }) => (typeof text === "symbol" ? text : apply(text)),
    facts && !isText ? ANYWHERE : before,
  );
  if (after === UNFORESEEN || after === before) return [];
  const file: PlannedFile = {
    path,
    stamp: planStamp(top, path),
    action: after === undefined ? "delete" : facts ? "edit" : "add",
    hunk: typeof after === "string" ? spanBetween(before ?? "", after) : undefined,
  };
  return { file, after };
}

export function planOf(
  standing: Standing,
  checkout: string,
  changes: Change[],
  edits: NamedEdit[],
): Plan {
  const { top, heads, position, own } = standing;
  const foreseen = [...Map.groupBy(edits, ({ path }) => path)]
    .filter(([path]) => isGitPath(path))
    .slice(0, CHANGE_LIMITS.filesCompared)
    .flatMap(([path, steps]) => foresee(top, path, steps));
  const files = foreseen.map(({ file }) => file);
  const names = namesFor(
    files.map(({ path }) => path),
    changes,
  );

  const commit: Subject["commit"] = async (scratch) => {
    const overlay = await onDisk(scratch, top, names.keys());
    const edited = new Map(overlay);
    for (const {
      file: { path },
      after,
    } of foreseen) {
      // Content that is not read would seem to have conflicted before the edit too.
      if (after === ANYWHERE) overlay.delete(path);
      if (typeof after !== "string") edited.set(path, after && unread("an edit"));
      else edited.set(path, await asStored(scratch, path, after, overlay.get(path)?.mode));
    }
    const drafts = [overlay, edited].map((each) => ({ parents: heads, overlay: each }));
    const [before = "", after = ""] = await scratch.commit(drafts);
    return { before, after };
  };
  const start = own.isStartPushed ? own.start : undefined;
  return {
    request: { checkout, position, commit: start, paths: [...names.keys()], files },
    standing,
    subject: { work: workingTreeOf(standing), names, commit },
  };
}
