import { and, count, desc, eq, gt, inArray, lt, lte, not, notExists } from "drizzle-orm";
import { itemsOf } from "../../../../common/sql.ts";
import { enforceLimit, limits } from "../../../../contract/limits.ts";
import { toTimestamp } from "../../../../contract/time.ts";
import { spend } from "../../../../glob/overlap.ts";
import type { Pattern } from "../../../../glob/pattern.ts";
import { defineCachedTable } from "../../core/cache.ts";
import { emit } from "../../core/log.ts";
import * as queries from "../../core/queries.ts";
import { db, type Params, statement } from "../../core/statement.ts";
import { scheduleAt, showChange, type Tx } from "../../core/tx.ts";
import { lookupIn } from "../../reservations/candidates.ts";
import { places, type Waiter, waiters, wantedPatterns } from "./schema.ts";

/** A waiter without its patterns, which may be many. */
export type WaiterHead = Pick<Waiter, "id" | "agentId" | "agent">;

const PATHS_IN_AN_EVENT = 20;
const STEPS_PER_PLACE = 30;

const isCallRow = inArray(waiters.state, ["calling", "away"]);

export const waitersAfter = statement((p: Params<{ afterId: number }>) =>
  db.select().from(waiters).where(gt(waiters.id, p.afterId)).orderBy(waiters.id),
);
export const dueWaiters = statement((p: Params<{ nowMs: number }>) =>
  db.select().from(waiters).where(lte(waiters.dueAtMs, p.nowMs)).orderBy(waiters.id),
);
export const connectedCalls = statement(() =>
  db.select({ ticket: waiters.ticket }).from(waiters).where(eq(waiters.state, "calling")),
);
export const waiterById = queries.selectBy(waiters, "id");
export const waiterByTicket = queries.selectBy(waiters, "ticket");
export const waitersOfAgent = queries.selectBy(waiters, "agentId");
export const wantedCandidates = lookupIn({
  table: wantedPatterns,
  fields: { pattern: wantedPatterns.pattern },
});

// A call whose time is up is left out, even if its socket is still open.
const before = statement((p: Params<{ pattern: string; beforeId: number; nowMs: number }>) =>
  db
    .select({ id: waiters.id, agentId: waiters.agentId, agent: waiters.agent })
    .from(places)
    .crossJoin(waiters)
    .where(
      and(
        eq(places.pattern, p.pattern),
        lt(places.waiterId, p.beforeId),
        eq(waiters.id, places.waiterId),
        eq(waiters.state, "calling"),
        gt(waiters.untilMs, p.nowMs),
      ),
    )
    .orderBy(desc(places.waiterId)),
);
const firstId = queries.leastOf(waiters.id);
const anyWanted = queries.leastOf(wantedPatterns.pattern);
const callCount = statement(() => db.select({ calls: count() }).from(waiters).where(isCallRow));
const insert = statement((p: Params<queries.NewRow<typeof waiters>>) =>
  db.insert(waiters).values(queries.everyColumnOf(waiters, p)).returning({ id: waiters.id }),
);
const CHANGING = [
  "untilMs",
  "state",
  "stays",
  "blocker",
  "dueAtMs",
  "freed",
  "heard",
  "told",
] as const;
const update = queries.updateBy(waiters, ["id"], [...CHANGING]);
const remove = queries.deleteBy(waiters, "id");
const want = statement((p: Params<queries.NewRow<typeof wantedPatterns>>) =>
  db.insert(wantedPatterns).values(queries.everyColumnOf(wantedPatterns, p)).onConflictDoNothing(),
);
const takePlace = queries.insertInto(places);
const leavePlaces = statement((p: Params<Pick<Waiter, "id" | "patterns">>) =>
  db
    .delete(places)
    .where(and(inArray(places.pattern, itemsOf(p.patterns)), eq(places.waiterId, p.id))),
);
const dropUnwanted = statement((p: Params<Pick<Waiter, "patterns">>) =>
  db
    .delete(wantedPatterns)
    .where(
      and(
        inArray(wantedPatterns.pattern, itemsOf(p.patterns)),
        notExists(db.select().from(places).where(eq(places.pattern, wantedPatterns.pattern))),
      ),
    ),
);

/** Kept in memory, because every release asks whether anyone was refused the file. */
const refused = defineCachedTable<Waiter>(
  statement(() => db.select().from(waiters).where(not(isCallRow))),
);

export function isCall({ state }: Pick<Waiter, "state">): boolean {
  return state === "calling" || state === "away";
}

/** Whether someone is still waiting, and is not just on record as having been refused. */
export function isInLine(tx: Tx, waiter: Waiter): boolean {
  return (isCall(waiter) || waiter.stays === 1) && waiter.untilMs > tx.nowMs;
}

/** The waiters that are not calls, in the line's order. */
export function refusalsIn(tx: Tx): Waiter[] {
  return [...refused(tx).values()].sort((a, b) => a.id - b.id);
}

export function isAnyCallWaiting(tx: Tx): boolean {
  return anyWanted(tx) !== undefined;
}

/** The calls that wait for exactly this pattern, the last to arrive first. */
export function* callsFor(tx: Tx, pattern: string, beforeId: number): Generator<WaiterHead> {
  for (const call of before.stream(tx, { pattern, beforeId, nowMs: tx.nowMs })) {
    spend(tx.budget, STEPS_PER_PLACE);
    yield call;
  }
}

function noteSaved(tx: Tx, waiter: Waiter): void {
  if (!isCall(waiter)) refused(tx).set(waiter.id, waiter);
  if (waiter.dueAtMs !== null) scheduleAt(tx, waiter.dueAtMs);
  showChange(tx, "line");
}

export function addWaiter(
  tx: Tx,
  row: queries.NewRow<typeof waiters>,
  patterns: readonly Pattern[],
): void {
  const { id } = insert.one(tx, row);
  noteSaved(tx, { ...row, id });
  if (!isCall(row)) return;
  // Ids only rise, so a line whose ids are close together needs no counting.
  if (id - (firstId(tx) ?? id) >= limits.reservation_waits.max) {
    enforceLimit("reservation_waits", callCount.one(tx).calls, "The line");
  }
  for (const { text: pattern, head, tail } of patterns) {
    want.run(tx, { pattern, head, tail, anchored: Number(head !== "") });
    takePlace.run(tx, { pattern, waiterId: id });
  }
  const paths = patterns.slice(0, PATHS_IN_AN_EVENT).map(({ text }) => text);
  const data = { agent: row.agent, paths, until_ts: toTimestamp(row.untilMs) };
  emit(tx, "reservation.wait_started", data, { agents: [row.agentId] });
}

/** Writes nothing if nothing changes. Those behind a waiter look again when its state does. */
export function changeWaiter(
  tx: Tx,
  waiter: Waiter,
  change: Partial<Pick<Waiter, (typeof CHANGING)[number]>>,
): void {
  const changed = { ...waiter, ...change };
  if (CHANGING.every((column) => changed[column] === waiter[column])) return;
  update.run(tx, changed);
  noteSaved(tx, changed);
  if (changed.state !== waiter.state) tx.changed.push(`wait:${waiter.id}`);
}

export function removeWaiter(tx: Tx, waiter: Waiter): void {
  remove.run(tx, waiter);
  refused(tx).delete(waiter.id);
  tx.changed.push(`wait:${waiter.id}`);
  showChange(tx, "line");
  if (!isCall(waiter)) return;
  leavePlaces.run(tx, waiter);
  dropUnwanted.run(tx, waiter);
  emit(tx, "reservation.wait_ended", { agent: waiter.agent }, { agents: [waiter.agentId] });
}
