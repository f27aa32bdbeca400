// Works out what a checkout has changed, in the terms of a report.
import { CHANGE_LIMITS, isGitPath, WORKING_TREE } from "../../contract/change-terms.ts";
import type { Diff, FileChange } from "../../contract/changes.ts";
import { handWritten } from "../checkout/counted.ts";
import type { Dirty } from "../checkout/status.ts";
import { gitLines } from "../system/git.ts";
import { type Branch, type OwnCommits, ownCommits } from "./history.ts";
import { onDisk } from "./overlay.ts";
import { diffsBetween, type FileDiff, isAmong, marksSince, namesOf } from "./patches.ts";
import { Scratch } from "./scratch.ts";
import { labelOf, mergeBase, type Standing } from "./standing.ts";

/** Work in a checkout: its working tree, or a branch that it has left. */
export interface Work extends Branch {
  source: string;
  own: OwnCommits;
}

export interface Change {
  /** All that the server is told of it. */
  sent: Omit<FileChange, "age_seconds">;
  work: Work;
  changedAtMs: number;
  /** The file's blob. It is never sent, since it would confirm a guess at the content. */
  result: string | undefined;
}

const LEFT_BRANCHES = 5;

export function workingTreeOf({ heads, tip, base, remote, own }: Standing): Work {
  return { source: WORKING_TREE, heads, tip, base, remote, own };
}

/** Whether a scan's file is one that git could report. */
export function isReportable({ path, kind }: Dirty): boolean {
  return kind !== "folder" && isGitPath(path);
}

/** Only what a remote has keeps its ids. */
function diffFrom(commit: string | undefined, { from, blob, hunks }: Partial<FileDiff>): Diff {
  return commit ? { commit, from, blob, hunks } : { from, hunks };
}

/** Leaves out what has reached the target, as by a squash. */
async function unlanded(scratch: Scratch, { base, tip }: Work, files: FileDiff[]) {
  const landed = base && tip && (await marksSince(scratch, base, tip, files.flatMap(namesOf)));
  return files.filter(({ marks }) => !(landed && isAmong(marks, landed)));
}

async function describeIn(scratch: Scratch, work: Work, dirty: Dirty[]): Promise<Change[]> {
  const { own, heads, source } = work;
  const uncommitted = new Map(dirty.map((file) => [file.path, file]));
  const times = new Map(own.files);
  for (const { path, changedAtMs } of dirty) times.set(path, changedAtMs ?? Date.now());
  const timeOf = (file: FileDiff): number =>
    Math.max(...namesOf(file).map((name) => times.get(name) ?? 0));
  const latest = [...times]
    .filter(([path]) => isGitPath(path))
    .sort((a, b) => b[1] - a[1])
    .slice(0, CHANGE_LIMITS.files)
    .map(([path]) => path);
  const counted = await handWritten(scratch.top, latest);

  // A new file's content matters only if it may be a deleted one under another name.
  const anyMissing = dirty.some(({ kind }) => kind === "missing");
  const overlay = await onDisk(
    scratch,
    scratch.top,
    latest.filter((path) => counted.has(path) && uncommitted.has(path)),
    (path) => !anyMissing && !!uncommitted.get(path)?.untracked && !own.files.has(path),
  );
  const [head = "", empty = ""] = await scratch.commit([
    { parents: heads, overlay },
    { parents: [], overlay: new Map() },
  ]);
  const wanted = (files: FileDiff[]): FileDiff[] =>
    files
      .filter((file) => namesOf(file).every(isGitPath) && namesOf(file).some((n) => counted.has(n)))
      .sort((a, b) => timeOf(b) - timeOf(a));
  const [all, unpushed] = await Promise.all([
    diffsBetween(scratch, own.start ?? empty, head, wanted),
    own.pushed ? diffsBetween(scratch, own.pushed, head, wanted) : [],
  ]);
  const unpushedAt = new Map(unpushed.flatMap((file) => namesOf(file).map((name) => [name, file])));

  return (await unlanded(scratch, work, all)).flatMap((file) => {
    const names = namesOf(file);
    const rest = names.map((name) => unpushedAt.get(name)).find(Boolean);
    const contents = {
      to: file.to,
      diff: diffFrom(own.isStartPushed ? own.start : undefined, file),
      since_push: own.pushed
        ? diffFrom(own.pushed, rest ?? { from: file.to, hunks: [] })
        : undefined,
      marks: own.pushed && !rest ? file.marks : undefined,
    };
    const state = names.some((name) => uncommitted.has(name)) ? "uncommitted" : "committed";
    const facts = { work, changedAtMs: timeOf(file), result: file.result };
    return names.map((path): Change => ({ ...facts, sent: { path, source, state, ...contents } }));
  });
}

/** What the checkout committed on a branch that it has left still has to be merged. */
async function leftBranches({ top, refs, remote, tip, doings }: Standing): Promise<Work[]> {
  const left = [...(doings.made.size > 0 ? doings.leftBranches.keys() : [])].flatMap((name) => {
    const ref = refs.get(`refs/heads/${name}`) ?? refs.get(`refs/remotes/${remote}/${name}`);
    return ref && !ref.isCurrent && ref.commit.id !== tip ? { name, heads: [ref.commit.id] } : [];
  });
  if (left.length === 0) return [];
  // With a tip, git walks in spite of the flag. With none, it lists just the heads.
  const walk = [...left.flatMap(({ heads }) => heads), ...(tip ? [`^${tip}`] : []), "--"];
  const unmerged = new Set(await gitLines(top, ["rev-list", "--no-walk", ...walk]));
  const open = left.filter(({ heads }) => heads.some((id) => unmerged.has(id)));
  const works = open.slice(0, LEFT_BRANCHES).map(async ({ name, heads }) => {
    const branch = { heads, tip, remote, base: await mergeBase(top, tip, heads) };
    const own = await ownCommits(top, branch, doings.made);
    return { ...branch, source: labelOf(name) ?? "", own };
  });
  return Promise.all(works);
}

async function describe(standing: Standing, work: Work, dirty: Dirty[] = []): Promise<Change[]> {
  if (dirty.length + work.own.files.size === 0) return [];
  return Scratch.use(standing, (scratch) => describeIn(scratch, work, dirty));
}

const onLeftBranches = new WeakMap<Standing, Change[]>();

/** A checkout's changes, the latest first. Those past the limits lose their lines, or are left out. */
export async function changesOf(standing: Standing, dirty: Dirty[]): Promise<Change[]> {
  const left = onLeftBranches.get(standing) ?? [];
  if (!onLeftBranches.has(standing)) {
    for (const work of await leftBranches(standing)) left.push(...(await describe(standing, work)));
    onLeftBranches.set(standing, left);
  }
  const here = await describe(standing, workingTreeOf(standing), dirty.filter(isReportable));
  let room: number = CHANGE_LIMITS.hunks;
  return [...here, ...left].slice(0, CHANGE_LIMITS.files).map((change) => {
    const { diff, since_push } = change.sent;
    room -= (diff.hunks?.length ?? 0) + (since_push?.hunks?.length ?? 0);
    const whole = { diff: { ...diff, hunks: undefined }, since_push: undefined };
    return room >= 0 ? change : { ...change, sent: { ...change.sent, ...whole } };
  });
}
