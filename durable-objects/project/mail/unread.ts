import { eq, sql } from "drizzle-orm";
import { overseer } from "../agents/records.ts";
import { agents, type UnreadCounts } from "../agents/schema.ts";
import { defineCache } from "../core/cache.ts";
import { selectRaw } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";

/** A call looks no further back than this many unread messages for one from the overseer. */
const SEARCHED_FOR_OVERSEER = 20;

/** By agent id. It is remembered, because every call of an agent asks. */
const recentCounts = defineCache<number, UnreadCounts & { noneFromOverseer?: boolean }>(256);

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
const fromOverseer = statement((p: Params<{ agentId: number }>) =>
  selectRaw(
    { id: sql<number>`m.id` },
    sql`from (select messageId from deliveries indexed by deliveries_unread
        where agentId = ${p.agentId} and readAtMs is null
        order by messageId desc limit ${SEARCHED_FOR_OVERSEER}) d
      cross join messages m where m.id = d.messageId and m.senderId = ${overseer.id} limit 1`,
  ),
);

export function unreadCountsOf(tx: Tx, agentId: number): Readonly<UnreadCounts> {
  let counts = recentCounts(tx).get(agentId);
  if (!counts) {
    counts = load.one(tx, { agentId });
    recentCounts(tx).set(agentId, counts);
  }
  return counts;
}

/** The agent's newest unread message from the overseer. */
export function newestFromOverseer(tx: Tx, agentId: number): { id: number } | undefined {
  const counts = recentCounts(tx).peek(agentId);
  if (counts?.noneFromOverseer) return undefined;
  const found = fromOverseer.get(tx, { agentId });
  if (counts) counts.noneFromOverseer = !found;
  return found;
}

/** The only way that the counts change. `senderId` is given for mail that arrives. */
export function countUnread(
  tx: Tx,
  agentId: number,
  change: 1 | -1,
  urgent: number,
  senderId?: number,
): void {
  add.run(tx, { agentId, unread: change, urgent: change * urgent });
  const counts = recentCounts(tx).peek(agentId);
  if (!counts) return;
  counts.unread += change;
  counts.unreadUrgent += change * urgent;
  // Reading mail brings older mail within the search.
  if (change < 0 || senderId === overseer.id) counts.noneFromOverseer = false;
}
