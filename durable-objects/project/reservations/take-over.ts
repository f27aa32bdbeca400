import { some, term } from "../../../contract/brief.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import { agentById, type Named } from "../agents/records.ts";
import type { Tx } from "../core/tx.ts";
import { tell } from "../mail/file-notices.ts";
import { hasSessionEnded, OverlapSearch } from "./conflicts.ts";
import { endReservation, findReservation } from "./records.ts";
import type { ReservationRow } from "./schema.ts";

/**
 * Ends the reservations that stand against `patterns`, if every holder's session has ended, and
 * tells the holders. Gives false, and changes nothing, if there is none or any holder may be there.
 */
export function takeOver(
  tx: Tx,
  taker: Named,
  patterns: readonly Pattern[],
  ownTiedToo?: boolean,
): boolean {
  const search = new OverlapSearch(tx, { ownTiedToo });
  const taken = new Map<number, ReservationRow>();
  for (const pattern of patterns) {
    for (const { id, agentId, tied } of search.blockers(pattern, taker.id, true)) {
      if (tied || !hasSessionEnded(tx, agentId)) return false;
      taken.set(id, findReservation(tx, id) as ReservationRow);
    }
  }
  for (const [agentId, held] of Map.groupBy(taken.values(), ({ agentId }) => agentId)) {
    for (const reservation of held) endReservation(tx, reservation, "forced", taker);
    const lost = some(held.map(({ pattern }) => term(pattern)));
    const sentence = `${taker.name} took over ${lost} after your session had ended. Reserve again before you edit there.`;
    tell(tx, agentById(tx, agentId), sentence, "normal");
  }
  return taken.size > 0;
}
