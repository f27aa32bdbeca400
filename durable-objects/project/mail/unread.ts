import { eq, sql } from "drizzle-orm";
import { agents, type UnreadCounts } from "../agents/schema.ts";
import { defineCache } from "../core/cache.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";

/** By agent id. */
const recentCounts = defineCache<number, UnreadCounts>(256);

const load = statement((p: Params<{ agentId: number }>) =>
  db
    .select({ unread: agents.unread, unreadUrgent: agents.unreadUrgent })
    .from(agents)
    .where(eq(agents.id, p.agentId)),
);
const add = statement((p: Params<{ agentId: number; unread: number; urgent: number }>) =>
  db
    .update(agents)
    .set({
      unread: sql`${agents.unread} + ${p.unread}`,
      unreadUrgent: sql`${agents.unreadUrgent} + ${p.urgent}`,
    })
    .where(eq(agents.id, p.agentId)),
);

/** Remembered, because every call of an agent asks. */
export function unreadCountsOf(tx: Tx, agentId: number): Readonly<UnreadCounts> {
  let counts = recentCounts(tx).get(agentId);
  if (!counts) {
    counts = load.one(tx, { agentId });
    recentCounts(tx).set(agentId, counts);
  }
  return counts;
}

/** The only way that the counts change. */
export function countUnread(tx: Tx, agentId: number, change: 1 | -1, urgent: number): void {
  add.run(tx, { agentId, unread: change, urgent: change * urgent });
  const counts = recentCounts(tx).peek(agentId);
  if (!counts) return;
  counts.unread += change;
  counts.unreadUrgent += change * urgent;
}
