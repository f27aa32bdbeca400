import { some, term } from "../../../../contract/brief.ts";
import type { ObstacleKind, Wants } from "../../../../contract/line.ts";
import type { Pattern } from "../../../../glob/pattern.ts";
import { agentOf, ownerIdsOf } from "../../agents/families.ts";
import { rootIdOf } from "../../agents/presence.ts";
import { agentById, type Named, reservationCountOf } from "../../agents/records.ts";
import type { SessionRow } from "../../agents/schema.ts";
import type { Tx, WakeKey } from "../../core/tx.ts";
import type { Candidate } from "../../reservations/candidates.ts";
import { OverlapSearch } from "../../reservations/conflicts.ts";
import { notYetHeld } from "../../reservations/records.ts";
import {
  AT_WORK_MS,
  byOwner,
  covering,
  editAgainst,
  editsIn,
  editView,
  ownerOf,
} from "../edits.ts";
import type { EditRow } from "../schema.ts";
import { waitsForChange } from "./changes.ts";
import { type Request, waitsForAny } from "./request.ts";
import {
  callsFor,
  isAnyCallWaiting,
  refusalsIn,
  type WaiterHead,
  wantedCandidates,
} from "./waiters.ts";

/** One thing in a request's way. */
export interface Obstacle {
  kind: ObstacleKind;
  /** Changes when it may have given way. */
  key: WakeKey;
  /** Who must act for it to give way, and the session if only that one can. */
  agentId: number;
  sessionId?: string | undefined;
  /** The pattern, path or branch. */
  about: string;
  reservationId?: number;
  /** A running program holds it, and gives it up whatever its agent is waiting for. */
  tied?: boolean;
  placeId?: number;
  /** When a session should look again, because it gives way then with no change to its key. */
  dueAtMs?: number;
}

interface Kind {
  /** What is in the way, apart from others in line. It is read lazily. */
  obstacles(tx: Tx, request: Request): Iterable<Obstacle>;
  /** What its session is told once nothing is. */
  freed(tx: Tx, request: Request): string;
  /** Only one can have the files at a time, so they go to one waiter after another. */
  takesTurns: boolean;
}

const CALLS_PER_PATH = 20;

/** To wait for something new, add it to `Wants` and describe it here. */
export const KINDS: Record<Wants, Kind> = {
  reservation: {
    *obstacles(tx, { agent, session, patterns, tied, any }) {
      const search = new OverlapSearch(tx, { ownTiedToo: tied || any });
      for (const pattern of patterns) {
        yield* search.blockers(pattern, agent.id, true).map(reservationObstacle);
      }
      for (const { obstacle } of editsAgainstReservation(tx, session, patterns)) yield obstacle;
    },
    freed: (_, { paths, any }) =>
      `You can reserve ${any ? "one of " : ""}${some(paths.map(term))} now.`,
    takesTurns: true,
  },
  edit: {
    *obstacles(tx, { session, patterns, checkout = "", paths: [path = ""] }) {
      if (!session) return;
      yield* reservationsAgainstEdit(tx, session, patterns).map(reservationObstacle);
      const edit = editAgainst(tx, session, { checkout, path });
      const obstacle = edit && editObstacle(tx, session, edit);
      if (obstacle) yield obstacle;
    },
    freed(tx, { session, checkout = "", paths: [path = ""] }) {
      const edit = session && editAgainst(tx, session, { checkout, path });
      const left =
        edit && `, though ${agentById(tx, edit.agentId).name} has uncommitted changes in it`;
      return `${term(path)} is free now${left ?? ""}. Read it again before you edit it.`;
    },
    takesTurns: true,
  },
  change: waitsForChange,
};

/** The exclusive reservations on a file that are not the session's own. */
export function reservationsAgainstEdit(
  tx: Tx,
  session: SessionRow,
  patterns: readonly Pattern[],
): IteratorObject<Candidate> {
  const [owners, search] = [ownerIdsOf(tx, session), new OverlapSearch(tx)];
  return Iterator.from(patterns)
    .flatMap((pattern) => search.blockers(pattern, agentOf(tx, session).id, false))
    .filter(({ agentId }) => !owners.has(agentId));
}

/** Whoever reserves a file that another session is editing in the same checkout waits for that edit. */
export function editsAgainstReservation(
  tx: Tx,
  session: SessionRow | undefined,
  patterns: readonly Pattern[],
): { pattern: Pattern; obstacle: Obstacle }[] {
  if (!session) return [];
  const { others } = byOwner(tx, session, editsIn(tx, session.checkout));
  return others.flatMap((edit) => {
    const obstacle = edit.superseded ? undefined : editObstacle(tx, session, edit);
    const pattern = obstacle && covering(tx, patterns, edit)[0];
    return pattern ? { pattern, obstacle } : [];
  });
}

function reservationObstacle({ id, agentId, pattern: about, tied }: Candidate): Obstacle {
  const key = `reservation:${id}` as const;
  return { kind: "reservation", key, agentId, about, reservationId: id, tied: tied === 1 };
}

/** An edit is an obstacle only while its owner is at work on it. */
export function editObstacle(tx: Tx, session: SessionRow, edit: EditRow): Obstacle | undefined {
  const owner = ownerOf(tx, edit, session);
  if (!owner || !editView(tx, edit, session).at_work) return undefined;
  return {
    kind: "edit",
    key: `session:${rootIdOf(owner)}`,
    agentId: agentOf(tx, owner).id,
    sessionId: owner.id,
    about: edit.path,
    dueAtMs: edit.editedAtMs + AT_WORK_MS,
  };
}

/** The patterns that calls wait for, and that overlap this one. */
export function wantedNear(tx: Tx, search: OverlapSearch, pattern: Pattern): string[] {
  return search
    .overlapping(pattern, wantedCandidates(tx, pattern))
    .map((wanted) => wanted.pattern)
    .toArray();
}

/** Those who wait for files that the agent already holds can't be served first, so they don't count. */
function linesToJoin(tx: Tx, pattern: Pattern, agent: Named | undefined): string[] {
  const search = new OverlapSearch(tx);
  const wanted = wantedNear(tx, search, pattern);
  if (wanted.length === 0 || !agent || reservationCountOf(tx, agent.id) === 0) return wanted;
  const own = search
    .blockers(pattern, undefined, false)
    .filter(({ agentId, tied }) => agentId === agent.id && !tied)
    .map((held) => search.parse(held.pattern))
    .toArray();
  return wanted.filter((text) => !own.some((held) => search.meets(held, text)));
}

/** The nearest calls ahead of a request for each pattern, and the sessions whose turn it is. */
export function* placesAhead(
  tx: Tx,
  request: Pick<Request, "patterns" | "session" | "tied" | "placeId"> & Partial<Request>,
): Generator<Obstacle> {
  const { agent, session, patterns, tied, placeId = Number.MAX_SAFE_INTEGER } = request;
  const isRival = (other: WaiterHead): boolean => tied || other.agentId !== agent?.id;
  const turns = refusalsIn(tx).filter(
    (row) => row.state === "turn" && (session ? row.sessionId !== session.id : isRival(row)),
  );
  const hasCalls = isAnyCallWaiting(tx);
  for (const pattern of hasCalls || turns.length > 0 ? patterns : []) {
    const calls = (hasCalls ? linesToJoin(tx, pattern, agent) : []).flatMap((text) =>
      callsFor(tx, text, placeId).filter(isRival).take(CALLS_PER_PATH).toArray(),
    );
    const nearest = calls.sort((a, b) => b.id - a.id).slice(0, CALLS_PER_PATH);
    const ahead = [...nearest, ...turns.filter((row) => waitsForAny(tx, row, [pattern]))];
    for (const { id, agentId } of ahead) {
      yield { kind: "place", key: `wait:${id}`, agentId, about: pattern.text, placeId: id };
    }
  }
}

/**
 * Everything in a request's way. All of it must clear, so watching the first is enough. That is
 * the nearest waiter, so a release wakes only the head of the line.
 */
export function* obstaclesTo(tx: Tx, asked: Request): Generator<Obstacle> {
  const { wants, agent, patterns, tied, any } = asked;
  // It may have been handed some of the files since it began to wait.
  const mayHold = wants === "reservation" && !tied && !any;
  const request = mayHold ? { ...asked, patterns: notYetHeld(tx, agent, patterns) } : asked;
  if (KINDS[wants].takesTurns) yield* placesAhead(tx, request);
  yield* KINDS[wants].obstacles(tx, request);
}
