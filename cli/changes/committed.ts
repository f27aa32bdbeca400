import { CHANGE_LIMITS, MERGED } from "../../contract/change-terms.ts";
import type { ChangeState } from "../../contract/changes.ts";
import { type Doings, recentDoings, type Step, stepsBetween, stepsOf } from "./history.ts";
import type { LineDiff } from "./line-diff.ts";
import { labelOf, mergeBase, type Standing } from "./position.ts";
import type { Version } from "./versions.ts";

/** A change to a file, before its lines have been worked out. */
export interface Outline {
  path: string;
  source: string;
  state: ChangeState;
  /** The blob that it began at, and then the latest that it passed through. */
  bases: string[];
  result: Version;
  changedAtMs: number;
  /** The commits whose history counts as contained in it. */
  heads: string[];
}

/** A file's blobs on a branch, from the one that it began at to the one that it has now. */
export type Lineage = string[];

const LEFT_BRANCHES = 5;

export function basesOf([first = "", ...later]: Lineage, result: string): string[] {
  const passed = [...new Set(later)].filter((id) => id && id !== first && id !== result);
  return [first, ...passed.slice(1 - CHANGE_LIMITS.diffsPerFile)];
}

/**
 * The files that differ between two commits, with the versions that each had on the way. With
 * `made`, it is only those that one of these commits changed.
 */
export async function lineages(
  top: string,
  from: string | undefined,
  to: string | undefined,
  made?: Doings["commits"],
) {
  if (!from || !to || from === to) return new Map<string, Lineage>();
  const [net, steps] = await Promise.all([
    stepsBetween(top, from, to),
    stepsOf(top, [`${from}..${to}`]),
  ]);
  const byPath = Map.groupBy(steps.reverse(), ({ path }) => path);
  return new Map<string, Lineage>(
    net.flatMap((file) => {
      const passed = byPath.get(file.path) ?? [];
      if (made && !passed.some(({ commit }) => made.has(commit))) return [];
      return [[file.path, [file.old, ...passed.map((step) => step.new), file.new]]];
    }),
  );
}

function outlineOf(
  path: string,
  lineage: Lineage,
  rest: Omit<Outline, "path" | "bases" | "result">,
) {
  const id = lineage.at(-1) ?? "";
  return { ...rest, path, bases: basesOf(lineage, id), result: { id } };
}

/**
 * What the checkout committed on a branch that it has left still has to be merged, unless that has
 * been deleted. A branch that it only looked at is not its work.
 */
async function onLeftBranches(top: string, standing: Standing, { commits, leftBranches }: Doings) {
  if (commits.size === 0) return [];
  const { refs, remote, position } = standing;
  const branches = [...leftBranches].flatMap(([name, changedAtMs]) => {
    const ref = refs.get(`refs/heads/${name}`) ?? refs.get(`refs/remotes/${remote}/${name}`);
    const isOpen = ref && !ref.inUse && ref.commit.id !== position.tip?.id;
    return isOpen ? [{ source: labelOf(name) ?? "", changedAtMs, heads: [ref.commit.id] }] : [];
  });
  const outlines = branches.slice(0, LEFT_BRANCHES).map(async (branch) => {
    const base = position.tip && (await mergeBase(top, position.tip.id, branch.heads));
    return Array.from(await lineages(top, base, branch.heads[0], commits), ([path, lineage]) =>
      outlineOf(path, lineage, { ...branch, state: "committed" }),
    );
  });
  return (await Promise.all(outlines)).flat();
}

/** The target's steps that repeat one of `own`. A squash or a rebase keeps its blob or its hunks. */
async function repeatsOf(own: Step[], onTarget: Step[], diff: LineDiff): Promise<Step[]> {
  const made = new Set(own.map((step) => `${step.path}\0${step.new}`));
  const paths = new Set(own.map(({ path }) => path));
  const candidates = onTarget.filter(({ path }) => paths.has(path));
  const isMade = (step: Step): boolean => made.has(`${step.path}\0${step.new}`);
  const unsure = candidates.filter((step) => !isMade(step)).slice(0, CHANGE_LIMITS.filesWithLines);
  const unsurePaths = new Set(unsure.map(({ path }) => path));
  // A commit that is on the target as it stands can't also have been squashed into another.
  const there = new Set(onTarget.map(({ commit }) => commit));
  const moved = own
    .filter(({ path, commit }) => unsurePaths.has(path) && !there.has(commit))
    .slice(0, CHANGE_LIMITS.filesWithLines);
  const hashesOf = async (steps: Step[]): Promise<string[][]> =>
    (await diff.between(steps.map((step) => [step.old, { id: step.new }]))).map((hunks = [], at) =>
      hunks.map(({ hash }) => `${steps[at]?.path}\0${hash}`),
    );
  const hashes = new Set((await hashesOf(moved)).flat());
  const theirs = hashes.size > 0 ? await hashesOf(unsure) : [];
  const alike = new Set(unsure.filter((_, at) => theirs[at]?.some((hash) => hashes.has(hash))));
  return candidates.filter((step) => isMade(step) || alike.has(step));
}

/** The checkout's work that has reached the target, which a stale clone still lacks. */
async function merged(top: string, tip: string, commits: Map<string, number>, diff: LineDiff) {
  if (commits.size === 0) return [];
  // A day's margin, for a commit that was merged on a machine whose clock is behind.
  const since = `--max-age=${Math.floor(Math.min(...commits.values()) / 1000) - 86_400}`;
  const [own, onTarget] = await Promise.all([
    stepsOf(top, ["--no-walk=unsorted", "--stdin"], `${[...commits.keys()].join("\n")}\n`),
    stepsOf(top, [since, tip]),
  ]);
  const madeAtMs = new Map(own.toReversed().map(({ path, commit }) => [path, commits.get(commit)]));
  const repeats = (await repeatsOf(own, onTarget, diff)).reverse();
  return Array.from(
    Map.groupBy(repeats, ({ path }) => path),
    ([path, steps]) => {
      const recent = steps.slice(-CHANGE_LIMITS.diffsPerFile);
      return outlineOf(path, [...recent.map(({ old }) => old), recent.at(-1)?.new ?? ""], {
        source: MERGED,
        state: "merged",
        changedAtMs: madeAtMs.get(path) ?? Date.now(),
        heads: [tip],
      });
    },
  );
}

/** The checkout's changes that are not in its working tree's own diff. */
export async function changesElsewhere(
  top: string,
  standing: Standing,
  diff: LineDiff,
): Promise<Outline[]> {
  const { tip } = standing.position;
  if (!tip) return [];
  const doings = await recentDoings(top);
  const found = await Promise.all([
    onLeftBranches(top, standing, doings),
    merged(top, tip.id, doings.commits, diff),
  ]);
  return found.flat();
}
