import { count, eq, gt } from "drizzle-orm";
import type { Wait } from "../../../contract/call.ts";
import { enforceLimit } from "../../../contract/limits.ts";
import { toTimestamp } from "../../../contract/time.ts";
import type { Named } from "../agents/records.ts";
import { emit } from "../core/log.ts";
import type { Tx } from "../core/tx.ts";
import { db, everyColumnOf, param, statement } from "../core/untyped.ts";
import { spend } from "../glob/overlap.ts";
import type { Pattern } from "../glob/pattern.ts";
import { waiters } from "./schema.ts";

export interface Waiter {
  id: number;
  ticket: string;
  agent: Named;
  untilMs: number;
  patterns: string[];
}

const PATHS_IN_AN_EVENT = 20;

const hasTicket = eq(waiters.ticket, param("ticket"));
const live = statement(
  db
    .select()
    .from(waiters)
    .where(gt(waiters.untilMs, param("nowMs")))
    .orderBy(waiters.id),
);
const tickets = statement(db.select({ ticket: waiters.ticket }).from(waiters));
const length = statement(db.select({ waiting: count().as("waiting") }).from(waiters));
const find = statement(db.select({ id: waiters.id }).from(waiters).where(hasTicket));
const insert = statement(db.insert(waiters).values(everyColumnOf(waiters)));
const remove = statement(db.delete(waiters).where(hasTicket).returning());

/** First come first. The clock decides who is still in it, however late a socket's close is. */
export function lineOf(tx: Tx): Waiter[] {
  return Array.from(live.stream(tx, { nowMs: tx.nowMs }), (row) => {
    spend(tx.budget, row.patterns.length);
    const agent = { id: row.agentId, name: row.agent };
    return { ...row, agent, patterns: JSON.parse(row.patterns) };
  });
}

export function ticketsInLine(database: { sql: SqlStorage }): string[] {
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
  enforceLimit("reservation_waits", length.one(tx).waiting + 1, "The line");
  const paths = patterns.map(({ text }) => text);
  insert.run(tx, {
    ticket,
    untilMs,
    agentId: agent.id,
    agent: agent.name,
    patterns: JSON.stringify(paths),
  });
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
  tx.changed.push(`wait:${left.id}`);
  emit(tx, "reservation.wait_ended", { agent: left.agent }, { agents: [left.agentId] });
}
