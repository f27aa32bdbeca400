import { CHANGE_LIFE_SECONDS } from "../../../contract/change-terms.ts";
import type { OthersName, PlannedFile, Position } from "../../../contract/changes.ts";
import { fold } from "../../../glob/fold.ts";
import { agentOf } from "../agents/families.ts";
import { rootIdOf, sessionsOf } from "../agents/presence.ts";
import { defineCache } from "../core/cache.ts";
import { deleteBy, insertInto, selectBy, updateBy } from "../core/queries.ts";
import { showChange, type Tx } from "../core/tx.ts";
import { type ChangeRow, changeReporters, changes, type ReporterRow } from "./schema.ts";

export const CHANGE_LIFE_MS = CHANGE_LIFE_SECONDS * 1000;

export interface Planned extends PlannedFile {
  agent: string;
  /** Where the checkout's own work began. */
  commit: string | undefined;
}

const KEY = ["pathKey", "checkout", "source", "path"] as const;
const byKey = selectBy(changes, ...KEY);
export const rowsByKey = selectBy(changes, "pathKey");
const insert = insertInto(changes);
const remove = deleteBy(changes, ...KEY);
// SQLite rewrites, and Cloudflare bills, the entry of any index whose columns a statement sets.
const update = updateBy(
  changes,
  [...KEY],
  ["agent", "state", "contents", "changedAtMs", "mergedIn", "planned", "plannedUntilMs"],
);
const setClashes = updateBy(changes, [...KEY], ["clashes"]);

export function findChange(tx: Tx, name: OthersName): ChangeRow | undefined {
  return byKey.get(tx, { ...name, pathKey: fold(name.path) });
}

/** Every checkout's rows for a file. */
export function rowsFor(tx: Tx, path: string): ChangeRow[] {
  return rowsByKey.all(tx, { pathKey: fold(path) }).filter((row) => row.path === path);
}

export function blankChange(tx: Tx, { checkout, path, source }: OthersName): ChangeRow {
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

/** Stores a row if it differs, and removes one that stands for nothing. */
export function saveChange(tx: Tx, row: ChangeRow, stored: ChangeRow | undefined): void {
  if (JSON.stringify(row) === JSON.stringify(stored)) return;
  if (row.contents === null && row.planned === null) remove.run(tx, row);
  else (stored ? update : insert).run(tx, row);
  if (stored && stored.clashes !== row.clashes) setClashes.run(tx, row);
  for (const session of sessionsOf(tx).values()) {
    // Whoever waits for a change watches its author's session.
    const isAuthors =
      session.checkout === row.checkout || agentOf(tx, session).name === stored?.agent;
    if (isAuthors) tx.changed.push(`session:${rootIdOf(session)}`);
  }
  const isReported = row.contents !== stored?.contents || row.state !== stored.state;
  const mayBeListed = () => !!stored?.clashes || rowsFor(tx, row.path).some((each) => each.clashes);
  if (row.clashes !== (stored?.clashes ?? null) || (stored && isReported && mayBeListed())) {
    showChange(tx, "conflict");
  }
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
