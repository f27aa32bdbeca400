import { takePage } from "../../../../common/page.ts";
import type * as contract from "../../../../contract/line.ts";
import type { InputOf, ResultOf } from "../../../../contract/operation.ts";
import type { Conflict } from "../../../../contract/reservations.ts";
import { toTimestamp } from "../../../../contract/time.ts";
import { agentById } from "../../agents/records.ts";
import { isHalfSpent, type Tx } from "../../core/tx.ts";
import { OverlapSearch } from "../../reservations/conflicts.ts";
import { notYetHeld } from "../../reservations/records.ts";
import { editsAgainstReservation, obstaclesTo, placesAhead } from "./obstacles.ts";
import { requestOf } from "./request.ts";
import type { Waiter } from "./schema.ts";
import { isInLine, refusalsIn, waitersAfter } from "./waiters.ts";

type Listing = ResultOf<typeof contract.listReservationWaits>;

const MOST_OBSTACLES = 100;

/** Who is in the way of a request to reserve: holders, and if it is exclusive, editors and those in line. */
export function conflictsOf(
  tx: Tx,
  request: Parameters<typeof placesAhead>[1],
  exclusive = true,
): Conflict[] {
  const search = new OverlapSearch(tx, { ownTiedToo: request.tied || request.any });
  const conflicts = search.conflicts(request.patterns, request.agent?.id, exclusive);
  const byPath = new Map(conflicts.map((conflict) => [conflict.path, conflict]));
  const ahead = Map.groupBy(exclusive ? placesAhead(tx, request) : [], ({ about }) => about);
  for (const [path, places] of ahead) {
    const names = places.toReversed().map(({ agentId }) => agentById(tx, agentId).name);
    byPath.set(path, { path, holders: [], ...byPath.get(path), waiters: [...new Set(names)] });
  }
  const edited = exclusive ? editsAgainstReservation(tx, request.session, request.patterns) : [];
  for (const [path, edits] of Map.groupBy(edited, ({ pattern }) => pattern.text)) {
    const names = edits.map(({ obstacle }) => agentById(tx, obstacle.agentId).name);
    byPath.set(path, { path, holders: [], ...byPath.get(path), editors: [...new Set(names)] });
  }
  return [...byPath.values()];
}

/** Nothing for a refusal that no longer matters. */
function rowsOf(tx: Tx, waiter: Waiter): Listing["result"] {
  const { id, agent, wants, state } = waiter;
  if (state === "free" || waiter.untilMs <= tx.nowMs) return [];
  const request = requestOf(tx, waiter);
  if (state === "blocked" && waiter.sessionId !== null && !request.session) return [];
  const inLine = isInLine(tx, waiter);
  const obstacles = obstaclesTo(tx, request)
    .take(MOST_OBSTACLES)
    .map(({ kind, agentId, about, reservationId }) => ({
      kind,
      agent: agentById(tx, agentId).name,
      about,
      reservation_id: reservationId,
    }))
    .toArray()
    .sort((a, b) => Number(a.kind === "place") - Number(b.kind === "place"));
  if (!inLine && obstacles.length === 0) return [];
  const reserves = wants === "reservation";
  const patterns = waiter.tied ? request.patterns : notYetHeld(tx, request.agent, request.patterns);
  return [
    {
      id,
      agent,
      wants,
      paths: request.paths.slice(0, reserves ? undefined : 1),
      state: state === "turn" || state === "away" ? state : inLine ? "waiting" : "refused",
      since_ts: toTimestamp(waiter.sinceMs),
      until_ts: toTimestamp(waiter.untilMs),
      blocked_by: [...new Set(obstacles.map((obstacle) => obstacle.agent))],
      obstacles,
      conflicts: reserves ? conflictsOf(tx, { ...request, patterns }) : [],
    },
  ];
}

export function listReservationWaits(
  tx: Tx,
  { limit, after_id = 0, include_refused }: InputOf<typeof contract.listReservationWaits>,
): Listing {
  const rows = waitersAfter
    .stream(tx, { afterId: after_id })
    .filter((waiter) => include_refused || isInLine(tx, waiter))
    .flatMap((waiter) => rowsOf(tx, waiter));
  return takePage(rows, {
    limit,
    view: (row) => row,
    // The page ends early rather than run out of its allowance of work.
    bytes: (row) =>
      isHalfSpent(tx) ? Number.POSITIVE_INFINITY : Buffer.byteLength(JSON.stringify(row)),
    next: ({ id }) => ({ after_id: id }),
  });
}

export function listRefusals(tx: Tx): ResultOf<typeof contract.listRefusals> {
  const rows = refusalsIn(tx).flatMap((waiter) => rowsOf(tx, waiter));
  const result = rows.flatMap(({ agent, paths, since_ts: refused_ts, obstacles: [first] }) =>
    first
      ? { agent, paths, holder: first.agent, reservation_id: first.reservation_id, refused_ts }
      : [],
  );
  return { result };
}
