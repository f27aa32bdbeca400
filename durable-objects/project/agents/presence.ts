import type { Presence } from "../../../contract/agents.ts";
import { defineCachedTable } from "../core/cache.ts";
import { deleteBy, upsertInto } from "../core/queries.ts";
import { db, statement } from "../core/statement.ts";
import { type CallTx, showChange, type Tx } from "../core/tx.ts";
import { type AgentRow, type SessionRow, sessions } from "./schema.ts";

const save = upsertInto(sessions);
const remove = deleteBy(sessions, "id");

/** The table is small and nearly every question needs all of it, so it is kept in memory. */
const remembered = defineCachedTable<SessionRow>(statement(() => db.select().from(sessions)));

/** The sessions that are online, and their sub-agents, finished or not. By id. */
export function sessionsOf(tx: Tx): ReadonlyMap<string, SessionRow> {
  return remembered(tx);
}

/** Only the key that opened a session may speak for it. */
export function findSession(tx: CallTx, id: string | undefined): SessionRow | undefined {
  const session = id === undefined ? undefined : sessionsOf(tx).get(id);
  return session?.keyId === tx.caller.keyId ? session : undefined;
}

export function saveSession(tx: Tx, session: SessionRow): SessionRow {
  save.run(tx, session);
  remembered(tx).set(session.id, session);
  tx.changed.push(`session:${rootIdOf(session)}`);
  showChange(tx, "session");
  return session;
}

/** Nobody waits for this, so unlike `saveSession` it wakes nobody. */
export function noteEdited(tx: Tx, { id }: SessionRow): void {
  const session = sessionsOf(tx).get(id);
  if (!session) return;
  const edited = { ...session, editedAtMs: tx.nowMs };
  save.run(tx, edited);
  remembered(tx).set(id, edited);
}

export function removeSession(tx: Tx, session: SessionRow): void {
  remove.run(tx, session);
  remembered(tx).delete(session.id);
  showChange(tx, "session");
  tx.changed.push(`session:${rootIdOf(session)}`);
}

/** The session that has the socket: a sub-agent's parent, or else itself. */
export function rootIdOf(session: SessionRow): string {
  return session.parentId ?? session.id;
}

/** The session that answers for this one: a finished sub-agent's parent, or else itself. */
export function inChargeOf(tx: Tx, session: SessionRow): SessionRow {
  return (session.state === "finished" && sessionsOf(tx).get(rootIdOf(session))) || session;
}

/** The agent that it goes by comes first. */
export function agentIdsOf({ agentIds }: SessionRow): number[] {
  return agentIds.split(",").map(Number);
}

export function sessionsOfAgent(tx: Tx, agentId: number): SessionRow[] {
  const id = `,${agentId},`;
  return Array.from(sessionsOf(tx).values()).filter(({ agentIds }) => `,${agentIds},`.includes(id));
}

/** Undefined for an agent that works with no hooks: the server can't tell whether it is there. */
export function presenceOf(tx: Tx, agent: AgentRow): Presence | undefined {
  if (!agent.usesSessions) return undefined;
  const states = sessionsOfAgent(tx, agent.id).map((session) => inChargeOf(tx, session).state);
  if (states.length === 0) return "offline";
  return states.includes("working") ? "working" : "idle";
}
