import { eq, lt } from "drizzle-orm";
import { some, term } from "../../../contract/brief.ts";
import { changeKey, MERGED, WORKING_TREE } from "../../../contract/change-terms.ts";
import type * as contract from "../../../contract/changes.ts";
import type { FileChange, Place } from "../../../contract/changes.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { findAgent } from "../agents/records.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { tell } from "../mail/file-notices.ts";
import { rivalsOf } from "./compare.ts";
import * as records from "./records.ts";
import { type ChangeRow, changeReporters, changes } from "./schema.ts";

type Report = InputOf<typeof contract.reportChanges>;

const placesOf = statement((p: Params<{ checkout: string }>) =>
  db
    .select({ path: changes.path, source: changes.source })
    .from(changes)
    .where(eq(changes.checkout, p.checkout)),
);
const longSilent = statement((p: Params<{ beforeMs: number }>) =>
  db.select().from(changeReporters).where(lt(changeReporters.reportedAtMs, p.beforeMs)).limit(5),
);

function endsIn({ contents }: ChangeRow, result: string): boolean {
  return !!contents?.startsWith(`{"result":"${result}"`);
}

/** Whoever made a change keeps it, when another session of the checkout is the one to report it. */
function authorOf(tx: CallTx, checkout: string, { path, result }: FileChange): string | null {
  for (const row of records.rowsFor(tx, path)) {
    if (row.checkout !== checkout) continue;
    const planned = records.plannedIn(tx, row);
    if (planned) return planned.agent;
    if (row.agent && endsIn(row, result)) return row.agent;
  }
  return tx.actor?.name ?? records.findReporter(tx, checkout)?.agent ?? null;
}

/** A row keeps its planned edit, which may be a later one or another session's, until that ends. */
function withPlanSettled(tx: Tx, row: ChangeRow, { settled }: Report): ChangeRow {
  const planned = records.plannedIn(tx, row);
  const isOver = settled.some(
    ({ path, result }) => path === row.path && result === planned?.result,
  );
  return planned && !isOver ? row : { ...row, planned: null, plannedUntilMs: 0 };
}

/** Stores a row if it differs, and removes one that stands for nothing. */
function store(tx: Tx, row: ChangeRow, stored: ChangeRow | undefined): void {
  if (row.contents === null && row.planned === null) records.removeChange.run(tx, row);
  else if (JSON.stringify(row) !== JSON.stringify(stored)) records.saveChange(tx, row, stored);
}

/** Says whether the change is news. */
function record(tx: CallTx, report: Report, change: FileChange): boolean {
  const { checkout, position } = report;
  const { result, diffs, earlier, state, source, path } = change;
  const stored = records.findChange(tx, checkout, { path, source });
  const contents = JSON.stringify({ result, diffs, earlier });
  const row = { ...(stored ?? records.blankChange(tx, checkout, change)), state };
  const news = row.contents !== contents;
  if (news) {
    const tip = source === MERGED && position.tip ? JSON.stringify(position.tip) : null;
    row.mergedIn = (endsIn(row, result) && row.mergedIn) || tip;
    row.agent = authorOf(tx, checkout, change);
    row.contents = contents;
    row.changedAtMs = tx.nowMs - change.age_seconds * 1000;
    row.clashes = null;
  }
  store(tx, withPlanSettled(tx, row, report), stored);
  return news;
}

/** Ends the changes that the report ends or, if it is whole, leaves out. Then it ends its plans. */
function end(tx: Tx, report: Report): void {
  const { checkout, changed, previous, settled } = report;
  const kept = new Set(changed.map(changeKey));
  const ended = previous === undefined ? placesOf.all(tx, { checkout }) : report.ended;
  const revise = (place: Place, change: Partial<ChangeRow>): void => {
    const stored = kept.has(changeKey(place)) ? undefined : records.findChange(tx, checkout, place);
    if (stored) store(tx, withPlanSettled(tx, { ...stored, ...change }, report), stored);
  };
  for (const place of ended) revise(place, { contents: null, clashes: null });
  for (const { path } of settled) revise({ path, source: WORKING_TREE }, {});
}

/** A pull request is often merged after its author has gone, so whoever fetches it says so. */
function markLanded(tx: Tx, { landed, position: { tip } }: Report): void {
  for (const { checkout, path, result } of tip ? landed : []) {
    for (const row of records.rowsFor(tx, path)) {
      if (row.checkout !== checkout || row.mergedIn || !endsIn(row, result)) continue;
      records.saveChange(tx, { ...row, mergedIn: JSON.stringify(tip) }, row);
    }
  }
}

function endRemoved(tx: Tx, { removed }: Report): void {
  for (const { checkout, commits_too } of removed) {
    for (const place of placesOf.all(tx, { checkout })) {
      const row = place.source === WORKING_TREE && records.findChange(tx, checkout, place);
      if (!row || row.mergedIn) continue;
      if (commits_too || row.state === "uncommitted") records.removeChange.run(tx, row);
    }
  }
}

function tellOthers(tx: CallTx, { went_ahead }: Report): void {
  const met = went_ahead.flatMap(({ path, checkout }) =>
    records
      .rowsFor(tx, path)
      .flatMap((row) => (row.checkout === checkout && records.changeView(tx, row)) || []),
  );
  const who = tx.actor?.name ?? "Someone";
  for (const [name, own] of Map.groupBy(met, ({ agent }) => agent)) {
    const agent = name ? findAgent(tx, name) : undefined;
    if (!agent || agent.deregisteredAtMs !== null) continue;
    const files = some([...new Set(own.map(({ path }) => term(path)))]);
    const sentence = `${who} was warned and went on to edit lines of ${files} that you have changed. Whoever merges second may get a conflict.`;
    // An agent whose change is merged has nothing to do about it, and should not be woken.
    tell(tx, agent, sentence, own.every(({ state }) => state === "merged") ? "low" : "normal");
  }
}

export function reportChanges(tx: CallTx, report: Report): ResultOf<typeof contract.reportChanges> {
  const { checkout, position, digest, previous } = report;
  const known = records.findReporter(tx, checkout);
  if (previous !== undefined && known?.digest !== previous) return { resend: true, contested: [] };
  // Only a new checkout makes the tables grow for good, so it clears away those that are long gone.
  const beforeMs = tx.nowMs - records.CHANGE_LIFE_MS;
  for (const gone of known ? [] : longSilent.all(tx, { beforeMs })) {
    records.forgetCheckout(tx, gone.checkout);
  }
  records.saveReporter(tx, checkout, position, digest, tx.actor?.name ?? null);

  const news = report.changed.filter((change) => record(tx, report, change));
  end(tx, report);
  markLanded(tx, report);
  endRemoved(tx, report);
  for (const { with: clashes, ...place } of report.conflicts) {
    const row = records.findChange(tx, checkout, place);
    const json = clashes.length > 0 ? JSON.stringify(clashes) : null;
    if (row && row.clashes !== json) records.setClashes.run(tx, { ...row, clashes: json });
  }
  tellOthers(tx, report);
  const contested = news.filter((change) => !rivalsOf(tx, report, change).next().done);
  return { contested: contested.map(({ path, source }) => ({ path, source })) };
}
