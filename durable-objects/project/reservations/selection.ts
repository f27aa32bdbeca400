import { and, eq } from "drizzle-orm";
import type { InputOf } from "../../../contract/operation.ts";
import type { releaseReservations, Skip } from "../../../contract/reservations.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import { actorOf, type Named } from "../agents/records.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { OverlapSearch } from "./conflicts.ts";
import { allHeldBy, findReservation, heldUnder, isOver } from "./records.ts";
import { parseHeldPaths } from "./roots.ts";
import { type ReservationRow, reservations } from "./schema.ts";

export interface Selection {
  held: ReservationRow[];
  skipped: Skip[] | undefined;
}

const everExpired = statement((p: Params<{ agentId: number; key: string }>) =>
  db
    .select({ id: reservations.id })
    .from(reservations)
    .where(
      and(
        eq(reservations.ending, "expired"),
        eq(reservations.agentId, p.agentId),
        eq(reservations.patternKey, p.key),
      ),
    )
    .limit(1),
);

function byIds(tx: Tx, agent: Named, ids: readonly number[], skipped: Skip[]): ReservationRow[] {
  return [...new Set(ids)].flatMap((id) => {
    const found = findReservation(tx, id);
    if (found?.agentId === agent.id && !isOver(tx, found)) return [found];
    skipped.push({ id, reason: found ? whyNot(agent, found) : "not found" });
    return [];
  });
}

function whyNot(agent: Named, { agentId, ending }: ReservationRow): Skip["reason"] {
  if (agentId !== agent.id) return "not yours";
  return ending === null || ending === "expired" ? "expired" : "already released";
}

function byPatterns(tx: Tx, agent: Named, patterns: Pattern[], skipped: Skip[]): ReservationRow[] {
  const search = new OverlapSearch(tx);
  let own: ReservationRow[] | undefined;
  const whyNotHeld = (pattern: Pattern): Omit<Skip, "path"> => {
    own ??= allHeldBy(tx, agent).filter(({ tied }) => !tied);
    const other = own.find((held) => search.meets(pattern, held.pattern));
    if (other) return { reason: "held under another pattern", held_as: other.pattern };
    if (everExpired.get(tx, { agentId: agent.id, key: pattern.key })) return { reason: "expired" };
    const isOthers = search.blockers(pattern, agent.id, true).some(() => true);
    return { reason: isOthers ? "not yours" : "not found" };
  };
  return patterns.flatMap((pattern) => {
    const held = heldUnder(tx, agent, pattern);
    if (held.length === 0) skipped.push({ path: pattern.text, ...whyNotHeld(pattern) });
    return held;
  });
}

/** The actor's live reservations that a call names, and why each other thing it names is not one. */
export function select(
  tx: CallTx,
  { paths, file_reservation_ids: ids }: InputOf<typeof releaseReservations>,
): Selection {
  const agent = actorOf(tx);
  const skipped: Skip[] = [];
  const fromPaths = paths && byPatterns(tx, agent, parseHeldPaths(tx, paths), skipped);
  const fromIds = ids && byIds(tx, agent, ids, skipped);
  let held = fromPaths ?? fromIds ?? allHeldBy(tx, agent).filter(({ tied }) => !tied);
  if (fromPaths && fromIds) {
    const pathIds = new Set(fromPaths.map(({ id }) => id));
    const either = pathIds.symmetricDifference(new Set(fromIds.map(({ id }) => id)));
    held = fromPaths.filter(({ id }) => !either.has(id));
    for (const id of either) skipped.push({ id, reason: "not in both lists" });
  }
  return { held, skipped: skipped.length > 0 ? skipped : undefined };
}
