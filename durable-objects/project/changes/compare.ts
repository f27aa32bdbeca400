// The server has no files. It hands out the changes to a file, and the checkout judges them.
import { and, gte, lt, sql } from "drizzle-orm";
import { CHANGE_LIMITS, THE_TARGET } from "../../../contract/change-terms.ts";
import type * as contract from "../../../contract/changes.ts";
import type { Commit, OthersChange, Position } from "../../../contract/changes.ts";
import { limits } from "../../../contract/limits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { fold } from "../../../glob/fold.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { findReporter, rowsFor } from "./records.ts";
import { type ChangeRow, changes } from "./schema.ts";
import { changeView } from "./view.ts";

const BYTES_PER_HUNK = 64;

export interface Asker {
  checkout: string | undefined;
  position: Position;
}

/** The rows of the highest-numbered files in a folder. A colon comes right after the digits. */
const numberedIn = statement((p: Params<{ folder: string }>) =>
  db
    .select()
    .from(changes)
    .where(
      and(
        gte(changes.pathKey, sql`${p.folder} || '0'`),
        lt(changes.pathKey, sql`${p.folder} || ':'`),
      ),
    )
    .orderBy(sql`pathKey desc`)
    .limit(100),
);

/** The row's change, unless it is the asker's own, has another target, or is in the commit `had`. */
export function lackedBy(tx: Tx, asker: Asker, row: ChangeRow, had: Commit | undefined) {
  if (row.checkout === asker.checkout) return undefined;
  const target = row.checkout === THE_TARGET ? row.source : findReporter(tx, row.checkout)?.target;
  if (target && asker.position.target && target !== asker.position.target) return undefined;
  const change = changeView(tx, row);
  const merged = change?.commit;
  // The target only grows, so its later commit contains its earlier one.
  return merged && had && (merged.id === had.id || merged.time < had.time) ? undefined : change;
}

/** Others' changes to a file, with the latest first, and then new numbered files beside it. */
export function rivalsOf(tx: Tx, asker: Asker, path: string): OthersChange[] {
  const viewed = (rows: ChangeRow[]): OthersChange[] =>
    rows.flatMap((row) => lackedBy(tx, asker, row, asker.position.tip) ?? []);
  const same = viewed(rowsFor(tx, path)).sort((a, b) => b.changed_ts.localeCompare(a.changed_ts));
  const folder = /^(.*\/|)\d[^/]*$/.exec(fold(path))?.[1];
  const beside = folder === undefined ? [] : viewed(numberedIn.all(tx, { folder }));
  return [
    ...same.slice(0, CHANGE_LIMITS.rivalsPerFile),
    ...beside.filter((each) => each.path !== path && !each.diff.from),
  ];
}

export function rivalsOfAll(tx: Tx, asker: Asker, paths: readonly string[]): OthersChange[] {
  const all = paths.flatMap((path) => rivalsOf(tx, asker, path));
  const distinct = new Map(
    all.map((each) => [`${each.checkout} ${each.source} ${each.path}`, each]),
  );
  let room = limits.page_bytes.max / 2;
  // What would not fit in one answer with its lines is given as a change of the whole file.
  return Array.from(distinct.values(), (change) => {
    const { diff, since_push, steps = [] } = change;
    for (const each of [diff, since_push, ...steps]) {
      room -= (each?.hunks?.length ?? 0) * BYTES_PER_HUNK;
    }
    if (room > 0) return change;
    return { ...change, diff: { ...diff, hunks: undefined }, since_push: undefined, steps: [] };
  });
}

export function compareChanges(
  tx: Tx,
  { paths, ...asker }: InputOf<typeof contract.compareChanges>,
): ResultOf<typeof contract.compareChanges> {
  return { changes: rivalsOfAll(tx, asker, paths) };
}
