// Reads what git says of how commits differ.
import { createHash } from "node:crypto";
import { CHANGE_LIMITS } from "../../contract/change-terms.ts";
import type { Diff, Hunk } from "../../contract/changes.ts";
import { GitError } from "../system/git.ts";
import type { Scratch } from "./scratch.ts";

/** How one file differs. A side on which it does not exist has no name and no blob. */
export interface FileDiff extends Pick<Diff, "from" | "blob" | "hunks"> {
  to: string | undefined;
  result: string | undefined;
  /** The file's blob, and a hash of each passage. A squash or a rebase keeps the one or the others. */
  marks: string[];
}

// These are the settings with which git merges. With no context, it would place some hunks elsewhere.
const PATCH = "-p -D --full-index --histogram --no-indent-heuristic --unified=1".split(" ");
const FILES = ["-r", "--ignore-submodules=all"];
/** How many of the target's commits are searched for a change. */
const COMMITS_SEARCHED = 100;

export function hashOf(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 22);
}

export function isAmong([blob = "", ...passages]: string[], marks: Set<string>): boolean {
  return marks.has(blob) || (passages.length > 0 && passages.every((each) => marks.has(each)));
}

/** A mark of which lines changed, which says nothing of what they became. */
export function outlineMark({ blob, hunks }: Pick<Diff, "blob" | "hunks">): string {
  return hashOf([blob, hunks?.map(({ start, removed, added }) => [start, removed, added])]);
}

/** A partial clone has not downloaded a blob that the command needed. */
export function isMissingBlob(error: unknown): boolean {
  return (
    error instanceof GitError && /unable to read|could not read|bad object/i.test(error.stderr)
  );
}

function hunksIn(patch: string): Hunk[] {
  const hunks: Hunk[] = [];
  for (const block of patch.split("\n@@ -").slice(1)) {
    const [header = "", ...lines] = block.split("\n");
    const [first = 0, length] = header.split(/[, ]/, 2).map(Number);
    // Git counts from 1, but names the line before an empty range.
    let start = length === 0 ? first : first - 1;
    const signs = lines.map((line) => line.charAt(0)).join("");
    for (const run of signs.split(" ")) {
      const [removed = 0, added = 0] = ["-", "+"].map((sign) => run.split(sign).length - 1);
      if (removed + added > 0) hunks.push({ start, removed, added });
      start += removed + 1;
    }
  }
  return hunks;
}

export function blobOf(id: string | undefined): string | undefined {
  return /^0*$/.test(id ?? "") ? undefined : id;
}

/** The patches that a command prints. There are none if a partial clone lacks a blob for them. */
async function patchesOf(scratch: Scratch, args: string[]) {
  const output = await scratch.git(args).then(
    ({ stdout }) => stdout.toString("latin1"),
    (error: unknown) => (isMissingBlob(error) ? "" : Promise.reject(error)),
  );
  // A line of a file always follows a sign or a space, so none can pass for a heading.
  return `\n${output}`.split("\ndiff --git ").flatMap((patch) => {
    const [, blob, result] = /\nindex (\w+)\.\.(\w+)/.exec(patch)?.map(blobOf) ?? [];
    if (!blob && !result) return [];
    const hunks = blob && result && patch.includes("\n@@ -") ? hunksIn(patch) : undefined;
    const passages = patch.split("\n@@ -").slice(1, hunks ? CHANGE_LIMITS.marks : 1);
    const marks = passages.map((passage) => hashOf(passage.match(/\n[-+][^\n]*/g)));
    return { blob, result, hunks, marks: [result ?? `-${blob}`, ...marks] };
  });
}

async function filesBetween(scratch: Scratch, base: string, head: string, renames: string) {
  const { stdout } = await scratch.git(["diff-tree", "-z", ...FILES, renames, base, head]);
  const fields = stdout.toString().split("\0").values();
  const files: FileDiff[] = [];
  for (const field of fields) {
    const [, , old, now, status = ""] = field.split(" ");
    const [blob, result] = [blobOf(old), blobOf(now)];
    const first = fields.next().value;
    const last = status.startsWith("R") ? fields.next().value : first;
    if (blob === result && first === last) continue;
    const hunks = blob === result ? [] : undefined;
    const marks = [result ?? `-${blob}`];
    files.push({ from: blob && first, to: result && last, blob, result, hunks, marks });
  }
  return files;
}

/** The files that differ between two commits, of those that `wanted` keeps. The first get their lines. */
export async function diffsBetween(
  scratch: Scratch,
  base: string,
  head: string,
  wanted: (files: FileDiff[]) => FileDiff[] | Promise<FileDiff[]>,
): Promise<FileDiff[]> {
  const all = await filesBetween(scratch, base, head, "-M").catch((error: unknown) =>
    isMissingBlob(error)
      ? filesBetween(scratch, base, head, "--no-renames")
      : Promise.reject(error),
  );
  const files = await wanted(all);
  const edited = files.filter(({ from, to, hunks }) => from && to && !hunks);
  const names = edited.slice(0, CHANGE_LIMITS.filesWithLines).flatMap(namesOf);
  if (names.length === 0) return files;
  const args = ["diff-tree", ...FILES, ...PATCH, "-M", base, head, "--", ...names];
  const patches = new Map(
    (await patchesOf(scratch, args)).map((p) => [`${p.blob} ${p.result}`, p]),
  );
  return files.map((file) => ({ ...file, ...patches.get(`${file.blob} ${file.result}`) }));
}

/** A renamed file's two names, or another's one. */
export function namesOf({ from, to }: Partial<Pick<FileDiff, "from" | "to">>): string[] {
  return [...new Set([to, from].filter((name) => name !== undefined))];
}

/** What the latest commits of a walk did to these files, newest first. */
export function patchesIn(scratch: Scratch, walk: string[], paths: string[]) {
  const log = ["log", "--format=", "--no-renames", "-m", `--max-count=${COMMITS_SEARCHED}`];
  const some = paths.slice(0, CHANGE_LIMITS.filesWithLines);
  return patchesOf(scratch, [...log, ...FILES, ...PATCH, ...walk, "--", ...some]);
}

/** The marks of what the target's commits since `base` did to these files. */
export async function marksSince(scratch: Scratch, base: string, tip: string, paths: string[]) {
  if (base === tip || paths.length === 0) return new Set<string>();
  const patches = await patchesIn(scratch, ["--first-parent", `${base}..${tip}`], paths);
  return new Set(patches.flatMap((patch) => [...patch.marks, outlineMark(patch)]));
}
