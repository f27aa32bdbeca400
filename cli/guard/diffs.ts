import { join } from "node:path";
import { entryAt } from "../checkout/disk.ts";
import { GitError, git } from "../system/git.ts";

// With renames off, a rename lists both of its paths. The rest overrides the user's settings.
const EXACT = ["--no-renames", "--no-relative", "--ignore-submodules=none", "--no-ext-diff"];

const SUBMODULE_MODE = "160000";

/** A working tree's top. Git's hooks must inherit its variables, which name the index in use. */
export interface Repository {
  top: string;
  inherit: boolean;
}

/** The flags of a diff for `filesIn`. Only submodules need the long form, which is slower to read. */
export function listingFlags(top: string): string[] {
  const form = entryAt(join(top, ".gitmodules")) ? ["--raw", "--no-abbrev"] : ["--name-only"];
  return [...form, "-z", ...EXACT];
}

/** Git fails if the submodule lacks either commit. */
function unlessUnknown(error: unknown): undefined {
  if (error instanceof GitError && error.kind === "failed") return undefined;
  throw error;
}

/**
 * The files in a diff made with `flags`. A submodule's pointer stands for the files that differ in
 * it. Where those can't be told, its path ends in a slash, which means all of them.
 */
export async function filesIn(diff: string, flags: string[], top: string): Promise<string[]> {
  const fields = diff.split("\0");
  if (!flags.includes("--raw")) return fields.filter(Boolean);
  const files: string[] = [];
  for (let at = 0; at + 1 < fields.length; at += 2) {
    const [entry = "", path = ""] = [fields[at], fields[at + 1]];
    if (!entry.includes(`${SUBMODULE_MODE} `)) {
      files.push(path);
      continue;
    }
    const [, , from = "", to = ""] = entry.split(" ");
    const inner = { top: join(top, path), inherit: false };
    const moved = entryAt(join(inner.top, ".git")) && changedFiles(inner, [from, to]);
    const within = (await moved?.catch(unlessUnknown)) ?? [""];
    for (const name of within) files.push(`${path}/${name}`);
  }
  return files;
}

/** `between` is two commits, or `--cached` and at most one. */
export async function changedFiles(
  { top, inherit }: Repository,
  between: string[],
): Promise<string[]> {
  const flags = listingFlags(top);
  return filesIn(await git(top, ["diff", ...flags, ...between, "--"], { inherit }), flags, top);
}

/** The lines that a diff adds to a file and takes from it, wherever in the file they are. */
export async function editsOf(
  { top, inherit }: Repository,
  between: string[],
  path: string,
): Promise<string> {
  const plain = ["--unified=0", "--no-color", "--no-textconv", "--binary", ...EXACT];
  const args = ["--literal-pathspecs", "diff", ...plain, ...between, "--", path];
  return (await git(top, args, { inherit })).replace(/^(@@ |index ).*\n/gm, "");
}
