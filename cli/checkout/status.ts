// The only place that runs `git status`. It reads no file itself.
import { join } from "node:path";
import { setImmediate as otherWork } from "node:timers/promises";
import { inGroups } from "../../common/groups.ts";
import { gitFields } from "../system/git.ts";
import { entryIfReadable, stampOf } from "./disk.ts";

/** A file that differs from the last commit. */
export interface Dirty {
  /** Git's name for it, from the top of the working tree. */
  path: string;
  staged: boolean;
  untracked: boolean;
  /** It has a conflict that is not resolved yet. */
  unmerged: boolean;
  /** The last commit does not have it. */
  isNew: boolean;
  /** A submodule, or a repository inside this one, is a folder. */
  kind: "file" | "link" | "folder" | "missing";
  /** From `stampOf`, taken just after git looked. */
  stamp: string;
  bytes: number;
  /** Undefined if it is missing. */
  changedAtMs: number | undefined;
}

/** What git says of a working tree at one moment. */
export interface Status {
  /** The commit that is checked out. Undefined before the first commit. */
  head: string | undefined;
  /** Undefined if HEAD is detached. */
  branch: string | undefined;
  files: Dirty[];
}

const STATUS = `status --porcelain=v2 -z --branch --no-ahead-behind --no-renames
  --untracked-files=all --ignore-submodules=dirty`.split(/\s+/);

/** How many words come before the path: for a changed, an unmerged and an untracked file. */
const WORDS_BEFORE_PATH: Record<string, number> = { 1: 8, u: 10, "?": 1 };

/** Hooks are answered between groups of this many files. */
const FILES_AT_ONCE = 500;

function dirtyOf(top: string, entry: string): Dirty {
  const words = entry.split(" ");
  const path = words.slice(WORDS_BEFORE_PATH[entry.charAt(0)]).join(" ");
  const untracked = entry.startsWith("?");
  const facts = entryIfReadable(join(top, path));
  const present = facts?.isSymbolicLink() ? "link" : facts?.isDirectory() ? "folder" : "file";
  return {
    path,
    staged: !untracked && entry.charAt(2) !== ".",
    untracked,
    unmerged: entry.startsWith("u"),
    isNew: untracked || /^1 (A.|.A)/.test(entry),
    kind: facts ? present : "missing",
    stamp: stampOf(join(top, path)),
    bytes: facts?.size ?? 0,
    changedAtMs: facts?.mtimeMs,
  };
}

/** Only the files under some pathspecs, which are read as git would read them in `folder`. */
export interface Within {
  folder: string;
  pathspecs: readonly string[];
}

/** The status of the working tree at `top`. It throws a `GitError` if git fails or takes too long. */
export async function readStatus(top: string, within?: Within): Promise<Status> {
  const args = [...STATUS, "--", ...(within?.pathspecs ?? [])];
  const entries = await gitFields(within?.folder ?? top, args);
  const { headers = [], changes = [] } = Object.groupBy(entries, (entry) =>
    entry.startsWith("#") ? "headers" : "changes",
  );
  const header = (name: string, none: string): string | undefined => {
    const value = headers.find((line) => line.startsWith(`# ${name} `))?.split(" ")[2];
    return value === none ? undefined : value;
  };
  const files: Dirty[] = [];
  for (const some of inGroups(changes, FILES_AT_ONCE)) {
    files.push(...some.map((entry) => dirtyOf(top, entry)));
    await otherWork();
  }
  return {
    head: header("branch.oid", "(initial)"),
    branch: header("branch.head", "(detached)"),
    files,
  };
}
