import { touchedBy, without } from "../../../common/hunks.ts";
import { CHANGE_LIMITS } from "../../../contract/change-terms.ts";
import type * as contract from "../../../contract/changes.ts";
import type { Diff, FileEdit, OthersChange, Position } from "../../../contract/changes.ts";
import { limits } from "../../../contract/limits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type { Tx } from "../core/tx.ts";
import { changeView, findReporter, rowsFor } from "./records.ts";
import type { ChangeRow } from "./schema.ts";

// The server has no files. It only rules out what can't conflict, and the checkout judges the rest.

const BYTES_PER_HUNK = 64;

export interface Asker {
  checkout: string | undefined;
  position: Position;
}

/** The row's change, unless it is the asker's own, has another target, or was pulled already. */
export function lackedBy(tx: Tx, { checkout, position }: Asker, row: ChangeRow) {
  if (row.checkout === checkout) return undefined;
  const target = findReporter(tx, row.checkout)?.target;
  if (target && position.target && target !== position.target) return undefined;
  const change = changeView(tx, row);
  const [merged, base] = [change?.commit, position.base];
  // The target only grows, so its later commit contains its earlier one.
  return merged && base && (merged.id === base.id || merged.time < base.time) ? undefined : change;
}

/** Whether `mine` began at, or has come to, the very file that `theirs` ends in. */
export function buildsOn(mine: FileEdit, theirs: FileEdit): boolean {
  return mine.result === theirs.result || mine.diffs.some(({ base }) => base === theirs.result);
}

function newestFirst({ diffs, earlier = [] }: FileEdit): Diff[] {
  return [...diffs.toReversed(), ...earlier];
}

function mayConflict(mine: FileEdit, theirs: FileEdit): boolean {
  if (buildsOn(mine, theirs)) return false;
  for (const { base, hunks } of newestFirst(theirs)) {
    const own = newestFirst(mine).find((diff) => diff.base === base);
    if (!own) continue;
    return !hunks || !own.hunks || touchedBy(without(hunks, own.hunks), own.hunks).length > 0;
  }
  return true;
}

export function* rivalsOf(tx: Tx, asker: Asker, file: FileEdit): Generator<OthersChange> {
  for (const row of rowsFor(tx, file.path)) {
    const change = lackedBy(tx, asker, row);
    if (change && mayConflict(file, change)) yield change;
  }
}

/** What would not fit in one answer with its lines is given as a change of the whole file. */
function fitted(changes: OthersChange[]): OthersChange[] {
  let room = limits.page_bytes.max / 2;
  return changes.map((change) => {
    for (const { hunks = [] } of newestFirst(change)) room -= (hunks.length + 1) * BYTES_PER_HUNK;
    if (room > 0) return change;
    return { ...change, diffs: change.diffs.map(({ base }) => ({ base })), earlier: undefined };
  });
}

export function rivalsOfAll(tx: Tx, asker: Asker, files: readonly FileEdit[]): OthersChange[] {
  return fitted(
    files.flatMap((file) => rivalsOf(tx, asker, file).take(CHANGE_LIMITS.rivalsPerFile).toArray()),
  );
}

function* unmergedIn(tx: Tx, asker: Asker, paths: string[]): Generator<OthersChange> {
  for (const path of paths) {
    for (const row of rowsFor(tx, path)) {
      const change = !row.mergedIn && lackedBy(tx, asker, { ...row, planned: null });
      if (change) yield change;
    }
  }
}

export function compareChanges(
  tx: Tx,
  { files, unmerged_in, ...asker }: InputOf<typeof contract.compareChanges>,
): ResultOf<typeof contract.compareChanges> {
  const unmerged = unmergedIn(tx, asker, unmerged_in).take(limits.paths.max);
  return { changes: fitted([...rivalsOfAll(tx, asker, files), ...unmerged]) };
}
