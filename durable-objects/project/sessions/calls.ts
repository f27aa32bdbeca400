import type { Operation } from "../../../contract/operation.ts";
import { findSession, sessionsOfAgent } from "../agents/presence.ts";
import { agentById, saveAgent } from "../agents/records.ts";
import type { AgentRow, SessionRow } from "../agents/schema.ts";
import type { Store } from "../core/store.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { adopt } from "./lifecycle.ts";
import { noteShown } from "./news.ts";

/** An agent that no session has is now the caller's: its session's, or that of a caller with none. */
function actAs(tx: Tx, agent: AgentRow, session: SessionRow | undefined): void {
  if (session) adopt(tx, session, agent);
  else saveAgent(tx, { ...agentById(tx, agent.id), usesSessions: 0 });
}

/** What any call that succeeded means for sessions. Most calls mean nothing, and write nothing. */
export function afterCall(store: Store, tx: CallTx, operation: Operation): void {
  const agent = tx.actor;
  if (!agent || operation.repeatable || store.restoring) return;
  const session = findSession(tx, tx.sessionId);
  if (session && tx.shownIds) noteShown(tx, session, tx.shownIds);
  // To register another agent, or to look at its inbox, is not to act as it.
  const acts = !tx.wasRefused && (!tx.reads || tx.mayWait) && !(session && operation.creates);
  const mayChange = session || (agent.usesSessions && tx.sessionId === undefined);
  if (acts && mayChange && sessionsOfAgent(tx, agent.id).length === 0) {
    store.write((next) => actAs(next, agent, session));
  }
}
