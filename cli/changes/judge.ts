// Decides which changes conflict with one of this checkout's, by having git merge them.
import { posix } from "node:path";
import { THE_TARGET } from "../../contract/change-terms.ts";
import type { OthersChange } from "../../contract/changes.ts";
import { describeLines } from "../../contract/changes-brief.ts";
import type { Work } from "./describe.ts";
import { landedAmong } from "./landed.ts";
import { type Conflict, conflictsCaused, type Passage, without } from "./merge.ts";
import { Scratch } from "./scratch.ts";
import { screened } from "./screen.ts";
import { namesIn, type Side, STAND_IN, sidesOf } from "./sides.ts";
import type { Standing } from "./standing.ts";
import { unfetchedSides } from "./unfetched.ts";

/** What this checkout does: one edit, or all of some work. */
export interface Subject {
  work: Work;
  /** Each name that its files have or had, with the name that the file has now. */
  names: Map<string, string>;
  /** Makes the commits from before and after it. */
  commit(scratch: Scratch): Promise<{ before: string; after: string }>;
}

export interface Finding {
  /** The file's name here. */
  path: string;
  /** The other change. Undefined if it is on the target, as this clone has fetched it. */
  other: OthersChange | undefined;
  /** False if this clone lacks what git needs to compare the two. */
  certain: boolean;
  /** In this checkout's copy. Empty for the whole file. */
  lines: string;
  passages: Passage[];
  /** Both sides only add lines, so keeping both settles it. */
  onlyAdds: boolean;
  /** The other change is built on commits that this checkout made. */
  stacked: boolean;
  /** A commit that has the other change, and where to fetch it from if this clone lacks it. */
  commit: Side["parent"];
}

function findingOf(path: string, other: OthersChange | undefined, conflict?: Conflict): Finding {
  const passages = conflict?.passages ?? [];
  const hasLines = !!conflict?.hasBase && passages.length > 0;
  const ranges = passages.map(({ start, ours }) => ({ start, removed: ours.length }));
  return {
    path,
    other,
    certain: !!conflict,
    lines: hasLines ? describeLines(ranges) : "",
    passages,
    onlyAdds: hasLines && passages.every(({ base }) => base.length === 0),
    stacked: false,
    commit: undefined,
  };
}

export function checkoutOf({ other }: Finding): string {
  return other?.checkout ?? THE_TARGET;
}

/** The subject's files that a merge with the target has to look at. A new file may be in a moved folder. */
function touchedByTarget({ incoming, heads }: Standing, { work, names }: Subject): string[] {
  if (!work.tip || !work.base || work.base === work.tip) return [];
  if (work.heads !== heads) return [...names.values()];
  const emptied = new Set(
    [...incoming].flatMap(([path, blob]) => (blob ? [] : posix.dirname(path))),
  );
  const isTouched = (name: string): boolean =>
    incoming.has(name) || emptied.has(posix.dirname(name));
  return [...names].flatMap(([name, path]) => (isTouched(name) ? path : []));
}

/** The commit with a change, if it is all committed, and is pushed or on this machine. */
function commitWith(other: OthersChange, { remote }: Standing, side?: Side): Finding["commit"] {
  if (other.state !== "committed") return undefined;
  const pushed = other.marks && other.since_push?.commit;
  if (side?.parent && (pushed || side.parent.id !== other.since_push?.commit)) return side.parent;
  return pushed && remote ? { id: pushed, from: remote } : undefined;
}

async function isBuiltOnOwn(scratch: Scratch, { tip, doings }: Standing, side: Side) {
  if (doings.made.size === 0) return false;
  const walk = ["rev-list", "--max-count=1000", side.commit, ...(tip ? [`^${tip}`] : []), "--"];
  return (await scratch.lines(walk)).some((id) => doings.made.has(id));
}

/** The commits that `tip` lacks. Having one's object is not enough: another worktree may just have made it. */
async function beyond(scratch: Scratch, tip: string | undefined, ids: string[]) {
  const here = await scratch.find(ids);
  const later =
    here.size > 0 ? await scratch.lines(["rev-list", ...here.keys(), `^${tip}`, "--"]) : [];
  return new Set([...ids.filter((id) => !here.has(id)), ...later]);
}

/** What would conflict with the subject. `others` is what the server has for its files. */
export async function judge(standing: Standing, subject: Subject, others: OthersChange[]) {
  const { names, work } = subject;
  const pathOf = (other: OthersChange): string => names.get(other.path) ?? other.path;
  const relevant = others.filter(({ path }) => names.has(path));
  const moved = relevant.flatMap((other) => (other.commit && work.tip ? other : []));
  const unmerged = relevant.filter(({ state }) => state !== "merged");
  const onTarget = touchedByTarget(standing, subject);
  if (moved.length + unmerged.length + onTarget.length === 0) return [];

  return Scratch.use(standing, async (scratch): Promise<Finding[]> => {
    const ids = moved.map(({ commit }) => commit?.id ?? "");
    const [commits, lacked] = await Promise.all([
      subject.commit(scratch),
      beyond(scratch, work.tip, ids),
    ]);
    const unfetched = moved.filter(({ commit }) => lacked.has(commit?.id ?? ""));
    const suspects = await screened(scratch, standing, commits, unmerged);
    const [withTarget, sides] = await Promise.all([
      work.tip && onTarget.length > 0 ? conflictsCaused(scratch, commits, work.tip) : [],
      sidesOf(scratch, standing, suspects),
    ]);

    async function meeting(side: Side) {
      const caused = await conflictsCaused(scratch, commits, side.commit);
      // A side that has more of the target than we do brings the target's conflicts with it.
      const conflicts = caused && without(caused, withTarget ?? []);
      return side.changes.flatMap((other) => {
        const itsNames = [pathOf(other), ...namesIn(other)];
        const conflict = conflicts?.find(({ path }) => itsNames.includes(path));
        return conflicts && !conflict
          ? []
          : { ...findingOf(pathOf(other), other, conflict), other };
      });
    }

    async function against(side: Side): Promise<Finding[]> {
      const found = await meeting(side);
      if (found.length === 0) return [];
      const [landed, stacked] = await Promise.all([
        landedAmong(scratch, work.tip, side),
        isBuiltOnOwn(scratch, standing, side),
      ]);
      return found
        .filter(({ other }) => !landed.includes(other))
        .map((each) => ({ ...each, stacked, commit: commitWith(each.other, standing, side) }));
    }

    const placed = new Set(sides.flatMap(({ changes }) => changes));
    // A fetch is asked for, unless the lines of what has not been fetched show that it is clear.
    const unsure = new Set([...unfetched, ...suspects.filter((each) => !placed.has(each))]);
    for (const side of await unfetchedSides(scratch, work.tip, [...unsure])) {
      for (const other of side.changes) unsure.delete(other);
      for (const { other } of await meeting(side)) unsure.add(other);
    }
    const unsureAmong = (changes: OthersChange[]): Finding[] =>
      changes.filter((each) => unsure.has(each)).map((each) => findingOf(pathOf(each), each));
    const all = [
      ...unsureAmong(unfetched),
      ...(withTarget?.map((each) =>
        findingOf(names.get(each.path) ?? each.path, undefined, each),
      ) ?? onTarget.map((path) => findingOf(path, undefined))),
      ...(await Promise.all(sides.map(against))).flat(),
      ...unsureAmong(suspects),
    ];
    // A renamed file is met under both of its names.
    const byFile = Map.groupBy(
      all,
      ({ path, other }) => `${other?.checkout} ${other?.source} ${path}`,
    );
    return Array.from(byFile.values(), ([first]) => first ?? []).flat();
  });
}

/** The whole of another change to a file, as a patch. Undefined if this machine does not have it. */
export function patchOf(standing: Standing, path: string, other: OthersChange | undefined) {
  return Scratch.use(standing, async (scratch) => {
    const theirs = other ? (await sidesOf(scratch, standing, [other]))[0]?.commit : standing.tip;
    const [head] = standing.heads;
    if (!theirs || !head || other?.commit) return undefined;
    const names = other ? namesIn(other) : [path];
    const { stdout } = await scratch.git(["diff", "-M", `${head}...${theirs}`, "--", ...names]);
    const patch = stdout.toString();
    return patch.includes(`\n+${STAND_IN}`) ? undefined : patch;
  });
}
