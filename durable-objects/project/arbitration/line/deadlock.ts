import { familyOf, ownerIdsOf } from "../../agents/families.ts";
import { agentById, reservationCountOf } from "../../agents/records.ts";
import type { Tx } from "../../core/tx.ts";
import { OverlapSearch } from "../../reservations/conflicts.ts";
import { allHeldBy } from "../../reservations/records.ts";
import { type Obstacle, obstaclesTo, wantedNear } from "./obstacles.ts";
import { type Request, requestOf } from "./request.ts";
import type { Waiter } from "./schema.ts";
import { isInLine, refusalsIn, waiterById, waitersOfAgent } from "./waiters.ts";

/** Up to this many, an agent's own reservations are the shorter way to rule out a deadlock. */
const FEW_RESERVATIONS = 200;

/** One that would take any of its patterns has other ways on, and is in no circle. */
function isStuck(tx: Tx, waiter: Waiter): boolean {
  const waits = waiter.state === "calling" || waiter.state === "blocked";
  return waits && !waiter.any && isInLine(tx, waiter);
}

/** The waiters that must get their way before the obstacle can go. */
function waitersBehind(tx: Tx, { placeId, sessionId, agentId, tied }: Obstacle): Waiter[] {
  if (placeId !== undefined) return waiterById.all(tx, { id: placeId });
  if (tied) return [];
  const ofAgent = waitersOfAgent.all(tx, { agentId });
  return sessionId ? ofAgent.filter((waiter) => waiter.sessionId === sessionId) : ofAgent;
}

/** Most requests can be in no circle, because nobody waits for anything of theirs. */
function mayBeWaitedFor(tx: Tx, { agent, session, placeId, tied }: Request): boolean {
  if (session || refusalsIn(tx).some((row) => isStuck(tx, row))) return true;
  const own = tied ? [] : waitersOfAgent.stream(tx, { agentId: agent.id });
  if (Iterator.from(own).some((row) => row.id !== placeId && isStuck(tx, row))) return true;
  if (reservationCountOf(tx, agent.id) > FEW_RESERVATIONS) return true;
  const search = new OverlapSearch(tx);
  return allHeldBy(tx, agent).some(
    (held) => !held.tied && wantedNear(tx, search, search.parse(held.pattern)).length > 0,
  );
}

/**
 * If waiting for these obstacles would never end, gives the agents that wait for each other, from
 * the asker round to itself.
 */
export function circleThrough(
  tx: Tx,
  request: Request,
  obstacles: Iterable<Obstacle> = obstaclesTo(tx, request),
): string[] | undefined {
  if (request.any || !mayBeWaitedFor(tx, request)) return undefined;
  const { agent, session, placeId } = request;
  const family = new Set(session ? familyOf(tx, session).map(({ id }) => id) : []);
  const owners = new Set(session && ownerIdsOf(tx, session)).add(agent.id);
  function isOwn(obstacle: Obstacle): boolean {
    if (obstacle.tied || (obstacle.kind === "place" && request.tied)) return false;
    if (obstacle.kind === "place" && obstacle.placeId === placeId) return false;
    return obstacle.sessionId ? family.has(obstacle.sessionId) : owners.has(obstacle.agentId);
  }

  const [seenKeys, seenIds] = [new Set<string>(), new Set([placeId])];
  const open = [{ obstacles, path: [agent.name] }];
  for (const { obstacles: next, path } of open) {
    for (const obstacle of next) {
      if (isOwn(obstacle)) {
        if (path.length > 1) return [...path, agent.name];
        continue;
      }
      const seenAs = String(
        obstacle.placeId ?? [obstacle.agentId, obstacle.sessionId, obstacle.tied],
      );
      if (seenKeys.has(seenAs)) continue;
      seenKeys.add(seenAs);
      for (const waiter of waitersBehind(tx, obstacle)) {
        if (seenIds.has(waiter.id) || !isStuck(tx, waiter)) continue;
        seenIds.add(waiter.id);
        const further = [...path, agentById(tx, obstacle.agentId).name];
        open.push({ obstacles: obstaclesTo(tx, requestOf(tx, waiter)), path: further });
      }
    }
  }
  return undefined;
}

export function deadlockSentence(circle: readonly string[]): string {
  return `Waiting would deadlock: ${circle.join(" -> ")}, each waiting for the next. Release what you hold, then ask for all your paths in one call.`;
}
