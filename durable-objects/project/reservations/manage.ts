import { and, eq, gt, inArray, type SQL, sql } from "drizzle-orm";
import { boundOf, takePage } from "../../../common/page.ts";
import { hasRole } from "../../../contract/access.ts";
import { oneLineJson } from "../../../contract/brief.ts";
import { MailError } from "../../../contract/errors.ts";
import { WEEK_SECONDS } from "../../../contract/limits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/reservations.ts";
import { activityView, CONFLICT, isIdle } from "../../../contract/reservations.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { spend } from "../../../glob/overlap.ts";
import {
  actorOf,
  agentById,
  postmaster,
  requireAgent,
  requireRegistered,
} from "../agents/records.ts";
import { refusalBy } from "../consent/links.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { nameInNotice } from "../mail/file-notices.ts";
import { listForNotice, notify } from "../mail/post.ts";
import { OverlapSearch } from "./conflicts.ts";
import {
  endReservation,
  extendReservation,
  findReservation,
  grant,
  grantedView,
  isLive,
  isOver,
  reservationView,
} from "./records.ts";
import { reservations } from "./schema.ts";
import { select } from "./selection.ts";

/** What a reservation's statements cost, on the scale of pattern comparison. */
const STEPS_PER_TRANSFER = 5000;

/** With no `agentId`, everyone's. */
type Listed = Params<{ afterId: number; agentId: number | null; nowMs: number }>;

function isListed(p: Listed): SQL | undefined {
  const { id, agentId } = reservations;
  return and(gt(id, p.afterId), eq(agentId, sql`coalesce(${p.agentId}, ${agentId})`));
}

const everAfter = statement((p: Listed) =>
  db.select().from(reservations).where(isListed(p)).orderBy(reservations.id),
);
// Ended reservations pile up, so the live ones are found by their index and then sorted.
const liveAfter = statement((p: Listed) => {
  const live = selectRaw(
    { id: reservations.id },
    sql`from ${indexedBy(reservations, "reservations_by_expiry")}
      where ${and(isLive(p.nowMs), isListed(p))}`,
  );
  return db
    .select()
    .from(reservations)
    .where(inArray(reservations.id, sql`(${live})`))
    .orderBy(reservations.id);
});

export function listReservations(
  tx: Tx,
  { holder, active_only, limit, after_id = 0 }: InputOf<typeof contract.listReservations>,
): ResultOf<typeof contract.listReservations> {
  const agentId = holder === undefined ? null : requireAgent(tx, holder).id;
  const parameters = { agentId, afterId: after_id, nowMs: tx.nowMs };
  return takePage((active_only ? liveAfter : everAfter).stream(tx, parameters), {
    limit,
    view: reservationView,
    bytes: ({ pattern, reason }) => boundOf(pattern, reason),
    next: ({ id }) => ({ after_id: id }),
  });
}

export function releaseReservations(
  tx: CallTx,
  input: InputOf<typeof contract.releaseReservations>,
): ResultOf<typeof contract.releaseReservations> {
  const { held, skipped } = select(tx, input);
  for (const reservation of held) endReservation(tx, reservation, "released");
  return { released: held.length, released_at: toTimestamp(tx.nowMs), skipped };
}

export function renewReservations(
  tx: CallTx,
  input: InputOf<typeof contract.renewReservations>,
): ResultOf<typeof contract.renewReservations> {
  const { held, skipped } = select(tx, input);
  const latestMs = tx.nowMs + WEEK_SECONDS * 1000;
  const file_reservations = held.map((old) => {
    // A tied one must end soon after its program does, however often that has renewed it.
    const fromMs = old.tied ? tx.nowMs : old.expiresAtMs;
    const expiresAtMs = Math.min(fromMs + input.extend_seconds * 1000, latestMs);
    const renewed = extendReservation(tx, old, { expiresAtMs, reason: old.reason });
    return {
      id: old.id,
      path_pattern: old.pattern,
      old_expires_ts: toTimestamp(old.expiresAtMs),
      new_expires_ts: toTimestamp(renewed.expiresAtMs),
    };
  });
  return { renewed: held.length, file_reservations, skipped };
}

export function transferReservations(
  tx: CallTx,
  input: InputOf<typeof contract.transferReservations>,
): ResultOf<typeof contract.transferReservations> {
  const giver = actorOf(tx);
  const taker = requireRegistered(tx, requireAgent(tx, input.to_agent));
  if (taker.id === giver.id || taker.id === postmaster.id) {
    throw new MailError("INVALID_ARGUMENT", "to_agent must be another registered agent.");
  }
  // A pattern and its reason are the giver's words, so handing them over is contact.
  const refusal = refusalBy(tx, taker, giver.name);
  if (refusal) throw refusal;
  const { held, skipped } = select(tx, input);
  spend(tx.budget, held.length * STEPS_PER_TRANSFER);
  const search = new OverlapSearch(tx, { ignored: new Set(held.map(({ id }) => id)) });
  const moving = held.map((old) => ({ old, pattern: search.parse(old.pattern) }));
  // What the giver keeps may overlap what it hands over, and two agents can't both have that.
  const exclusive = moving.filter(({ old }) => old.exclusive).map(({ pattern }) => pattern);
  const conflicts = search.conflicts(exclusive, taker.id, false);
  if (conflicts.length > 0)
    return { transferred: 0, granted: [], conflicts, code: CONFLICT, skipped };

  const granted = moving.map(({ old, pattern }) => {
    endReservation(tx, old, "transferred", taker);
    const expiresAtMs = input.ttl_seconds ? tx.nowMs + input.ttl_seconds * 1000 : old.expiresAtMs;
    const terms = { exclusive: old.exclusive === 1, reason: old.reason, expiresAtMs };
    return grantedView(grant(tx, taker, pattern, terms));
  });
  if (granted[0]) {
    tx.changed.push(`handed:${taker.id}`, `reserved:${taker.id}`);
    notify(tx, taker, {
      subject: `[file-reservations] ${giver.name} handed you ${nameInNotice(granted[0].path_pattern)}`,
      body: `You now hold:\n\n${listForNotice(held.map(({ pattern }) => pattern))}`,
      importance: "normal",
    });
  }
  return { transferred: granted.length, granted, conflicts, skipped };
}

export function forceReleaseReservation(
  tx: CallTx,
  { file_reservation_id: id, note }: InputOf<typeof contract.forceReleaseReservation>,
): ResultOf<typeof contract.forceReleaseReservation> {
  const actor = actorOf(tx);
  const held = findReservation(tx, id);
  if (!held) {
    throw new MailError(
      "NOT_FOUND",
      `Reservation '${id}' not found. Take its id from check_file_reservations.`,
    );
  }
  if (isOver(tx, held)) {
    const released_at = toTimestamp(held.endedAtMs ?? held.expiresAtMs);
    return { released: 0, released_at, already_released: true };
  }
  const holder = agentById(tx, held.agentId);
  const activity = activityView(holder.activeAtMs, tx.nowMs);
  if (!hasRole(tx.caller, "admin") && !isIdle(holder.activeAtMs, tx.nowMs)) {
    throw new MailError(
      "RESERVATION_ACTIVE",
      `${holder.name} shows recent activity. Ask them to release it, wait until they have been idle for 30 minutes, or ask an admin.`,
      { last_agent_activity_ts: activity.last_agent_activity_ts },
    );
  }
  const ended = endReservation(tx, held, "forced", actor);
  const mayQuote = note && !refusalBy(tx, holder, actor.name);
  const quote = mayQuote ? `\n\nTheir note: ${oneLineJson(note)}` : "";
  notify(tx, holder, {
    subject: `[file-reservations] Released stale lock on ${nameInNotice(held.pattern)}`,
    body: `${actor.name} released your reservation ${id}. Reserve again before you edit:\n\n${listForNotice([held.pattern])}${quote}`,
    importance: "high",
  });
  return {
    released: 1,
    released_at: toTimestamp(tx.nowMs),
    reservation: { ...reservationView(ended), ...activity, notified: true },
  };
}
