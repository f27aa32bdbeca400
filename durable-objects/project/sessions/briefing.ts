import { and, eq, gt, inArray, sql } from "drizzle-orm";
import { itemsOf } from "../../../common/sql.ts";
import type { Briefing } from "../../../contract/briefing.ts";
import { agentOf, familyOf, readerIdsOf } from "../agents/families.ts";
import {
  agentIdsOf,
  findSession,
  presenceOf,
  sessionsOf,
  sessionsOfAgent,
} from "../agents/presence.ts";
import { actorOf, agentById, reservationCountOf } from "../agents/records.ts";
import type { AgentRow, SessionRow } from "../agents/schema.ts";
import { editCountOf, latestEdits } from "../arbitration/edits.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { requireHead } from "../mail/messages.ts";
import { pinnedForBriefing } from "../mail/pinned.ts";
import { unreadCountsOf } from "../mail/unread.ts";
import { queues, tasks } from "../queues/schema.ts";
import { isLive } from "../reservations/records.ts";
import { reservations } from "../reservations/schema.ts";
import { workOf } from "./work.ts";

/** The length of each list, so that a briefing costs the same however large the project. */
const MOST_LISTED = 10;
const MOST_PINS = 20;
const MOST_FILES_OF_OTHERS = 3;

const heldBy = statement((p: Params<{ agentId: number; nowMs: number }>) =>
  selectRaw(
    { pattern: reservations.pattern },
    sql`from ${indexedBy(reservations, "reservations_by_holder")}
      where ${and(eq(reservations.agentId, p.agentId), isLive(p.nowMs))} limit ${MOST_LISTED}`,
  ),
);
const claimedBy = statement((p: Params<{ agentIds: string }>) =>
  db
    .select({ id: tasks.id })
    .from(tasks)
    .where(
      and(
        // Naming the queues lets the index of states find the claims.
        inArray(
          tasks.queue,
          db.select({ name: queues.name }).from(queues).where(gt(queues.claimed, 0)),
        ),
        eq(tasks.state, "claimed"),
        inArray(tasks.workerId, itemsOf(p.agentIds)),
      ),
    ),
);

function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}

function reservedBy(tx: Tx, agentIds: number[]): { paths: string[]; count: number } {
  const rows = agentIds.flatMap((agentId) => heldBy.all(tx, { agentId, nowMs: tx.nowMs }));
  const count = sum(agentIds.map((id) => reservationCountOf(tx, id)));
  return { paths: rows.slice(0, MOST_LISTED).map(({ pattern }) => pattern), count };
}

export function editedBy(tx: Tx, sessions: SessionRow[]): { paths: string[]; count: number } {
  const rows = sessions.flatMap((session) => latestEdits(tx, session, MOST_LISTED));
  const paths = rows.sort((a, b) => b.editedAtMs - a.editedAtMs).map(({ path }) => path);
  const count = sum(sessions.map((session) => editCountOf(tx, session)));
  return { paths: [...new Set(paths)].slice(0, MOST_LISTED), count };
}

function onlineView(tx: Tx, session: SessionRow): Briefing["online"][number] {
  const agent = agentOf(tx, session);
  const sessions = sessionsOfAgent(tx, agent.id);
  const edited = editedBy(tx, sessions);
  const reserved = reservedBy(tx, [...new Set(sessions.flatMap(agentIdsOf))]);
  const files = [...new Set([...edited.paths, ...reserved.paths])];
  const repeated = edited.paths.length + reserved.paths.length - files.length;
  return {
    agent: agent.name,
    presence: presenceOf(tx, agent) ?? "idle",
    task_description: agent.task.slice(0, 200).toWellFormed(),
    ...workOf(tx, session, edited.paths),
    files: files.slice(0, MOST_FILES_OF_OTHERS),
    file_count: edited.count + reserved.count - repeated,
  };
}

export function whoIsOnline(
  tx: Tx,
  ownIds: readonly number[],
  session: SessionRow | undefined,
): Pick<Briefing, "online" | "online_count"> {
  // Those in the same checkout matter most, and then those at work.
  const rank = ({ checkout, state }: SessionRow): number =>
    2 * Number(checkout === session?.checkout) + Number(state === "working");
  const others = [...sessionsOf(tx).values()]
    .filter((other) => other.state !== "finished" && !ownIds.includes(agentOf(tx, other).id))
    .sort((a, b) => rank(b) - rank(a));
  const byAgent = Map.groupBy(others, (other) => agentOf(tx, other).id);
  const listed = byAgent
    .values()
    .take(MOST_LISTED)
    .flatMap((same) => same.slice(0, 1));
  return {
    online: listed.map((other) => onlineView(tx, other)).toArray(),
    online_count: byAgent.size,
  };
}

/** Where an agent stands. With its session, that takes in the session's other names and edits. */
export function briefingOf(tx: Tx, agent: AgentRow, session: SessionRow | undefined): Briefing {
  const ownIds = [...new Set([agent.id, ...(session ? readerIdsOf(tx, session) : [])])];
  const reserved = reservedBy(tx, ownIds);
  const edited = editedBy(tx, session ? familyOf(tx, session) : sessionsOfAgent(tx, agent.id));
  const claimed = claimedBy.all(tx, { agentIds: JSON.stringify(ownIds) });
  return {
    agent: agent.name,
    also: ownIds.slice(1).map((id) => agentById(tx, id).name),
    unread: sum(ownIds.map((id) => unreadCountsOf(tx, id).unread)),
    reservations: reserved.paths,
    reservation_count: reserved.count,
    editing: edited.paths,
    editing_count: edited.count,
    claimed: claimed
      .slice(0, MOST_LISTED)
      .map(({ id }) => ({ id, subject: requireHead(tx, id).subject })),
    claimed_count: claimed.length,
    ...pinnedForBriefing(tx, MOST_PINS),
    ...whoIsOnline(tx, ownIds, session),
  };
}

export function getBriefing(tx: CallTx): Briefing {
  const agent = actorOf(tx);
  const session = findSession(tx, tx.sessionId);
  return briefingOf(
    tx,
    agent,
    session && agentIdsOf(session).includes(agent.id) ? session : undefined,
  );
}
