// Which commits are a checkout's own work, and which of them a remote has.
import { CHANGE_LIFE_SECONDS, CHANGE_LIMITS, isGitPath } from "../../contract/change-terms.ts";
import type { Move } from "../../contract/changes.ts";
import { limits } from "../../contract/limits.ts";
import { gitFields, gitLines } from "../system/git.ts";
import { blobOf } from "./patches.ts";

/** What one working tree has done lately. Each map gives the time of it, newest first. */
export interface Doings {
  made: Map<string, number>;
  leftBranches: Map<string, number>;
}

const MADE_A_COMMIT =
  /^(commit|cherry-pick|revert|am)\b|^[^:]*\((pick|reword|squash|fixup|continue)\):/;

/** Git keeps HEAD's reflog for each working tree, so nothing has to be watched or remembered. */
export async function recentDoings(top: string): Promise<Doings> {
  const format = ["--format=%H %gd %gs", "--date=unix", "--no-show-signature"];
  const walk = ["-g", "--max-count=1000", "--ignore-missing", "HEAD", "--"];
  const doings: Doings = { made: new Map(), leftBranches: new Map() };
  for (const line of await gitLines(top, ["log", ...format, ...walk])) {
    const [, id = "", seconds, subject = ""] = /^(\w+) \S*@\{(\d+)\} (.*)/.exec(line) ?? [];
    const atMs = Number(seconds) * 1000;
    if (!(atMs > Date.now() - CHANGE_LIFE_SECONDS * 1000)) continue;
    const left = /^checkout: moving from (\S+) to /.exec(subject)?.[1];
    if (left && !doings.leftBranches.has(left)) doings.leftBranches.set(left, atMs);
    if (MADE_A_COMMIT.test(subject) && !doings.made.has(id)) doings.made.set(id, atMs);
  }
  return doings;
}

/** Gives each of these commits' files, against its first parent. A deleted file has no blob. */
async function filesOf(top: string, commits: string[]) {
  const files = new Map<string, Move["files"]>(commits.map((id) => [id, []]));
  if (commits.length === 0) return files;
  const flags = "--stdin -z -r --root --diff-merges=first-parent --ignore-submodules";
  const input = `${commits.join("\n")}\n`;
  const fields = (await gitFields(top, ["diff-tree", ...flags.split(" ")], { input })).values();
  let list: Move["files"] | undefined;
  for (const field of fields) {
    const [, , , id, status] = field.split(" ");
    if (!status) list = files.get(field);
    else list?.push({ path: fields.next().value ?? "", added: status === "A", blob: blobOf(id) });
  }
  return files;
}

/** The part of a branch that one checkout made. */
export interface OwnCommits {
  /** The commit under it: on the target, or on the branch that it is stacked on. */
  start: string | undefined;
  /** A remote has `start`, so its ids may be sent. */
  isStartPushed: boolean;
  /** The newest of its commits that a remote has. */
  pushed: string | undefined;
  /** The files that its commits changed, each with the time of the last. */
  files: Map<string, number>;
}

export interface Branch {
  heads: string[];
  tip: string | undefined;
  /** The newest commit of the target that the branch contains. */
  base: string | undefined;
  remote: string | undefined;
}

/** A reviewer or a CI job has made no commits, so all that it has checked out lies under its work. */
export async function ownCommits(
  top: string,
  { heads, tip, base, remote }: Branch,
  made: Doings["made"],
): Promise<OwnCommits> {
  const list = async (...args: string[]): Promise<string[]> =>
    heads.length > 0 ? gitLines(top, ["rev-list", ...args, "--"]) : [];
  const [lines, unpushed] = await Promise.all([
    list("--parents", "--topo-order", "--max-count=1000", ...heads, ...(tip ? [`^${tip}`] : [])),
    remote ? list(...heads, "--not", `--remotes=${remote}`).then((ids) => new Set(ids)) : undefined,
  ]);
  const isPushed = (id: string | undefined): boolean => !!id && unpushed?.has(id) === false;
  const own: string[] = [];
  const [aboveOwn, aboveBase] = [new Set<string>(), new Set([base])];
  let start = base;
  for (const [id = "", ...parents] of lines.toReversed().map((line) => line.split(" "))) {
    if (made.has(id) && parents.length < 2) own.push(id);
    if (made.has(id) || parents.some((each) => aboveOwn.has(each))) aboveOwn.add(id);
    if (!base || parents.some((each) => aboveBase.has(each))) aboveBase.add(id);
    if (!aboveOwn.has(id) && aboveBase.has(id) && (isPushed(id) || !start)) start = id;
  }
  const files = [...(await filesOf(top, own))].flatMap(([id, changed]) =>
    changed.map(({ path }) => [path, made.get(id) ?? 0] as const),
  );
  const pushed = [...aboveOwn].findLast(isPushed);
  return { start, isStartPushed: isPushed(start), pushed, files: new Map(files) };
}

/** The target's latest commits. Those after `seen` have the files that they were the last to change. */
export async function movesOf(top: string, tip: string, seen: string | undefined, doings: Doings) {
  // A shallow clone's oldest commit has no parent, and would seem to add every file.
  const walk = ["--first-parent", "--min-parents=1", `--max-count=${CHANGE_LIMITS.moves}`];
  const lines = await gitLines(top, ["rev-list", "--timestamp", "--parents", ...walk, tip, "--"]);
  const commits = lines.map((line) => {
    const [time, id = "", ...parents] = line.split(" ");
    return { id, time: Number(time), is_merge: parents.length > 1, own: doings.made.has(id) };
  });
  const seenAt = commits.findIndex(({ id }) => id === seen);
  const oldest = Date.now() / 1000 - CHANGE_LIFE_SECONDS;
  const unseen = commits.filter(({ time }, at) => (seenAt < 0 ? time > oldest : at < seenAt));
  const changed = await filesOf(
    top,
    unseen.map(({ id }) => id),
  );
  const told = new Set<string>();
  const isUntold = ({ path }: { path: string }): boolean =>
    isGitPath(path) && told.size < limits.paths.max && !told.has(path) && !!told.add(path);
  return commits.map(
    (commit): Move => ({ ...commit, files: changed.get(commit.id)?.filter(isUntold) ?? [] }),
  );
}
