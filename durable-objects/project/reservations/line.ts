import { count, eq, gt } from "drizzle-orm";
import type { Wait } from "../../../contract/call.ts";
import { enforceLimit } from "../../../contract/limits.ts";
import { toTimestamp } from "../../../contract/time.ts";
import type { Named } from "../agents/records.ts";
import { emit } from "../core/log.ts";
import { insertInto, selectBy } from "../core/queries.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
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

const live = statement((p: Params<{ nowMs: number }>) =>
  db.select().from(waiters).where(gt(waiters.untilMs, p.nowMs)).orderBy(waiters.id),
);
const tickets = statement(() => db.select({ ticket: waiters.ticket }).from(waiters));
const length = statement(() => db.select({ waiting: count() }).from(waiters));
const find = selectBy(waiters, "ticket");
const insert = insertInto(waiters);
const remove = statement((p: Params<{ ticket: string }>) =>
  db.delete(waiters).where(eq(waiters.ticket, p.ticket)).returning(),
);

/** The waiters, in order of arrival. One whose time is up is left out, even if its socket is open. */
export function lineOf(tx: Tx): Waiter[] {
  return Array.from(live.stream(tx, { nowMs: tx.nowMs }), (row) => {
    spend(tx.budget, row.patterns.length);
    const agent = { id: row.agentId, name: row.agent };
    return { ...row, agent, patterns: JSON.parse(row.patterns) };
  });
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
  enforceLimit("reservation_waits", length.one(tx).waiting + 1, "The line");
  const paths = patterns.map(({ text }) => text);
  insert.run(tx, {
    id: null,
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
