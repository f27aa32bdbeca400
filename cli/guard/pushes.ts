import { join } from "node:path";
import type { Checkout } from "../checkout/checkout.ts";
import { entryAt } from "../checkout/disk.ts";
import { CliError } from "../system/exit.ts";
import { git, gitLines } from "../system/git.ts";
import type { TouchedFiles } from "./commits.ts";
import { changedFiles, filesIn, listingFlags } from "./diffs.ts";
import { changedByMerge, isSameEdit, MOST_COMPARED } from "./merges.ts";

/** One ref of a push: the commit that is sent, and the one that the remote has there now. */
export interface Update {
  local: string;
  remote?: string | undefined;
}

interface Commit {
  id: string;
  parents: string[];
  /** In seconds. A rebase keeps the first and renews the second. */
  authoredAt: number;
  committedAt: number;
  /** Those that differ from any parent. */
  files: Set<string>;
}

const isNone = (id: string): boolean => /^0+$/.test(id);

/** Reads what git gives its pre-push hook. */
export function parseUpdates(input: string): Update[] {
  const lines = input.split(/\r?\n/).filter((line) => line.trim());
  return lines.flatMap((line) => {
    const [, local, remote = ""] = / ([0-9a-f]{40,64}) \S+ ([0-9a-f]{40,64})$/.exec(line) ?? [];
    if (!local) throw new CliError(`'${line}' is not a line that git gives pre-push.`);
    // Deleting a branch changes no file.
    return isNone(local) ? [] : { local, remote: isNone(remote) ? undefined : remote };
  });
}

const HEADER = "%H %at %ct %P";

function commitIn(header: string): Commit {
  const [id = "", authoredAt, committedAt, ...parents] = header.trim().split(" ");
  const times = { authoredAt: Number(authoredAt), committedAt: Number(committedAt) };
  return { id, parents, ...times, files: new Set() };
}

/** `revisions` go to standard input, since a push of every tag would not fit on a command line. */
async function commitsOf(top: string, revisions: string[], limits: string[]): Promise<Commit[]> {
  // The remote's commit is missing if it was never fetched.
  const shape = [`--format=%x00${HEADER}`, "--no-show-signature", "--ignore-missing", "--root"];
  const flags = listingFlags(top);
  const args = ["log", ...shape, "--diff-merges=separate", ...flags, "--stdin", ...limits, "--"];
  const log = await git(top, args, { inherit: true, input: `${revisions.join("\n")}\n` });
  const commits = new Map<string, Commit>();
  // No field is empty, so only a header starts with a NUL of its own. A merge has one for each parent.
  for (const entry of `\0${log}`.split("\0\0").slice(1)) {
    const [, header = "", diff = ""] = /^([^\0]*)\0?\n?(.*)$/s.exec(entry) ?? [];
    const read = commitIn(header);
    const commit = commits.get(read.id) ?? read;
    for (const file of await filesIn(diff, flags, top)) commit.files.add(file);
    commits.set(commit.id, commit);
  }
  return [...commits.values()];
}

/** The files whose changes a forced push takes off the branch. A rebased commit is not dropped. */
async function droppedFiles(top: string, { local, remote }: Update): Promise<string[]> {
  if (remote === undefined) return [];
  const limits = ["--cherry-pick", "--right-only", "--no-merges"];
  const dropped = await commitsOf(top, [`${local}...${remote}`], limits);
  const touched = new Set(dropped.flatMap(({ files }) => [...files]));
  if (touched.size === 0) return [];
  return (await changedFiles({ top, inherit: true }, [remote, local])).filter((file) =>
    touched.has(file),
  );
}

/** A push answers for the commits that no remote has yet, and for those that it drops. */
export async function filesOfPush(checkout: Checkout, updates: Update[]): Promise<TouchedFiles> {
  const top = checkout.path;
  const ranges = updates.flatMap(({ local, remote }) => (remote ? [local, `^${remote}`] : local));
  async function taken(): Promise<Set<string>> {
    const files = new Set<string>();
    for (const each of updates) for (const file of await droppedFiles(top, each)) files.add(file);
    return files;
  }
  const [commits, dropped] = await Promise.all([
    commitsOf(top, ranges, ["--not", "--remotes"]),
    taken(),
  ]);
  const all = new Set(dropped);
  for (const { files } of commits) for (const file of files) all.add(file);
  return {
    files: [...all],
    async confirm(held, reservedAtMs, isExcused) {
      const own = new Set(held.filter((file) => dropped.has(file)));
      const sinceMs = await reservedAtMs();
      for (const commit of commits) {
        const open = held.filter(
          (file) => commit.files.has(file) && !own.has(file) && !isExcused(file),
        );
        if (open.length === 0) continue;
        for (const file of await changedSince(checkout, commit, open, sinceMs)) own.add(file);
      }
      return held.filter((file) => own.has(file));
    },
  };
}

/** Of a commit's files, those whose change is its own and is no older than the reservation. */
async function changedSince(
  checkout: Checkout,
  commit: Commit,
  files: string[],
  sinceMs: number,
): Promise<string[]> {
  const repository = { top: checkout.path, inherit: true };
  const { id, parents, authoredAt } = commit;
  if (wasMadeBefore(checkout, commit, sinceMs)) return [];
  if (parents.length > 1) return changedByMerge(repository, id, parents, files);
  const [parent] = parents;
  if (!parent || authoredAt * 1000 > sinceMs || files.length > MOST_COMPARED) return files;
  // A rebase makes the commit anew. The reflog still has the one that it was made from.
  const listed = ["log", "--reflog", "--no-walk", "--no-show-signature", `--format=${HEADER}`];
  const originals = (await gitLines(checkout.path, listed, { inherit: true }))
    .map(commitIn)
    .filter((each) => each.authoredAt === authoredAt && each.parents.length === 1)
    .filter((each) => wasMadeBefore(checkout, each, sinceMs));
  const changed = new Set(files);
  for (const original of originals) {
    const before = [...original.parents, original.id];
    for (const file of changed) {
      if (await isSameEdit(repository, file, before, [parent, id])) changed.delete(file);
    }
  }
  return [...changed];
}

function wasMadeBefore(
  { commonDir = "" }: Checkout,
  { id, committedAt }: Commit,
  timeMs: number,
): boolean {
  if (committedAt !== Math.floor(timeMs / 1000)) return committedAt * 1000 < timeMs;
  // Git keeps whole seconds, and agents are quicker than that. The object's file tells the rest.
  const file = entryAt(join(commonDir, "objects", id.slice(0, 2), id.slice(2)));
  return file !== undefined && file.mtimeMs < timeMs;
}
