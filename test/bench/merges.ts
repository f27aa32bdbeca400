// Reads a repository's real merges, and what git makes of each.
import { spawnSync } from "node:child_process";
import { basename } from "node:path";
import type { WorkingTree } from "../support/clones.ts";

/** A merge that changes more files on one side is an import or a release, and not someone's task. */
const MOST_FILES = 100;

/** One side's change to a file. A new file has no `from`, and a deleted one no `to`. */
export interface Edit {
  from: string | undefined;
  to: string | undefined;
}

export interface Merge {
  id: string;
  base: string;
  /** The first parent, and then the second. */
  ada: string;
  bo: string;
  /** A commit halfway from the base to the first parent, if there is one. */
  halfway: string | undefined;
  boEdits: Edit[];
  /** The files that both sides changed, or that conflict, each with all of its names. */
  files: { names: string[]; conflicts: boolean }[];
}

export function namesOf(...edits: Edit[]): string[] {
  return [
    ...new Set(edits.flatMap(({ from, to }) => [from, to]).filter((name) => name !== undefined)),
  ];
}

function editsBetween({ git }: WorkingTree, base: string, head: string): Edit[] {
  const flags = ["-z", "-r", "-M", "--name-status", "--ignore-submodules"];
  const fields = git("diff-tree", ...flags, base, head)
    .split("\0")
    .slice(0, -1)
    .values();
  return Array.from(fields, (status) => {
    const first = fields.next().value;
    const last = status.startsWith("R") ? fields.next().value : first;
    return { from: status === "A" ? undefined : first, to: status === "D" ? undefined : last };
  });
}

export function conflictsBetween({ top }: WorkingTree, one: string, other: string): string[] {
  const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", one, other];
  const { status, stdout, stderr } = spawnSync("git", args, { cwd: top, encoding: "utf8" });
  if (status !== 0 && status !== 1) throw new Error(stderr);
  return stdout.split("\0").slice(1, -1);
}

/** The merges of HEAD's history in which both sides changed some file, the latest first. */
export function* mergesIn(tree: WorkingTree, head: string): Generator<Merge> {
  const lines = (...args: string[]) =>
    tree
      .git(...args)
      .split("\n")
      .slice(0, -1);
  for (const line of lines("rev-list", "--parents", "--min-parents=2", "--max-parents=2", head)) {
    const [id = "", ada = "", bo = ""] = line.split(" ");
    const bases = spawnSync("git", ["merge-base", "--all", ada, bo], { cwd: tree.top });
    const [base = "", another] = bases.stdout.toString().split("\n");
    if (!base || another || base === ada || base === bo) continue;
    const [adaEdits = [], boEdits = []] = [ada, bo].map((side) => editsBetween(tree, base, side));
    if (Math.max(adaEdits.length, boEdits.length) > MOST_FILES) continue;
    const conflicted = conflictsBetween(tree, ada, bo);
    const shared = boEdits.flatMap((edit) => {
      const same = adaEdits.filter((each) => namesOf(each).some((n) => namesOf(edit).includes(n)));
      return same.length > 0 ? [namesOf(edit, ...same)] : [];
    });
    // A file that one side adds to a folder which the other has moved conflicts under a third name.
    const moved = conflicted
      .filter((path) => !shared.flat().includes(path))
      .map((path) => [
        path,
        ...namesOf(...adaEdits, ...boEdits).filter((name) => basename(name) === basename(path)),
      ]);
    const files = [...shared, ...moved].map((names) => ({
      names,
      conflicts: names.some((name) => conflicted.includes(name)),
    }));
    const between = lines("rev-list", "--first-parent", "--ancestry-path", `${base}..${ada}`).slice(
      1,
    );
    const halfway = between[Math.floor(between.length / 2)];
    if (files.length > 0) yield { id, base, ada, bo, halfway, boEdits, files };
  }
}
