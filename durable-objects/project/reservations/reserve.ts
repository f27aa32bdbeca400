import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/reservations.ts";
import { CONFLICT } from "../../../contract/reservations.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import { actorOf, type Named } from "../agents/records.ts";
import { changeNotes } from "../changes/notes.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { Blocking, notYetHeld } from "./blocking.ts";
import { joinLine, leaveLine, placeOf, wakeWaitsOf } from "./line.ts";
import {
  addReservation,
  endReservation,
  extendReservation,
  grantedView,
  heldUnder,
  type Terms,
} from "./records.ts";
import { parsePaths } from "./roots.ts";
import type { ReservationRow } from "./schema.ts";
import { takeOver } from "./take-over.ts";

type Request = Omit<InputOf<typeof contract.reservePaths>, "agent_name" | "project_key">;

/** What a request to reserve asked for, and what refused it. */
export interface ReservationOutcome {
  patterns: readonly Pattern[];
  conflicts: readonly contract.Conflict[];
}

declare module "../core/tx.ts" {
  interface CallTx {
    reservationOutcome?: ReservationOutcome;
  }
}

/** Extends what the agent holds in that mode. Otherwise adds one, in place of a shared one. */
export function grant(tx: Tx, agent: Named, pattern: Pattern, terms: Terms): ReservationRow {
  const held = heldUnder(tx, agent, pattern);
  const same = held.find(({ exclusive }) => exclusive === Number(terms.exclusive));
  if (same) return extendReservation(tx, same, terms);
  if (terms.exclusive) for (const shared of held) endReservation(tx, shared, "upgraded");
  return addReservation(tx, agent, pattern, terms);
}

export function reservePaths(
  tx: CallTx,
  { paths, ttl_seconds, exclusive, reason, take_over }: Request,
): ResultOf<typeof contract.reservePaths> {
  const agent = actorOf(tx);
  const patterns = parsePaths(tx, paths);
  const contested = exclusive ? notYetHeld(tx, agent, patterns) : patterns;
  const blocking = new Blocking(tx);
  const request = {
    agent,
    patterns: contested,
    exclusive,
    place: tx.wait && placeOf(tx, tx.wait.ticket),
  };
  // Those in line were waiting for a holder who will not come back, so they don't count either.
  const tookOver = exclusive && take_over && takeOver(tx, agent, contested);
  const { conflicts, wakeKey } = blocking.against(
    tookOver ? { ...request, patterns: [] } : request,
  );
  const refused = exclusive && conflicts.length > 0;
  tx.reservationOutcome = { patterns, conflicts: refused ? conflicts : [] };
  if (tx.wait && refused && tx.wait.step !== "last") {
    blocking.refuseDeadlock(request);
    joinLine(tx, agent, contested, tx.wait);
  } else if (tx.wait) {
    leaveLine(tx, tx.wait.ticket);
  }
  if (refused) {
    tx.awaits = wakeKey;
    return { granted: [], conflicts, code: CONFLICT };
  }
  if (patterns.length > 0) tx.changed.push(`reserved:${agent.id}`);
  if (!exclusive) wakeWaitsOf(tx, agent.id);
  const terms = { exclusive, reason, expiresAtMs: tx.nowMs + ttl_seconds * 1000 };
  const granted = patterns.map((pattern) => grantedView(grant(tx, agent, pattern, terms)));
  return { granted, conflicts, ...changeNotes(tx, patterns) };
}

export function checkReservations(
  tx: CallTx,
  { paths, exclusive, literal }: InputOf<typeof contract.checkReservations>,
): ResultOf<typeof contract.checkReservations> {
  const patterns = parsePaths(tx, paths, literal);
  const { conflicts } = new Blocking(tx).against({ agent: tx.actor, patterns, exclusive });
  return { conflicts, ...changeNotes(tx, patterns) };
}
