import { sql } from "drizzle-orm";
import type { EventData, EventType } from "../../../contract/events.ts";
import { type EventRow, events, restores } from "./schema.ts";
import type { Tx } from "./tx.ts";
import { db, everyColumnOf, statement } from "./untyped.ts";

const append = statement(db.insert(events).values(everyColumnOf(events)));
const last = statement(sql<{ seq: number }>`select coalesce(max(seq), 0) as seq from events`);

const anyRestore = statement(db.select().from(restores).limit(1));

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

export function lastSeqOf(database: { sql: SqlStorage }): number {
  return last.one(database).seq;
}

/** Stores an archived event as it was. */
export function appendRestored(
  tx: Tx,
  event: Omit<EventRow, "type"> & { type: string },
  agents: number[],
): void {
  append.run(tx, event);
  tx.logged.push({ seq: event.seq, agents });
}

export function isRestoring(database: { sql: SqlStorage }): boolean {
  return anyRestore.get(database) !== undefined;
}
