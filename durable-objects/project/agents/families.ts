import { MailError } from "../../../contract/errors.ts";
import type { SessionNames } from "../../../contract/sessions.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { agentIdsOf, findSession, sessionsOf } from "./presence.ts";
import { agentById } from "./records.ts";
import type { AgentRow, SessionRow } from "./schema.ts";

export function requireSession(tx: CallTx, id: string): SessionRow {
  const session = findSession(tx, id);
  if (session) return session;
  throw new MailError("NOT_FOUND", "The session has ended. Call open_session to resume it.");
}

/** The agent that a session goes by. */
export function agentOf(tx: Tx, session: SessionRow): AgentRow {
  return agentById(tx, Number.parseInt(session.agentIds, 10));
}

export function childrenOf(tx: Tx, { id }: SessionRow): SessionRow[] {
  return Array.from(sessionsOf(tx).values()).filter(({ parentId }) => parentId === id);
}

export function finishedChildrenOf(tx: Tx, session: SessionRow): SessionRow[] {
  return childrenOf(tx, session).filter(({ state }) => state === "finished");
}

export function parentOf(tx: Tx, { parentId }: SessionRow): SessionRow | undefined {
  return parentId === null ? undefined : sessionsOf(tx).get(parentId);
}

/** The sessions that it shares files with: itself, and its parent or its sub-agents. */
export function familyOf(tx: Tx, session: SessionRow): SessionRow[] {
  const parent = parentOf(tx, session);
  return [session, ...(parent ? [parent] : childrenOf(tx, session))];
}

/** The agents whose reservations are the session's own. */
export function ownerIdsOf(tx: Tx, session: SessionRow): Set<number> {
  return new Set(familyOf(tx, session).flatMap(agentIdsOf));
}

/** The agents whose mail it is told of: its own, and those of its finished sub-agents. */
export function readerIdsOf(tx: Tx, session: SessionRow): number[] {
  return [...new Set([session, ...finishedChildrenOf(tx, session)].flatMap(agentIdsOf))];
}

export function namesOf(tx: Tx, session: SessionRow): SessionNames {
  const [agent = "", ...also] = readerIdsOf(tx, session).map((id) => agentById(tx, id).name);
  return { agent, also };
}
