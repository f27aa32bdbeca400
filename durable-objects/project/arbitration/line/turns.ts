import { sessionsOf } from "../../agents/presence.ts";
import type { SessionRow } from "../../agents/schema.ts";
import type { Notice } from "../../core/notice.ts";
import { leastOf } from "../../core/queries.ts";
import type { Store } from "../../core/store.ts";
import { isHalfSpent, showChange, type TimedJob, type Tx } from "../../core/tx.ts";
import { circleThrough } from "./deadlock.ts";
import { KINDS, type Obstacle, obstaclesTo } from "./obstacles.ts";
import { type Request, requestOf } from "./request.ts";
import { type Waiter, waiters } from "./schema.ts";
import {
  changeWaiter,
  connectedCalls,
  dueWaiters,
  isCall,
  isInLine,
  refusalsIn,
  removeWaiter,
  waiterByTicket,
} from "./waiters.ts";

// How the line moves. A waiting call tries again by itself when its obstacle changes. A session
// can't, so the line looks on its behalf, and tells it when its turn has come.

/** A session has this long to use its turn, before the turn passes on. */
const TURN_MS = 60_000;
/** A call that has lost its connection holds others back this long, or longer after a restart. */
const RECONNECT_MS = 2000;
const RESTART_MS = 10_000;
/** After that it is passed over, but gets its place back if it returns within this time. */
const AWAY_MS = 300_000;

export function obstacleToWatch(tx: Tx, request: Request): Obstacle | undefined {
  const firstTo = (each: Request): Obstacle | undefined =>
    obstaclesTo(tx, each).find(
      // The line refuses no edit, so an edit need not wait behind someone who is waiting for it.
      (found) =>
        found.kind !== "place" || request.wants !== "edit" || !circleThrough(tx, request, [found]),
    );
  if (!request.any) return firstTo(request);
  const found = request.patterns.map((pattern) => firstTo({ ...request, patterns: [pattern] }));
  return found.includes(undefined) ? undefined : found[0];
}

export function blockedBy(obstacle: Pick<Obstacle, "key" | "dueAtMs"> | undefined) {
  const { key: blocker = null, dueAtMs = null } = obstacle ?? {};
  return { state: "blocked", blocker, dueAtMs } as const;
}

function reconsider(tx: Tx, row: Waiter): void {
  if (!sessionsOf(tx).has(row.sessionId ?? "")) return;
  if (isHalfSpent(tx)) {
    // Running out would undo every turn given so far, so `lapsePlaces` goes on from here.
    if (row.state === "blocked") changeWaiter(tx, row, { dueAtMs: tx.nowMs });
    return;
  }
  const request = requestOf(tx, row);
  const obstacle = obstacleToWatch(tx, request);
  if (obstacle) changeWaiter(tx, row, blockedBy(obstacle));
  if (obstacle || row.state !== "blocked") return;
  const stays = Number(isInLine(tx, row));
  const hasTurn = stays && KINDS[row.wants].takesTurns;
  changeWaiter(tx, row, {
    state: hasTurn ? "turn" : "free",
    stays,
    blocker: null,
    dueAtMs: hasTurn ? tx.nowMs + TURN_MS : null,
    freed: row.freed + 1,
  });
  tx.changed.push(`news:${row.sessionId}`);
}

/** A session that has yet to hear of its turn is still told, if the files stay free. */
function endTurn(tx: Tx, row: Waiter, stays = row.stays): void {
  if (row.heard === row.freed) removeWaiter(tx, row);
  else changeWaiter(tx, row, { state: "free", dueAtMs: null, stays });
}

/**
 * After a transaction, looks again at the sessions whose obstacle it touched. If it took any file,
 * those that were free may be blocked again, and any of several names may have come free.
 */
export function moveLine(store: Store, tx: Tx): void {
  const rows = tx.changed.length > 0 && sessionsOf(tx).size > 0 ? refusalsIn(tx) : [];
  if (rows.length === 0) return;
  const changed = new Set<string | null>(tx.changed);
  const took = tx.changed.some((key) => /^(edited|reserved):/.test(key));
  const gave = tx.changed.some((key) => /^(reservation|wait):/.test(key));
  const touched = rows.filter(({ sessionId, state, blocker, any }) => {
    if (sessionId === null) return false;
    return state === "blocked" ? changed.has(blocker) || (any && gave) : took;
  });
  if (touched.length === 0) return;
  store.write((next) => {
    for (const row of touched) reconsider(next, row);
  });
}

function callLeft(tx: Tx, ticket: string, graceMs: number): void {
  const call = waiterByTicket.get(tx, { ticket });
  if (call?.state !== "calling") return;
  if (call.stays || graceMs === RESTART_MS) changeWaiter(tx, call, { dueAtMs: tx.nowMs + graceMs });
  else removeWaiter(tx, call);
}

export function noteHungUp(tx: Tx, ticket: string): void {
  callLeft(tx, ticket, RECONNECT_MS);
}

/** A restart drops sockets without a word. Their calls come back, and keep their order. */
export function noteRestart(store: Store, isConnected: (ticket: string) => boolean): void {
  for (const { ticket } of connectedCalls.all(store)) {
    if (!isConnected(ticket)) store.write((tx) => callLeft(tx, ticket, RESTART_MS));
  }
}

export const lapsePlaces: TimedJob = {
  nextDueAtMs: leastOf(waiters.dueAtMs),
  runDue(tx) {
    for (const row of dueWaiters.all(tx, { nowMs: tx.nowMs })) {
      const dueAtMs = Math.min(row.untilMs, tx.nowMs + AWAY_MS);
      if (row.state === "turn") endTurn(tx, row);
      else if (!isCall(row)) reconsider(tx, row);
      else if (row.state === "away" || !row.stays) removeWaiter(tx, row);
      else changeWaiter(tx, row, { state: "away", dueAtMs });
    }
  },
};

function refusalsOf(tx: Tx, { id }: SessionRow): Waiter[] {
  return refusalsIn(tx).filter(({ sessionId }) => sessionId === id);
}

/** What the session can go on with, until it acknowledges that. */
export function lineNotices(tx: Tx, session: SessionRow): Notice[] {
  return refusalsOf(tx, session)
    .filter(({ state, heard, freed }) => state !== "blocked" && heard < freed)
    .map((row) => ({
      id: `line ${row.id} ${row.freed}`,
      text: KINDS[row.wants].freed(tx, requestOf(tx, row)),
      wakes: row.stays === 1,
    }));
}

export function acknowledgeLineNotices(tx: Tx, session: SessionRow, heard: Set<string>): void {
  for (const row of refusalsOf(tx, session)) {
    if (row.state === "blocked" || !heard.has(`line ${row.id} ${row.freed}`)) continue;
    if (row.state === "turn") changeWaiter(tx, row, { heard: row.freed });
    else removeWaiter(tx, row);
  }
}

/** The session has gone idle, so it won't use a turn that it knows of. */
export function passTurnsOn(tx: Tx, session: SessionRow): void {
  for (const row of refusalsOf(tx, session)) {
    if (row.state === "turn" && row.heard === row.freed) removeWaiter(tx, row);
  }
}

/** Its person has given it other work, so it gets no turn and is told without being woken. */
export function stepOutOfLine(tx: Tx, session: SessionRow): void {
  for (const row of refusalsOf(tx, session)) {
    if (row.state === "turn") endTurn(tx, row, 0);
    else changeWaiter(tx, row, { stays: 0 });
  }
}

export function leaveLine(tx: Tx, session: SessionRow): void {
  for (const row of refusalsOf(tx, session)) removeWaiter(tx, row);
}

/** Its machine may only be asleep. It keeps its places, which are looked at when it is back. */
export function setPlacesAside(tx: Tx, session: SessionRow): void {
  const key = `session:${session.parentId ?? session.id}` as const;
  for (const row of refusalsOf(tx, session)) {
    changeWaiter(tx, row, blockedBy({ key }));
    showChange(tx, "line");
  }
}

/** Drops old refusals that no session is there to hear of. */
export function forgetRefusals(tx: Tx, beforeMs: number): void {
  for (const row of refusalsIn(tx)) {
    if (row.sinceMs < beforeMs && !sessionsOf(tx).has(row.sessionId ?? "")) removeWaiter(tx, row);
  }
}
