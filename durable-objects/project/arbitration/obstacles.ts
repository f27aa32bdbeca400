import { type Pattern, parsePatterns } from "../../../glob/pattern.ts";
import { rootIdOf } from "../agents/presence.ts";
import type { SessionRow } from "../agents/schema.ts";
import type { Tx, WakeKey } from "../core/tx.ts";
import { OverlapSearch } from "../reservations/conflicts.ts";
import { findReservation } from "../reservations/records.ts";
import type { ReservationRow } from "../reservations/schema.ts";
import { AT_WORK_MS, byOwner, editsOf, editView, type FileIn, ownerOf } from "./edits.ts";
import type { EditRow, RefusalRow } from "./schema.ts";

/** What keeps someone from a file. */
export interface Obstacle {
  /** Changes when it may have given way. */
  key: WakeKey;
  holder: string;
  reservationId?: number;
  /** When it gives way by itself, unless that changes its key. */
  dueAtMs?: number;
}

const HOLDERS_PER_FILE = 5;

/** A refusal's paths: the names of one file for an edit, and otherwise patterns. */
export function patternsOf(tx: Tx, paths: readonly string[], literal: boolean): Pattern[] {
  return parsePatterns(paths, { roots: [], literal }, tx.budget);
}

/** A few of the reservations that agents other than `owners` have on these patterns. */
export function reservationsAgainst(
  tx: Tx,
  patterns: readonly Pattern[],
  owners: ReadonlySet<number>,
  { sharedToo = false } = {},
): ReservationRow[] {
  const search = new OverlapSearch(tx);
  const [first] = owners;
  return Iterator.from(patterns)
    .flatMap((pattern) => search.blockers(pattern, first, sharedToo))
    .filter(({ agentId }) => !owners.has(agentId))
    .take(HOLDERS_PER_FILE)
    .flatMap(({ id }) => [findReservation(tx, id)].filter((held) => held !== undefined))
    .toArray();
}

/** The edit of another session that an edit of this file would go over. */
export function editAgainst(tx: Tx, session: SessionRow, file: FileIn): EditRow | undefined {
  return byOwner(tx, session, editsOf(tx, file)).others.find(({ superseded }) => !superseded);
}

export function reservationObstacle({ id, agent }: ReservationRow): Obstacle {
  return { key: `reservation:${id}`, holder: agent, reservationId: id };
}

/** An edit is an obstacle only while its owner is at work on it. */
export function editObstacle(tx: Tx, session: SessionRow, edit: EditRow): Obstacle | undefined {
  const owner = ownerOf(tx, edit, session);
  const { agent, at_work } = editView(tx, edit, session);
  if (!owner || !at_work) return undefined;
  const dueAtMs = edit.editedAtMs + AT_WORK_MS;
  return { key: `session:${rootIdOf(owner)}`, holder: agent, dueAtMs };
}

/** What still stands in the way of a request that was refused. */
export function obstacleTo(
  tx: Tx,
  { checkout, paths }: RefusalRow,
  owners: ReadonlySet<number>,
  session: SessionRow | undefined,
): Obstacle | undefined {
  const names: string[] = JSON.parse(paths);
  const patterns = patternsOf(tx, names, checkout !== null);
  const [held] = reservationsAgainst(tx, patterns, owners, { sharedToo: checkout === null });
  if (held) return reservationObstacle(held);
  if (!session || checkout === null) return undefined;
  const edit = editAgainst(tx, session, { checkout, path: names[0] ?? "" });
  return edit && editObstacle(tx, session, edit);
}
