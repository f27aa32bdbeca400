import { CHANGE_LIFE_SECONDS, WORKING_TREE } from "../../../contract/change-terms.ts";
import type { Commit, FileEdit, OthersChange, Place, Position } from "../../../contract/changes.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { fold } from "../../../glob/fold.ts";
import { defineCache } from "../core/cache.ts";
import { deleteBy, insertInto, selectBy, updateBy } from "../core/queries.ts";
import type { Tx } from "../core/tx.ts";
import { type ChangeRow, changeReporters, changes, type ReporterRow } from "./schema.ts";

export const CHANGE_LIFE_MS = CHANGE_LIFE_SECONDS * 1000;

type Contents = Omit<FileEdit, "path">;
export interface Planned extends Contents {
  agent: string | null;
}

const KEY = ["pathKey", "checkout", "source", "path"] as const;
const byKey = selectBy(changes, ...KEY);
export const rowsByKey = selectBy(changes, "pathKey");
const insert = insertInto(changes);
export const removeChange = deleteBy(changes, ...KEY);
// SQLite rewrites, and Cloudflare bills, the entry of any index whose columns a statement sets.
const update = updateBy(
  changes,
  [...KEY],
  ["agent", "state", "contents", "changedAtMs", "mergedIn", "planned", "plannedUntilMs"],
);
export const setClashes = updateBy(changes, [...KEY], ["clashes"]);

export function findChange(tx: Tx, checkout: string, place: Place): ChangeRow | undefined {
  return byKey.get(tx, { ...place, checkout, pathKey: fold(place.path) });
}

/** Every checkout's rows for a file. */
export function rowsFor(tx: Tx, path: string): ChangeRow[] {
  return rowsByKey.all(tx, { pathKey: fold(path) }).filter((row) => row.path === path);
}

export function blankChange(tx: Tx, checkout: string, { path, source }: Place): ChangeRow {
  return {
    pathKey: fold(path),
    checkout,
    source,
    path,
    agent: null,
    state: "uncommitted",
    contents: null,
    changedAtMs: tx.nowMs,
    mergedIn: null,
    planned: null,
    plannedUntilMs: 0,
    clashes: null,
  };
}

export function saveChange(tx: Tx, row: ChangeRow, stored: ChangeRow | undefined): void {
  (stored ? update : insert).run(tx, row);
  if (stored && stored.clashes !== row.clashes) setClashes.run(tx, row);
}

const reporterByCheckout = selectBy(changeReporters, "checkout");
const insertReporter = insertInto(changeReporters);
const REPORTED = ["target", "branch", "base", "digest", "reportedAtMs"] as const;
const updateReporter = updateBy(changeReporters, ["checkout"], [...REPORTED]);
const renameReporter = updateBy(changeReporters, ["checkout"], ["agent"]);
const removeReporter = deleteBy(changeReporters, "checkout");
const removeChangesOf = deleteBy(changes, "checkout");
const recentReporters = defineCache<string, ReporterRow>(1000);

export function findReporter(tx: Tx, checkout: string): ReporterRow | undefined {
  const remembered = recentReporters(tx).get(checkout);
  if (remembered) return remembered;
  const reporter = reporterByCheckout.get(tx, { checkout });
  if (reporter) recentReporters(tx).set(checkout, reporter);
  return reporter;
}

export function saveReporter(
  tx: Tx,
  checkout: string,
  { target, branch, base }: Position,
  digest: string,
  agent: string | null,
): void {
  const stored = findReporter(tx, checkout);
  const row = {
    checkout,
    agent: agent ?? stored?.agent ?? null,
    target: target ?? null,
    branch: branch ?? null,
    base: base ? JSON.stringify(base) : null,
    digest,
    reportedAtMs: tx.nowMs,
  };
  (stored ? updateReporter : insertReporter).run(tx, row);
  if (stored && stored.agent !== row.agent) renameReporter.run(tx, row);
  recentReporters(tx).set(checkout, row);
}

export function forgetCheckout(tx: Tx, checkout: string): void {
  removeChangesOf.run(tx, { checkout });
  removeReporter.run(tx, { checkout });
  recentReporters(tx).delete(checkout);
}

export function plannedIn(tx: Tx, row: ChangeRow): Planned | undefined {
  return row.planned && row.plannedUntilMs > tx.nowMs ? JSON.parse(row.planned) : undefined;
}

/** The change that a row stands for now, if any. An edit that is under way is its newest form. */
export function changeView(tx: Tx, row: ChangeRow): OthersChange | undefined {
  const planned = plannedIn(tx, row);
  const live = row.contents !== null && row.changedAtMs + CHANGE_LIFE_MS > tx.nowMs;
  const contents: Contents | undefined =
    planned ?? (live ? JSON.parse(row.contents ?? "") : undefined);
  const reporter = findReporter(tx, row.checkout);
  if (!contents || !reporter) return undefined;
  const commit: Commit | undefined =
    !planned && row.mergedIn ? JSON.parse(row.mergedIn) : undefined;
  const state = planned ? "uncommitted" : commit ? "merged" : row.state;
  const branch = row.source === WORKING_TREE ? reporter.branch : row.source;
  return {
    checkout: row.checkout,
    agent: planned ? planned.agent : row.agent,
    branch: state === "merged" ? reporter.target : branch,
    state,
    path: row.path,
    result: contents.result,
    diffs: contents.diffs,
    earlier: contents.earlier,
    changed_ts: toTimestamp(planned ? tx.nowMs : row.changedAtMs),
    commit,
  };
}
