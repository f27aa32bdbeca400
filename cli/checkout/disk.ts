// What can be learned of checkouts from the disk alone. Nothing here starts git.
import { lstatSync, readFileSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { codeOf } from "../system/exit.ts";

/** The ways in which a system says that nothing is at a path. */
const ABSENT = ["ENOENT", "ENOTDIR", "ENAMETOOLONG", "EINVAL"];

function unlessAbsent<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch (error) {
    if (ABSENT.includes(String(codeOf(error)))) return undefined;
    throw error;
  }
}

/** What is at the path itself, a link included. */
export function entryAt(path: string): Stats | undefined {
  return unlessAbsent(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** As `entryAt`, for a caller that takes a path which it can't look at for a missing one. */
export function entryIfReadable(path: string): Stats | undefined {
  try {
    return entryAt(path);
  } catch {
    return undefined;
  }
}

/** Differs whenever the file has been written, replaced or removed. */
export function stampOf(file: string): string {
  try {
    const { ino, size, mtimeNs, ctimeNs } = statSync(file, { bigint: true });
    return `${ino}:${size}:${mtimeNs}:${ctimeNs}`;
  } catch {
    return "";
  }
}

function textAt(path: string): string | undefined {
  return entryAt(path)?.isFile() ? readFileSync(path, "utf8") : undefined;
}

/**
 * Where a path leads through every link, whether or not a file is there yet. On a disk that ignores
 * case, the names that exist come back as they are stored.
 */
export function destinationOf(path: string): string {
  const real = unlessAbsent(() => realpathSync.native(path));
  if (real !== undefined || dirname(path) === path) return real ?? path;
  const entry = entryOf(path);
  if (!entryAt(entry)?.isSymbolicLink()) return entry;
  return destinationOf(resolve(dirname(entry), readlinkSync(entry)));
}

/** As `destinationOf`, but a link in the last place is not followed. */
export function entryOf(path: string): string {
  return join(destinationOf(dirname(path)), basename(path));
}

/** `path` as seen from `folder`. A `..` is kept, since it may step out of a link's target. */
export function from(folder: string, path: string): string {
  return isAbsolute(path) ? path : folder + sep + path;
}

/** Whether `path` is `folder` or lies below it. Both are absolute. */
export function isInside(folder: string, path: string): boolean {
  return join(path, sep).startsWith(join(folder, sep));
}

/** The path below `top`, as git spells it. */
export function nameIn(top: string, path: string): string {
  return relative(top, path).replaceAll(sep, "/");
}

/** The top of the innermost clone, worktree or submodule that holds the path, or is it. */
export function topOf(path: string): string | undefined {
  if (entryAt(join(path, ".git"))) return path;
  return dirname(path) === path ? undefined : topOf(dirname(path));
}

/** The working tree's own git folder. In a worktree or a submodule, `.git` is a file that names it. */
export function gitDirOf(top: string): string {
  const entry = join(top, ".git");
  if (statSync(entry).isDirectory()) return entry;
  return resolve(top, readFileSync(entry, "utf8").replace("gitdir: ", "").trim());
}

/** What git keeps in its folder while a command waits for its conflicts to be resolved. */
const UNFINISHED = [
  ["rebase-merge", "rebase"],
  ["rebase-apply", "rebase"],
  ["MERGE_HEAD", "merge"],
  ["CHERRY_PICK_HEAD", "cherry-pick"],
  ["REVERT_HEAD", "revert"],
] as const;

/** The git command that the working tree is in the middle of, if any. */
export function unfinishedIn(top: string): string | undefined {
  const gitDir = unlessAbsent(() => gitDirOf(top));
  return gitDir && UNFINISHED.find(([name]) => entryAt(join(gitDir, name)))?.[1];
}

/** The git folder that all worktrees of the repository at `top` share. */
export function commonDirOf(top: string): string {
  const gitDir = unlessAbsent(() => gitDirOf(top)) ?? join(top, ".git");
  return destinationOf(resolve(gitDir, textAt(join(gitDir, "commondir"))?.trim() ?? "."));
}
