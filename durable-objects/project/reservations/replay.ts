import { parsePattern } from "../../../glob/pattern.ts";
import { requireAgent } from "../agents/records.ts";
import { damaged, msOf, nothingToReplay, type Replay, type Replays } from "../core/feature.ts";
import type { Tx } from "../core/tx.ts";
import { addReservation, endReservation, extendReservation, findReservation } from "./records.ts";
import { addRoot, forgetRoot } from "./roots.ts";
import type { ReservationRow } from "./schema.ts";

function liveReservation(tx: Tx, id: number): ReservationRow {
  const held = findReservation(tx, id);
  if (held?.ending === null) return held;
  throw damaged(`Reservation ${id} is not held at that point.`);
}

function ending(how: NonNullable<ReservationRow["ending"]>): Replay<{ id: number }> {
  return (tx, { id }) => void endReservation(tx, liveReservation(tx, id), how);
}

export const replays = {
  "project.path_added": (tx, { path, checkout = false }) => addRoot(tx, path, checkout),
  "project.path_removed": (tx, { path }) => forgetRoot(tx, path),
  "reservation.granted"(tx, { id, agent, path_pattern, exclusive, reason, expires_ts }) {
    const terms = { id, exclusive, reason, expiresAtMs: msOf(expires_ts) };
    addReservation(tx, requireAgent(tx, agent), parsePattern(path_pattern), terms);
  },
  "reservation.renewed": (tx, { id, reason, expires_ts }) =>
    void extendReservation(tx, liveReservation(tx, id), { reason, expiresAtMs: msOf(expires_ts) }),
  "reservation.released": ending("released"),
  "reservation.expired": ending("expired"),
  "reservation.upgraded": ending("upgraded"),
  "reservation.transferred": ending("transferred"),
  "reservation.forced": ending("forced"),
  "reservation.wait_started": nothingToReplay,
  "reservation.wait_ended": nothingToReplay,
} satisfies Partial<Replays>;
