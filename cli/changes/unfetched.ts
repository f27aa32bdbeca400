// The target's commits are public, so a checkout that has fetched them tells which lines they changed.
// One that has not can then see that an edit is clear of those, and need not be sent to fetch.
import { CHANGE_LIFE_SECONDS, CHANGE_LIMITS } from "../../contract/change-terms.ts";
import type { Move, OthersChange } from "../../contract/changes.ts";
import { PLAIN } from "./overlay.ts";
import { patchesIn } from "./patches.ts";
import { type Overlay, Scratch } from "./scratch.ts";
import { keyOf, MOST_STAND_INS, type Side, standIn, withStandIns } from "./sides.ts";
import type { Standing } from "./standing.ts";

/** Gives the files of these moves the latest steps that led to them. */
export async function withSteps(standing: Standing, moves: Move[]): Promise<Move[]> {
  const edited = moves.flatMap(({ files }) => files).filter(({ added, blob }) => blob && !added);
  const paths = edited.slice(0, CHANGE_LIMITS.filesCompared).map(({ path }) => path);
  if (!standing.tip || paths.length === 0) return moves;
  const walk = ["--date-order", `--since=${CHANGE_LIFE_SECONDS} seconds ago`, standing.tip];
  const patches = await Scratch.use(standing, (scratch) => patchesIn(scratch, walk, paths));
  const all = patches.flatMap(({ blob, result, hunks }) =>
    blob && result && hunks && hunks.length <= CHANGE_LIMITS.hunksPerStep
      ? { blob, result, hunks }
      : [],
  );
  // A merge repeats the steps of its branch.
  const distinct = [...new Map(all.map((step) => [step.blob + step.result, step])).values()];
  function stepsTo(latest: string | undefined) {
    const versions = new Set([latest]);
    const steps = distinct.filter(({ blob, result }) => versions.has(result) && versions.add(blob));
    return steps.slice(0, CHANGE_LIMITS.steps);
  }
  return moves.map((move) => ({
    ...move,
    files: move.files.map((file) =>
      paths.includes(file.path) ? { ...file, steps: stepsTo(file.blob) } : file,
    ),
  }));
}

/** Stand-ins for those changes whose version of a file can be reached by steps from this clone's. */
export async function unfetchedSides(
  scratch: Scratch,
  tip: string | undefined,
  changes: OthersChange[],
): Promise<Side[]> {
  const moved = tip ? changes.filter(({ commit }) => commit) : [];
  const files = moved.map(({ path }) => `${tip}:${path}`);
  const [blobs, fetched] = await Promise.all([scratch.find(files), scratch.read(files)]);
  const texts = new Map<string, string>();
  for (const [at, { path, steps = [] }] of moved.entries()) {
    if (fetched[at] !== undefined) texts.set(`${path} ${blobs.get(files[at] ?? "")}`, fetched[at]);
    for (const { blob, result, hunks } of steps.toReversed()) {
      const [before, after] = [texts.get(`${path} ${blob}`), `${path} ${result}`];
      // A passage that is cut short would put the next step's lines in the wrong place.
      const isWhole = hunks.every(({ added }) => added <= MOST_STAND_INS);
      if (before === undefined || !isWhole || texts.has(after)) continue;
      texts.set(after, withStandIns(before, hunks, result));
    }
  }
  const reached = changes.flatMap((change) => {
    const path = change.diff.from ?? change.path;
    const text = texts.get(`${path} ${change.diff.blob}`);
    return text === undefined ? [] : { change, path, text };
  });
  const drafts = Array.from(
    Map.groupBy(reached, ({ change }) => keyOf(change)).values(),
    (group) => {
      const overlay: Overlay = new Map(
        group.map(({ path, text }) => [path, { mode: PLAIN, text }]),
      );
      for (const { change, text } of group) {
        if (!change.commit) standIn(overlay, change, change.diff, text);
      }
      return { changes: group.map(({ change }) => change), parents: [tip ?? ""], overlay };
    },
  );
  const commits = await scratch.commit(drafts);
  return drafts.map(({ changes }, at) => ({
    changes,
    commit: commits[at] ?? "",
    parent: undefined,
  }));
}
