import { and, between, isNull, max, or, type SQL, sql } from "drizzle-orm";
import type { EventData, EventType } from "../../../contract/events.ts";
import { insertInto, selectBy } from "./queries.ts";
import { type EventRow, events, restores } from "./schema.ts";
import { type Database, db, type Params, statement } from "./statement.ts";
import type { Tx } from "./tx.ts";

export const eventAt = selectBy(events, "seq");
const append = insertInto(events);
const last = statement(() => db.select({ seq: max(events.seq) }).from(events));
const anyRestore = statement(() => db.select().from(restores).limit(1));

export interface LogSpan {
  firstSeq: number;
  lastSeq: number;
  agentId: number | null;
}

export interface Audience {
  /** The ids of the agents that the event concerns. */
  agents: readonly number[];
  confidential?: boolean;
}

export function emit<Type extends EventType>(
  tx: Tx,
  type: Type,
  data: EventData[Type],
  { agents, confidential = false }: Audience = { agents: [] },
): void {
  if (tx.replaying) return;
  // Not `returning`, which makes SQLite journal the statement, in a large batch to a file.
  const seq = (tx.logged.at(-1)?.seq ?? tx.afterSeq) + 1;
  append.run(tx, {
    seq,
    atMs: tx.nowMs,
    type,
    audience: `,${agents.join(",")},`,
    confidential: Number(confidential),
    data: JSON.stringify(data),
  });
  tx.logged.push({ seq, agents });
}

type EventField = { [Type in EventType]: keyof EventData[Type] }[EventType];

/** A field of an event's data, for a query over the log. */
export function eventField<Value>(name: EventField): SQL<Value> {
  return sql`${events.data} ->> ${name}`;
}

/** For a query over the log: whether an event concerns an agent. It is null for a null id. */
export function concerns(agentId: SQL<number | null>): SQL {
  return sql`instr(${events.audience}, ',' || cast(${agentId} as integer) || ',')`;
}

/** The events in a span of the log that concern an agent, or with a null id, all of them. */
export function inSpan(p: Params<LogSpan>): SQL | undefined {
  return and(
    between(events.seq, p.firstSeq, p.lastSeq),
    or(isNull(p.agentId), concerns(p.agentId)),
  );
}

export function lastSeqOf(database: Database): number {
  return last.one(database).seq ?? 0;
}

/** Stores an archived event as it was. */
export function appendRestored(tx: Tx, event: EventRow, agents: number[]): void {
  append.run(tx, event);
  tx.logged.push({ seq: event.seq, agents });
}

export function isRestoring(database: Database): boolean {
  return anyRestore.get(database) !== undefined;
}
