import { git } from "../system/git.ts";
import { changedFiles, editsOf, type Repository } from "./diffs.ts";

/** In place of a commit, for a merge that is staged. */
export const INDEX = "--cached";

/** Comparing a file's lines takes two runs of git. Past this many, a file counts as changed. */
export const MOST_COMPARED = 50;

/**
 * Of `files`, those that a merge changes by itself: it drops one side's work, or it is more than
 * the sum of both sides. The others only came along.
 */
export async function changedByMerge(
  repository: Repository,
  result: string,
  [ours = "", ...others]: string[],
  files: string[],
): Promise<string[]> {
  const differing = async (...between: string[]): Promise<Set<string>> =>
    new Set(await changedFiles(repository, between));
  const toResult = (side: string): string[] => (result === INDEX ? [INDEX, side] : [side, result]);
  const fromOurs = await differing(...toResult(ours));
  const own = new Set<string>();
  const broughtIn = new Set<string>();
  let compared = 0;
  for (const theirs of others) {
    const base = await baseOf(repository, ours, theirs);
    const [fromTheirs, byUs, byThem] = await Promise.all([
      differing(...toResult(theirs)),
      differing(base, ours),
      differing(base, theirs),
    ]);
    for (const file of files) {
      if (!byThem.has(file)) continue;
      if (!fromTheirs.has(file)) {
        // It is their version, which is right unless we had changed the file in another way.
        (byUs.has(file) && fromOurs.has(file) ? own : broughtIn).add(file);
        continue;
      }
      const isSum =
        byUs.has(file) &&
        compared++ < MOST_COMPARED &&
        (await isSameEdit(repository, file, [base, ours], toResult(theirs)));
      (isSum ? broughtIn : own).add(file);
    }
  }
  return files.filter((file) => own.has(file) || (fromOurs.has(file) && !broughtIn.has(file)));
}

/** Whether two diffs make the same edit to a file. */
export async function isSameEdit(
  repository: Repository,
  file: string,
  one: string[],
  other: string[],
): Promise<boolean> {
  const [a, b] = await Promise.all([one, other].map((each) => editsOf(repository, each, file)));
  return a !== "" && a === b;
}

/** Unrelated histories merge from the empty tree. */
async function baseOf({ top, inherit }: Repository, ours: string, theirs: string): Promise<string> {
  const base = await git(top, ["merge-base", ours, theirs], { inherit, allow: [1] });
  return base || git(top, ["hash-object", "-t", "tree", "--stdin"], { inherit });
}
