import { and, eq, getTableColumns, gt, isNull, type SQL, sql } from "drizzle-orm";
import { enforceLimit } from "../../../contract/limits.ts";
import type { Granted, Reservation } from "../../../contract/reservations.ts";
import { toTimestamp, toTimestampOrNull } from "../../../contract/time.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import type { Named } from "../agents/records.ts";
import { agents } from "../agents/schema.ts";
import { emit } from "../core/log.ts";
import {
  everyColumnOf,
  indexedBy,
  type NewRow,
  selectBy,
  selectRaw,
  updateBy,
} from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import { scheduleAt, type Tx } from "../core/tx.ts";
import { type ReservationRow, reservations } from "./schema.ts";

/** The clock decides expiry. The job that records it may not have got this far yet. */
export function isLive(nowMs: SQL<number>): SQL | undefined {
  return and(isNull(reservations.ending), gt(reservations.expiresAtMs, nowMs));
}

type Holder = { agentId: number; nowMs: number };

function selectHeld(p: Params<Holder>, rest: SQL): SQL<ReservationRow> {
  return selectRaw(
    getTableColumns(reservations),
    sql`from ${indexedBy(reservations, "reservations_by_holder")}
      where ${and(eq(reservations.agentId, p.agentId), isLive(p.nowMs))} ${rest}`,
  );
}

const byId = selectBy(reservations, "id");
const heldBy = statement((p: Params<Holder>) => selectHeld(p, sql`order by ${reservations.id}`));
const heldAs = statement((p: Params<Holder & { patternKey: string }>) =>
  selectHeld(p, sql`and ${eq(reservations.patternKey, p.patternKey)}`),
);
const insert = statement((p: Params<NewRow<typeof reservations>>) =>
  db.insert(reservations).values(everyColumnOf(reservations, p)).returning({ id: reservations.id }),
);
const saveTerms = updateBy(reservations, ["id"], ["expiresAtMs", "reason"]);
const saveEnding = updateBy(reservations, ["id"], ["ending", "endedAtMs"]);
const addToCount = statement((p: Params<{ agentId: number; change: number }>) =>
  db
    .update(agents)
    .set({ reservations: sql`${agents.reservations} + ${p.change}` })
    .where(eq(agents.id, p.agentId))
    .returning({ reservations: agents.reservations }),
);

export function findReservation(tx: Tx, id: number): ReservationRow | undefined {
  return byId.get(tx, { id });
}

export function isOver(tx: Tx, reservation: ReservationRow): boolean {
  return reservation.ending !== null || reservation.expiresAtMs <= tx.nowMs;
}

export function allHeldBy(tx: Tx, agent: Named): ReservationRow[] {
  let bytes = 0;
  return Array.from(heldBy.stream(tx, { agentId: agent.id, nowMs: tx.nowMs }), (held) => {
    bytes += Buffer.byteLength(held.pattern + held.reason);
    enforceLimit("held_bytes", bytes, `All that ${agent.name} holds`);
    return held;
  });
}

/** What the agent holds under exactly this pattern: at most one in each mode, and no tied one. */
export function heldUnder(tx: Tx, agent: Named, pattern: Pattern): ReservationRow[] {
  const held = heldAs.all(tx, { agentId: agent.id, patternKey: pattern.key, nowMs: tx.nowMs });
  return held.filter(({ tied }) => !tied);
}

/** Shared holders who came later must not cost an agent what it already has. */
export function notYetHeld(tx: Tx, agent: Named, patterns: readonly Pattern[]): Pattern[] {
  return patterns.filter(
    (pattern) => !heldUnder(tx, agent, pattern).some((held) => held.exclusive),
  );
}

export interface Terms {
  exclusive: boolean;
  expiresAtMs: number;
  reason: string;
  tied?: boolean | undefined;
  /** Only a restore chooses the id. */
  id?: number;
}

/** Rows are never deleted, so ids only rise and can serve as fencing tokens. */
export function addReservation(
  tx: Tx,
  agent: Named,
  pattern: Pattern,
  terms: Terms,
): ReservationRow {
  const { reservations: held } = addToCount.one(tx, { agentId: agent.id, change: 1 });
  enforceLimit("agent_reservations", held, `What ${agent.name} would hold`);
  const row = {
    agentId: agent.id,
    agent: agent.name,
    exclusive: Number(terms.exclusive),
    createdAtMs: tx.nowMs,
    expiresAtMs: terms.expiresAtMs,
    endedAtMs: null,
    ending: null,
    anchored: Number(pattern.head !== ""),
    head: pattern.head,
    tail: pattern.tail,
    pattern: pattern.text,
    patternKey: pattern.key,
    reason: terms.reason,
    tied: Number(terms.tied ?? false),
  };
  const reservation = { ...insert.one(tx, { ...row, id: terms.id ?? null }), ...row };
  scheduleAt(tx, terms.expiresAtMs);
  emit(tx, "reservation.granted", holderView(reservation), { agents: [agent.id] });
  return reservation;
}

/** Never shortens it. An empty reason keeps the old one. */
export function extendReservation(
  tx: Tx,
  held: ReservationRow,
  { expiresAtMs, reason }: Omit<Terms, "exclusive">,
): ReservationRow {
  const extended = {
    ...held,
    expiresAtMs: Math.max(held.expiresAtMs, expiresAtMs),
    reason: reason || held.reason,
  };
  saveTerms.run(tx, extended);
  emit(tx, "reservation.renewed", holderView(extended), { agents: [held.agentId] });
  return extended;
}

export function endReservation(
  tx: Tx,
  held: ReservationRow,
  ending: NonNullable<ReservationRow["ending"]>,
  by?: Named,
): ReservationRow {
  const ended = { ...held, ending, endedAtMs: Math.min(tx.nowMs, held.expiresAtMs) };
  saveEnding.run(tx, ended);
  addToCount.one(tx, { agentId: held.agentId, change: -1 });
  tx.changed.push(`reservation:${held.id}`);
  const data = { ...holderView(held), ...(by && { by: by.name }) };
  emit(tx, `reservation.${ending}`, data, { agents: [held.agentId] });
  return ended;
}

/** Extends what the agent holds in that mode. Otherwise adds one, in place of a shared one. */
export function grant(tx: Tx, agent: Named, pattern: Pattern, terms: Terms): ReservationRow {
  const held = terms.tied ? [] : heldUnder(tx, agent, pattern);
  const same = held.find(({ exclusive }) => exclusive === Number(terms.exclusive));
  if (same) return extendReservation(tx, same, terms);
  if (terms.exclusive) for (const shared of held) endReservation(tx, shared, "upgraded");
  return addReservation(tx, agent, pattern, terms);
}

export function grantedView(reservation: ReservationRow): Granted {
  return {
    id: reservation.id,
    path_pattern: reservation.pattern,
    exclusive: reservation.exclusive === 1,
    reason: reservation.reason,
    expires_ts: toTimestamp(reservation.expiresAtMs),
  };
}

export function holderView(reservation: ReservationRow): Granted & { agent: string } {
  return { ...grantedView(reservation), agent: reservation.agent };
}

export function reservationView(reservation: ReservationRow): Reservation {
  return {
    ...holderView(reservation),
    created_ts: toTimestamp(reservation.createdAtMs),
    released_ts: toTimestampOrNull(reservation.endedAtMs),
  };
}
