import { eq, sql } from "drizzle-orm";
import type { Tx } from "../core/tx.ts";
import { db, param, statement } from "../core/untyped.ts";
import { agents, type UnreadCounts } from "../schema.ts";

const theAgent = eq(agents.id, param("agentId"));
const load = statement(
  db
    .select({ unread: agents.unread, unreadUrgent: agents.unreadUrgent })
    .from(agents)
    .where(theAgent),
);
const add = statement(
  db
    .update(agents)
    .set({
      unread: sql`unread + ${param("unread")}`,
      unreadUrgent: sql`unreadUrgent + ${param("urgent")}`,
    })
    .where(theAgent),
);

/** Remembered, because every call of an agent asks. */
export function unreadCountsOf(tx: Tx, agentId: number): Readonly<UnreadCounts> {
  let counts = tx.recentUnread.get(agentId);
  if (!counts) {
    counts = load.one(tx, { agentId });
    tx.recentUnread.set(agentId, counts);
  }
  return counts;
}

/** The only way that the counts change. */
export function countUnread(tx: Tx, agentId: number, change: 1 | -1, urgent: number): void {
  add.run(tx, { agentId, unread: change, urgent: change * urgent });
  const counts = tx.recentUnread.peek(agentId);
  if (!counts) return;
  counts.unread += change;
  counts.unreadUrgent += change * urgent;
}
