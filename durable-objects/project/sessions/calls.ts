import type { Operation } from "../../../contract/operation.ts";
import { ownerIdsOf } from "../agents/families.ts";
import { findSession, sessionsOfAgent } from "../agents/presence.ts";
import { agentById, saveAgent } from "../agents/records.ts";
import type { AgentRow, SessionRow } from "../agents/schema.ts";
import { reservationObstacle } from "../arbitration/obstacles.ts";
import { type Asker, hasRefusals, noteRefusal, noteSuccess } from "../arbitration/refusals.ts";
import type { Store } from "../core/store.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { findReservation } from "../reservations/records.ts";
import type { ReservationOutcome } from "../reservations/reserve.ts";
import { adopt } from "./lifecycle.ts";
import { noteShown } from "./news.ts";

const MOST_HOLDERS_TOLD = 20;

function noteOutcome(tx: Tx, asker: Asker, { patterns, conflicts }: ReservationOutcome): void {
  if (conflicts.length === 0) {
    noteSuccess(tx, asker, () => patterns);
    return;
  }
  const own = asker.session && ownerIdsOf(tx, asker.session);
  const holders = [...new Set(conflicts.flatMap(({ holders }) => holders.map(({ id }) => id)))]
    .slice(0, MOST_HOLDERS_TOLD)
    .flatMap((id) => findReservation(tx, id) ?? [])
    .filter(({ agentId }) => !own?.has(agentId));
  if (!holders[0]) return;
  const request = { checkout: null, paths: conflicts.map(({ path }) => path) };
  noteRefusal(tx, asker, request, reservationObstacle(holders[0]), holders);
}

/** An agent that no session has is now the caller's: its session's, or that of a caller with none. */
function actAs(tx: Tx, agent: AgentRow, session: SessionRow | undefined): void {
  if (session) adopt(tx, session, agent);
  else saveAgent(tx, { ...agentById(tx, agent.id), usesSessions: 0 });
}

/** What any call that succeeded means for sessions. Most calls mean nothing, and write nothing. */
export function afterCall(store: Store, tx: CallTx, operation: Operation): void {
  const { actor: agent, reservationOutcome: outcome } = tx;
  if (!agent || operation.repeatable || store.restoring) return;
  const session = findSession(tx, tx.sessionId);
  if (session && tx.shownIds) noteShown(tx, session, tx.shownIds);
  const refused = !!outcome?.conflicts.length;
  const asker = { agent, session };
  // A try in the middle of a wait has nothing to add to the first.
  if (outcome && (refused ? (tx.wait?.step ?? "first") === "first" : hasRefusals(tx, asker))) {
    store.write((next) => noteOutcome(next, asker, outcome));
  }
  // To register another agent, or to look at its inbox, is not to act as it.
  const acts = !refused && (!tx.reads || tx.mayWait) && !(session && operation.creates);
  const mayChange = session || (agent.usesSessions && tx.sessionId === undefined);
  if (acts && mayChange && sessionsOfAgent(tx, agent.id).length === 0) {
    store.write((next) => actAs(next, agent, session));
  }
}
