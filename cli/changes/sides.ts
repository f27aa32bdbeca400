// Makes a commit of another checkout's changes, so that git can merge it. It has the real files if
// this machine has them. If not, the changed lines are stand-ins, which conflict in the same places.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { WORKING_TREE } from "../../contract/change-terms.ts";
import type { Diff, Hunk, OthersChange } from "../../contract/changes.ts";
import { commonDirOf, stampOf } from "../checkout/disk.ts";
import { gitLines } from "../system/git.ts";
import { findNeighbour, isThere } from "./neighbours.ts";
import { onDisk, PLAIN, unread } from "./overlay.ts";
import { hashOf, namesOf } from "./patches.ts";
import type { Overlay, Scratch } from "./scratch.ts";
import type { Standing } from "./standing.ts";

/** Each stand-in line begins with this. */
export const STAND_IN = "\u0001";
/** A passage's length is another checkout's word, and a few lines conflict wherever many would. */
export const MOST_STAND_INS = 1000;

export interface Side {
  changes: OthersChange[];
  commit: string;
  /** The other checkout's own commit under it. With `from`, this clone has to fetch it from there. */
  parent: { id: string; from?: string; branch?: string | undefined } | undefined;
}

interface Draft extends Omit<Side, "commit"> {
  parents: string[];
  overlay: Overlay;
}

export function namesIn({ diff, since_push, to, path }: OthersChange): string[] {
  return [...new Set([path, ...namesOf({ ...diff, to }), ...namesOf(since_push ?? {})])];
}

/** Names the state of a file on the disk, and says nothing of its content. */
export function planStamp(top: string, path: string): string {
  return hashOf(stampOf(join(top, path)));
}

/** One checkout's changes, read from its own folder and repository, if those are on this machine. */
async function fromDisk(scratch: Scratch, changes: OthersChange[]): Promise<Draft | undefined> {
  const { checkout = "", source, branch } = changes[0] ?? {};
  const neighbour = findNeighbour(checkout);
  if (!neighbour || !existsSync(neighbour.commonDir)) return undefined;
  const { top, commonDir } = neighbour;
  const isSameClone = commonDir === commonDirOf(scratch.top);
  const inTree = source === WORKING_TREE && isThere(neighbour);
  const isAwaited = changes.some(({ path, planned }) => planned?.stamp === planStamp(top, path));
  if (isAwaited || (!isSameClone && existsSync(join(commonDir, "shallow")))) return undefined;
  const name = inTree ? "HEAD" : `refs/heads/${branch}`;
  const [id] = await gitLines(inTree ? top : commonDir, ["rev-parse", "--revs-only", name]);
  if (!id) return undefined;
  if (!isSameClone) scratch.borrow(commonDir);
  const overlay = await onDisk(scratch, top, new Set(inTree ? changes.flatMap(namesIn) : []));
  const from = commonDir.replace(/\/\.git$/, "");
  const elsewhere = { from, branch: inTree ? neighbour.branch : (branch ?? undefined) };
  return { changes, parents: [id], overlay, parent: { id, ...(!isSameClone && elsewhere) } };
}

export function withStandIns(text: string, hunks: Hunk[], round: string): string {
  const lines = text.split(/(?<=\n)/);
  let end = 0;
  const parts = hunks.flatMap(({ start, removed, added }) => {
    const kept = lines.slice(end, start);
    end = start + removed;
    const length = Math.min(added, MOST_STAND_INS);
    return [...kept, ...Array.from({ length }, (_, at) => `${STAND_IN}${round}${start}.${at}\n`)];
  });
  return [...parts, ...lines.slice(end)].join("");
}

/** Puts a change over the commit in which its file has the text `before`. */
export function standIn(
  overlay: Overlay,
  change: OthersChange,
  diff: Diff,
  before: string | undefined,
) {
  const { to, planned } = change;
  if (diff.from && diff.from !== to) overlay.set(diff.from, undefined);
  if (!to || (diff.from === to && diff.hunks?.length === 0 && !planned)) return;
  const hunks = diff.from ? diff.hunks : [{ start: 0, removed: 0, added: 1 }];
  const next = planned ? planned.hunk && [planned.hunk] : [];
  const text = hunks && next && withStandIns(withStandIns(before ?? "", hunks, ""), next, "+");
  overlay.set(to, text === undefined ? unread(to) : { mode: PLAIN, text });
}

/** Each way to apply a report here, best first: on a commit that it names, or on one with the same file. */
function footings({ since_push, diff }: OthersChange, { tip, own }: Standing) {
  return [
    { commit: since_push?.commit, diff: since_push ?? diff, isTheirs: true },
    ...[diff.commit, tip, own.start].map((commit) => ({ commit, diff, isTheirs: false })),
  ].flatMap(({ commit, ...rest }) =>
    commit
      ? { ...rest, commit, file: rest.diff.from ? `${commit}:${rest.diff.from}` : commit }
      : [],
  );
}

/** Leaves out a change that began at a version of its file which this clone lacks. */
async function fromReports(scratch: Scratch, standing: Standing, changes: OthersChange[]) {
  const options = changes.map((change) => footings(change, standing));
  const found = await scratch.find(options.flat().map(({ file }) => file));
  for (const { commit, file } of standing.isShallow ? options.flat() : []) {
    // A shallow clone may have a commit, and yet no history that joins it to HEAD.
    const args = ["merge-base", commit, ...standing.heads];
    if (found.has(file) && !(await scratch.lines(args, { allow: [1] }))[0]) found.delete(file);
  }
  const placed = changes.flatMap((change, at) => {
    const footing = options[at]?.find(
      ({ file, diff }) => found.has(file) && (diff.blob ?? found.get(file)) === found.get(file),
    );
    // In a repository with no commit yet, every file is new.
    const isEmpty = standing.heads.length === 0 && !change.diff.from;
    const none = { commit: "", file: "", diff: change.diff, isTheirs: false };
    return footing || isEmpty ? { change, ...(footing ?? none) } : [];
  });
  const files = placed.filter(({ diff }) => diff.from && diff.hunks).map(({ file }) => file);
  const texts = new Map((await scratch.read(files)).map((text, at) => [files[at], text]));
  const groups = Map.groupBy(placed, ({ change, commit }) => `${keyOf(change)} ${commit}`);
  return Array.from(groups.values(), (group): Draft => {
    const overlay: Overlay = new Map();
    for (const { change, diff, file } of group) standIn(overlay, change, diff, texts.get(file));
    const { commit: id = "", isTheirs } = group[0] ?? {};
    const parent = isTheirs ? { id } : undefined;
    return { changes: group.map(({ change }) => change), parents: id ? [id] : [], overlay, parent };
  });
}

export function keyOf({ checkout, source }: OthersChange): string {
  return `${checkout} ${source}`;
}

export async function sidesOf(scratch: Scratch, standing: Standing, changes: OthersChange[]) {
  const groups = [...Map.groupBy(changes, keyOf).values()];
  const local = await Promise.all(groups.map((group) => fromDisk(scratch, group)));
  const reported = groups.filter((_, at) => !local[at]).flat();
  const drafts = [
    ...local.filter((draft) => draft !== undefined),
    ...(await fromReports(scratch, standing, reported)),
  ];
  const commits = await scratch.commit(drafts);
  return drafts.map(
    ({ changes, parent }, at): Side => ({ changes, parent, commit: commits[at] ?? "" }),
  );
}
