import { and, count, desc, eq, gt, gte, inArray, lt, notExists } from "drizzle-orm";
import { itemsOf } from "../../../common/sql.ts";
import type { Wait } from "../../../contract/call.ts";
import { enforceLimit, limits } from "../../../contract/limits.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { spend } from "../../../glob/overlap.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import type { Named } from "../agents/records.ts";
import { emit } from "../core/log.ts";
import { everyColumnOf, insertInto, leastOf, type NewRow } from "../core/queries.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { places, waiters, wantedPatterns } from "./schema.ts";

export type Waiter = typeof waiters.$inferSelect;

/** A waiter without its patterns, which may be many. */
export type Place = Pick<Waiter, "id" | "agentId" | "agent">;

const PATHS_IN_AN_EVENT = 20;
const STEPS_PER_PLACE = 30;

// A waiter whose time is up is left out, even if its socket is still open.
const after = statement((p: Params<{ afterId: number; nowMs: number }>) =>
  db
    .select()
    .from(waiters)
    .where(and(gt(waiters.id, p.afterId), gt(waiters.untilMs, p.nowMs)))
    .orderBy(waiters.id),
);
const ofAgent = statement((p: Params<{ agentId: number; nowMs: number }>) =>
  db
    .select()
    .from(waiters)
    .where(and(eq(waiters.agentId, p.agentId), gt(waiters.untilMs, p.nowMs))),
);
const between = statement(
  (p: Params<{ pattern: string; fromId: number; beforeId: number; nowMs: number }>) =>
    db
      .select({ id: waiters.id, agentId: waiters.agentId, agent: waiters.agent })
      .from(places)
      .crossJoin(waiters)
      .where(
        and(
          eq(places.pattern, p.pattern),
          gte(places.waiterId, p.fromId),
          lt(places.waiterId, p.beforeId),
          eq(waiters.id, places.waiterId),
          gt(waiters.untilMs, p.nowMs),
        ),
      )
      .orderBy(desc(places.waiterId)),
);
const tickets = statement(() => db.select({ ticket: waiters.ticket }).from(waiters));
const firstId = leastOf(waiters.id);
const length = statement(() => db.select({ waiting: count() }).from(waiters));
const find = statement((p: Params<{ ticket: string }>) =>
  db.select({ id: waiters.id }).from(waiters).where(eq(waiters.ticket, p.ticket)),
);
const insert = statement((p: Params<NewRow<typeof waiters>>) =>
  db.insert(waiters).values(everyColumnOf(waiters, p)).returning({ id: waiters.id }),
);
const want = statement((p: Params<NewRow<typeof wantedPatterns>>) =>
  db.insert(wantedPatterns).values(everyColumnOf(wantedPatterns, p)).onConflictDoNothing(),
);
const takePlace = insertInto(places);
const remove = statement((p: Params<{ ticket: string }>) =>
  db.delete(waiters).where(eq(waiters.ticket, p.ticket)).returning(),
);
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

export function isAnyoneWaiting(tx: Tx): boolean {
  return firstId(tx) !== undefined;
}

/** In order of arrival. */
export function waitersAfter(tx: Tx, afterId: number): Generator<Waiter, void> {
  return after.stream(tx, { afterId, nowMs: tx.nowMs });
}

export function waitsOf(tx: Tx, agentId: number): Waiter[] {
  return ofAgent.all(tx, { agentId, nowMs: tx.nowMs });
}

export function placeOf(tx: Tx, ticket: string): number | undefined {
  return find.get(tx, { ticket })?.id;
}

/** Those who wait for exactly this pattern, the last to arrive first. */
export function* lineFor(tx: Tx, pattern: string, beforeId: number, fromId = 0): Generator<Place> {
  for (const place of between.stream(tx, { pattern, fromId, beforeId, nowMs: tx.nowMs })) {
    spend(tx.budget, STEPS_PER_PLACE);
    yield place;
  }
}

/** The agent got files out of turn, which may end a wait of its own or make it a deadlock. */
export function wakeWaitsOf(tx: Tx, agentId: number): void {
  const lastId = Math.max(0, ...waitsOf(tx, agentId).map(({ id }) => id));
  if (lastId === 0) return;
  // Each of them watches a waiter before it, or else a reservation.
  for (const { id } of waitersAfter(tx, 0)) {
    if (id >= lastId) break;
    tx.changed.push(`wait:${id}`);
  }
}

export function ticketsInLine(database: Database): string[] {
  return tickets.all(database).map(({ ticket }) => ticket);
}

/** A waiter that tries again keeps its place. */
export function joinLine(
  tx: Tx,
  agent: Named,
  patterns: Pattern[],
  { ticket, untilMs }: Wait,
): void {
  if (find.get(tx, { ticket })) return;
  const paths = patterns.map(({ text }) => text);
  const { id } = insert.one(tx, {
    id: null,
    ticket,
    untilMs,
    agentId: agent.id,
    agent: agent.name,
    patterns: JSON.stringify(paths),
  });
  // Ids are never used twice, so a line whose ids are close together needs no counting.
  if (id - (firstId(tx) ?? id) >= limits.reservation_waits.max) {
    enforceLimit("reservation_waits", length.one(tx).waiting, "The line");
  }
  for (const { text: pattern, head, tail } of patterns) {
    want.run(tx, { pattern, head, tail, anchored: Number(head !== "") });
    takePlace.run(tx, { pattern, waiterId: id });
  }
  emit(
    tx,
    "reservation.wait_started",
    { agent: agent.name, paths: paths.slice(0, PATHS_IN_AN_EVENT), until_ts: toTimestamp(untilMs) },
    { agents: [agent.id] },
  );
}

export function leaveLine(tx: Tx, ticket: string): void {
  const left = remove.get(tx, { ticket });
  if (!left) return;
  leavePlaces.run(tx, left);
  dropUnwanted.run(tx, left);
  tx.changed.push(`wait:${left.id}`);
  emit(tx, "reservation.wait_ended", { agent: left.agent }, { agents: [left.agentId] });
}
