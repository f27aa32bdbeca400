// Has git merge two commits, and reads the conflicts that it finds.
import { hashOf, isMissingBlob } from "./patches.ts";
import { MARKER_SIZE, type Scratch } from "./scratch.ts";

/** Lines that both sides changed. Each has its line break, and one character to a byte. */
export interface Passage {
  base: string[];
  ours: string[];
  theirs: string[];
  /** Where `ours` begins in our file, counted from 0. */
  start: number;
}

export interface Conflict {
  path: string;
  /** None if it is about the whole file, as when that is binary, deleted or renamed twice. */
  passages: Passage[];
  /** Both sides began with a file of that name. */
  hasBase: boolean;
}

const MARKER = new RegExp(`^([<|=>])\\1{${MARKER_SIZE - 1},}(\\s|$)`);

/** Where a passage is in our own file. In the merged one, their other changes have moved it. */
function locate(file: string[], { ours, start }: Passage, lineAbove: string | undefined): number {
  const wanted = ours.length > 0 ? ours : [lineAbove];
  const isAt = (at: number): boolean => wanted.every((line, index) => file[at + index] === line);
  const places = [...file.keys()].filter(isAt).map((at) => (ours.length > 0 ? at : at + 1));
  return places.sort((a, b) => Math.abs(a - start) - Math.abs(b - start))[0] ?? start;
}

function passagesIn(merged: string, ourFile: string): Passage[] {
  const passages: Passage[] = [];
  const file = ourFile.split(/(?<=\n)/);
  const outside: string[] = [];
  let passage: Passage = { base: [], ours: [], theirs: [], start: 0 };
  let part = outside;
  for (const line of merged.split(/(?<=\n)/)) {
    const marker = MARKER.exec(line)?.[1];
    if (marker === "<") passage = { base: [], ours: [], theirs: [], start: outside.length };
    if (marker === ">") {
      passages.push({ ...passage, start: locate(file, passage, outside.at(-1)) });
      for (const own of passage.ours) outside.push(own);
    }
    if (marker === undefined) part.push(line);
    else part = { "<": passage.ours, "|": passage.base, "=": passage.theirs }[marker] ?? outside;
  }
  return passages;
}

/** Undefined if a partial clone lacks a blob that the merge needs. */
async function conflictsOf(scratch: Scratch, ours: string, theirs: string) {
  const flags = ["--write-tree", "-z", "--no-messages", "--allow-unrelated-histories"];
  const result = await scratch
    .git(["merge-tree", ...flags, ours, theirs], { allow: [1] })
    .catch((error: unknown) => (isMissingBlob(error) ? undefined : Promise.reject(error)));
  if (!result) return undefined;
  // After the merged tree comes "mode blob stage\tpath" for each version of each conflicting file.
  const [tree, ...fields] = result.stdout.toString().split("\0").filter(Boolean);
  if (!tree) throw new Error(`git merge-tree failed: ${result.stderr}`);
  const versions = fields.map((field) => /^\d+ (\w+) (\d)\t(.*)/s.exec(field) ?? []);
  const files = Array.from(
    Map.groupBy(versions, ([, , , path = ""]) => path),
    ([path, all]) => {
      const [base, mine, other] = ["1", "2", "3"].map((n) => all.find((v) => v[2] === n)?.[1]);
      return { path, hasBase: !!base, names: mine && other ? [`${tree}:${path}`, mine] : [] };
    },
  );
  const texts = (await scratch.read(files.flatMap(({ names }) => names))).values();
  return files.flatMap(({ path, hasBase, names }): Conflict | [] => {
    const [merged = "", ourFile = ""] = names.map(() => texts.next().value);
    const all = passagesIn(merged, ourFile);
    // Git's default style of conflict settles a passage that came out the same on both sides.
    const passages = all.filter(({ ours, theirs }) => ours.join("") !== theirs.join(""));
    return all.length > 0 && passages.length === 0 ? [] : { path, passages, hasBase };
  });
}

function idsOf({ path, passages }: Conflict): string[] {
  const ids = passages.map(({ base, ours, theirs }) => hashOf([base, ours, theirs]));
  return ids.length > 0 ? ids : [path];
}

/** Takes out of `conflicts` what `others` have too. */
export function without(conflicts: Conflict[], others: Conflict[]): Conflict[] {
  const known = new Set(others.flatMap(idsOf));
  return conflicts.flatMap((conflict) => {
    const isNew = idsOf(conflict).map((id) => !known.has(id));
    const passages = conflict.passages.filter((_, at) => isNew[at]);
    return isNew.includes(true) ? { ...conflict, passages } : [];
  });
}

/** The conflicts with `theirs` that the step from `before` to `after` causes, if git can tell. */
export async function conflictsCaused(
  scratch: Scratch,
  { before, after }: { before: string; after: string },
  theirs: string,
): Promise<Conflict[] | undefined> {
  const conflicts = await conflictsOf(scratch, after, theirs);
  if (!conflicts?.length) return conflicts;
  return without(conflicts, (await conflictsOf(scratch, before, theirs)) ?? []);
}
