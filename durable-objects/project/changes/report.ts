import { createHash } from "node:crypto";
import { eq, lt } from "drizzle-orm";
import { some, term } from "../../../contract/brief.ts";
import { changeKey, WORKING_TREE } from "../../../contract/change-terms.ts";
import type * as contract from "../../../contract/changes.ts";
import type { ChangeName, Clash, Contents, FileChange } from "../../../contract/changes.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { agentOf } from "../agents/families.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { tell } from "../mail/file-notices.ts";
import { rivalsOf } from "./compare.ts";
import { forgetOldMoves, markLanded, recordMoves } from "./moves.ts";
import * as records from "./records.ts";
import { type ChangeRow, changeReporters, changes } from "./schema.ts";
import { authorsOf, changeView, sessionsIn } from "./view.ts";

type Report = InputOf<typeof contract.reportChanges> & { checkout: string };

const namesOf = statement((p: Params<{ checkout: string }>) =>
  db
    .select({ path: changes.path, source: changes.source })
    .from(changes)
    .where(eq(changes.checkout, p.checkout)),
);
const longSilent = statement((p: Params<{ beforeMs: number }>) =>
  db.select().from(changeReporters).where(lt(changeReporters.reportedAtMs, p.beforeMs)).limit(5),
);

/** Every key can learn a checkout's id, so a report has to show what the id was made from. */
export function checkoutOf(proof: string): string {
  return createHash("sha256").update(proof).digest("hex").slice(0, 16);
}

/** Any session of a checkout may be the first to report what another did. Null if it could be several. */
function likelyAuthor(tx: CallTx, checkout: string): string | null {
  const all = sessionsIn(tx, checkout);
  const working = all.filter(({ state }) => state === "working");
  const names = new Set((working.length > 0 ? working : all).map((each) => agentOf(tx, each).name));
  if (names.size > 0) return names.size === 1 ? [...names].join() : null;
  return tx.actor?.name ?? records.findReporter(tx, checkout)?.agent ?? null;
}

/** A commit, a push or a pull leaves this as it was. */
function outlineOf(contents: string): string {
  const { to, diff } = JSON.parse(contents) as Contents;
  return JSON.stringify([to, diff.from, diff.hunks?.map(({ removed, added }) => [removed, added])]);
}

/** Whoever made a change keeps it, also when it moves to a branch that the checkout has left. */
function authorOf(tx: CallTx, { checkout, path }: ChangeRow, contents: string): string | null {
  for (const row of records.rowsFor(tx, path).filter((each) => each.checkout === checkout)) {
    const planned = records.plannedIn(tx, row);
    if (planned) return planned.agent;
    if (row.agent && row.contents && outlineOf(row.contents) === outlineOf(contents))
      return row.agent;
  }
  return likelyAuthor(tx, checkout);
}

/** A row keeps its planned edit, which may be a later one or another session's, until that ends. */
function withPlanSettled(tx: Tx, row: ChangeRow, { settled }: Report): ChangeRow {
  const planned = records.plannedIn(tx, row);
  const isOver = settled.some(({ path, stamp }) => path === row.path && stamp === planned?.stamp);
  return planned && !isOver ? row : { ...row, planned: null, plannedUntilMs: 0 };
}

function record(tx: CallTx, report: Report, change: FileChange): void {
  const { to, diff, since_push, marks, state, source, path } = change;
  const name = { checkout: report.checkout, path, source };
  const stored = records.findChange(tx, name);
  const contents = JSON.stringify({ to, diff, since_push, marks });
  const row = { ...(stored ?? records.blankChange(tx, name)) };
  const isSame = row.contents === contents;
  // Its checkout may not have fetched the commit in which it landed.
  if (!isSame || row.state !== "merged") row.state = state;
  if (!isSame || records.plannedIn(tx, row)) {
    row.agent = authorOf(tx, row, contents);
    row.contents = contents;
    row.changedAtMs = tx.nowMs - change.age_seconds * 1000;
  }
  records.saveChange(tx, withPlanSettled(tx, row, report), stored);
}

/** Ends the changes that the report ends or, if it is whole, leaves out. Then it ends its plans. */
function end(tx: Tx, report: Report): void {
  const { checkout, changed, previous, settled } = report;
  const kept = new Set(changed.map(changeKey));
  const ended = previous === undefined ? namesOf.all(tx, { checkout }) : report.ended;
  const revise = (name: ChangeName, change: Partial<ChangeRow>): void => {
    const stored = !kept.has(changeKey(name)) && records.findChange(tx, { ...name, checkout });
    if (!stored) return;
    records.saveChange(tx, withPlanSettled(tx, { ...stored, ...change }, report), stored);
  };
  for (const name of ended) revise(name, { contents: null, clashes: null });
  for (const { path } of settled) revise({ path, source: WORKING_TREE }, {});
}

function endRemoved(tx: Tx, { removed }: Report): void {
  for (const { proof, commits_too } of removed) {
    const checkout = checkoutOf(proof);
    for (const name of namesOf.all(tx, { checkout })) {
      const row = records.findChange(tx, { ...name, checkout });
      const isPushed = !!JSON.parse(row?.contents ?? "{}").marks;
      if (!row || isPushed || (!commits_too && row.state !== "uncommitted")) continue;
      records.saveChange(tx, { ...row, contents: null, planned: null }, row);
    }
  }
}

/** What this checkout has just found replaces what others found of the same change before. */
function recordConflicts(tx: Tx, { checkout, conflicts }: Report): void {
  for (const { path, source, with: found } of conflicts) {
    for (const row of records.rowsFor(tx, path)) {
      const earlier: Clash[] = JSON.parse(row.clashes ?? "[]");
      const isSame = (each: Clash | ChangeRow) =>
        each.checkout === checkout && each.source === source;
      const clashes = isSame(row) ? found : earlier.filter((each) => !isSame(each));
      const json = clashes.length > 0 ? JSON.stringify(clashes) : null;
      records.saveChange(tx, { ...row, clashes: json }, row);
    }
  }
}

function tellAuthors(tx: CallTx, { went_ahead, position }: Report): void {
  const met = went_ahead.flatMap(({ stacked, ...name }) => {
    const row = records.findChange(tx, name);
    const change = row && changeView(tx, row);
    return change ? authorsOf(tx, change).map((agent) => ({ agent, stacked, ...name })) : [];
  });
  const who = tx.actor?.name ?? "Someone";
  const branch = position.branch ? ` on ${term(position.branch)}` : "";
  for (const all of Map.groupBy(met, ({ agent, stacked }) => `${agent.id} ${stacked}`).values()) {
    const files = some([...new Set(all.map(({ path }) => term(path)))]);
    const outcome = all[0]?.stacked
      ? "Your branch is built on theirs, so rebase onto it once that is committed."
      : "Whoever merges second will get a conflict.";
    const sentence = `${who} has edited lines of ${files}${branch} that you have changed too. ${outcome}`;
    if (all[0]) tell(tx, all[0].agent, sentence, "low");
  }
}

export function reportChanges(
  tx: CallTx,
  input: InputOf<typeof contract.reportChanges>,
): ResultOf<typeof contract.reportChanges> {
  const report = { ...input, checkout: checkoutOf(input.proof) };
  const { checkout, position, digest, previous, moves } = report;
  const known = records.findReporter(tx, checkout);
  if (previous !== undefined && known?.digest !== previous) return { resend: true, contested: [] };
  if (!known) {
    // Only a new checkout makes the tables grow for good, so it clears away what is long gone.
    const beforeMs = tx.nowMs - records.CHANGE_LIFE_MS;
    for (const gone of longSilent.all(tx, { beforeMs })) records.forgetCheckout(tx, gone.checkout);
    forgetOldMoves.run(tx, { beforeMs });
  }
  records.saveReporter(tx, checkout, position, digest, tx.actor?.name ?? null);

  for (const change of report.changed) record(tx, report, change);
  end(tx, report);
  if (position.target) recordMoves(tx, position.target, moves, likelyAuthor(tx, checkout));
  markLanded(tx, report.landed);
  endRemoved(tx, report);
  recordConflicts(tx, report);
  tellAuthors(tx, report);
  const moved = moves.flatMap(({ files }) => files.map(({ path }) => path));
  const isContested = (path: string): boolean =>
    rivalsOf(tx, report, path).some(({ state }) => state !== "merged") ||
    records.rowsFor(tx, path).some((row) => row.checkout === checkout && row.clashes);
  const planned = [...report.changed, ...report.ended].flatMap(({ path }) => {
    const row = records.findChange(tx, { checkout, path, source: WORKING_TREE });
    const stamp = row && records.plannedIn(tx, row)?.stamp;
    return stamp ? { path, stamp } : [];
  });
  return { contested: [...new Set([...report.touched, ...moved])].filter(isContested), planned };
}
