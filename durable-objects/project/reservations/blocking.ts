import { takePage } from "../../../common/page.ts";
import { MailError } from "../../../contract/errors.ts";
import { limits } from "../../../contract/limits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/reservations.ts";
import type { Conflict } from "../../../contract/reservations.ts";
import { toTimestamp } from "../../../contract/time.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import { type Named, reservationCountOf } from "../agents/records.ts";
import type { Tx, WakeKey } from "../core/tx.ts";
import type { Candidate } from "./candidates.ts";
import { OverlapSearch } from "./conflicts.ts";
import {
  isAnyoneWaiting,
  lineFor,
  type Place,
  type Waiter,
  waitersAfter,
  waitsOf,
} from "./line.ts";
import { allHeldBy, findReservation, heldUnder } from "./records.ts";

export interface Request {
  agent: Named | undefined;
  patterns: readonly Pattern[];
  exclusive: boolean;
  /** If it has a place in line, only those before it count. */
  place?: number | undefined;
}

const WAITERS_PER_PATH = 20;
const END_OF_LINE = Number.MAX_SAFE_INTEGER;
/** Up to this many, an agent's own reservations are the shorter way to rule out a deadlock. */
const FEW_RESERVATIONS = 200;

/** Shared holders who came later must not cost an agent what it already has. */
export function notYetHeld(tx: Tx, agent: Named, patterns: readonly Pattern[]): Pattern[] {
  return patterns.filter(
    (pattern) => !heldUnder(tx, agent, pattern).some((held) => held.exclusive),
  );
}

/** Who stands in whose way: holders, and for an exclusive request those in line before it. */
export class Blocking {
  readonly #tx: Tx;
  readonly #search: OverlapSearch;
  readonly #hasLine: boolean;
  readonly #wanted = new Map<string, string[]>();
  readonly #held = new Map<string, Candidate[]>();

  constructor(tx: Tx) {
    this.#tx = tx;
    this.#search = new OverlapSearch(tx);
    this.#hasLine = isAnyoneWaiting(tx);
  }

  /** All of the conflicts must clear, so watching any one of them, `wakeKey`, is enough. */
  against(request: Request): { conflicts: Conflict[]; wakeKey: WakeKey | undefined } {
    const { agent, patterns, exclusive, place = END_OF_LINE } = request;
    const conflicts = this.#search.conflicts(patterns, agent?.id, exclusive);
    const byPath = new Map(conflicts.map((conflict) => [conflict.path, conflict]));
    const held = conflicts[0]?.holders[0];
    // Each waiter watches the one before it, so a release wakes only the head of the line.
    let nearest: Place | undefined;
    for (const pattern of exclusive ? patterns : []) {
      const rivals = this.#linesBefore(pattern, agent)
        .flatMap((text) =>
          lineFor(this.#tx, text, place)
            .filter(({ agentId }) => agentId !== agent?.id)
            .take(WAITERS_PER_PATH)
            .toArray(),
        )
        .sort((a, b) => a.id - b.id)
        .slice(-WAITERS_PER_PATH);
      if (rivals.length === 0) continue;
      nearest ??= rivals.at(-1);
      const waiters = [...new Set(rivals.map((rival) => rival.agent))];
      const conflict = byPath.get(pattern.text);
      if (conflict) conflict.waiters = waiters;
      else conflicts.push({ path: pattern.text, holders: [], waiters });
    }
    return {
      conflicts,
      wakeKey: nearest ? `wait:${nearest.id}` : held && `reservation:${held.id}`,
    };
  }

  refuseDeadlock(request: Request & { agent: Named }): void {
    const { id, name } = request.agent;
    if (!this.#mayBeWaitedFor(request)) return;
    const seen = new Set<number>();
    const scanned = new Map<string, number>();
    const open = [{ request: request as Request, path: [name] }];
    for (const { request: next, path } of open) {
      // The asker's own places are no obstacle to it, so those lines are read again for others.
      for (const blockerId of this.#blockers(next, next === request ? new Map() : scanned)) {
        if (blockerId === next.agent?.id || seen.has(blockerId)) continue;
        if (blockerId === id) throw deadlock([...path, name]);
        seen.add(blockerId);
        for (const waiter of waitsOf(this.#tx, blockerId)) {
          open.push({ request: this.requestOf(waiter), path: [...path, waiter.agent] });
        }
      }
    }
  }

  requestOf(waiter: Waiter): Request {
    const agent = { id: waiter.agentId, name: waiter.agent };
    const patterns = pathsOf(waiter).map((text) => this.#search.parse(text));
    // It may have been handed some of them since it began to wait.
    const contested = notYetHeld(this.#tx, agent, patterns);
    return { agent, patterns: contested, exclusive: true, place: waiter.id };
  }

  /** A cycle needs someone who waits for what the agent holds, or behind another wait of its own. */
  #mayBeWaitedFor({ agent, place }: Request & { agent: Named }): boolean {
    const tx = this.#tx;
    if (!this.#hasLine) return false;
    if (waitsOf(tx, agent.id).some(({ id }) => id !== place)) return true;
    if (reservationCountOf(tx, agent.id) > FEW_RESERVATIONS) return true;
    return allHeldBy(tx, agent).some(
      ({ pattern }) => this.#wantedNear(this.#search.parse(pattern)).length > 0,
    );
  }

  #wantedNear(pattern: Pattern): string[] {
    const near = this.#wanted.get(pattern.text) ?? [...this.#search.wanted(pattern)];
    this.#wanted.set(pattern.text, near);
    return near;
  }

  #heldNear(pattern: Pattern): Candidate[] {
    const near = this.#held.get(pattern.text) ?? [
      ...this.#search.blockers(pattern, undefined, true),
    ];
    this.#held.set(pattern.text, near);
    return near;
  }

  /**
   * The waited-for patterns whose lines a request for `pattern` must join. Those who wait for
   * files that the agent already holds there can't be served first, so they don't count.
   */
  #linesBefore(pattern: Pattern, agent: Named | undefined): string[] {
    const wanted = this.#hasLine ? this.#wantedNear(pattern) : [];
    if (wanted.length === 0 || !agent || reservationCountOf(this.#tx, agent.id) === 0)
      return wanted;
    const own = this.#heldNear(pattern)
      .filter(({ id, agentId }) => agentId === agent.id && findReservation(this.#tx, id)?.exclusive)
      .map((held) => this.#search.parse(held.pattern));
    return wanted.filter((text) => !own.some((held) => this.#search.meets(held, text)));
  }

  /** The ids of the agents in a request's way. `scanned` has how far each line has been read. */
  *#blockers(request: Request, scanned: Map<string, number>): Generator<number> {
    const { agent, patterns, place = END_OF_LINE } = request;
    for (const pattern of patterns) {
      for (const { agentId } of this.#heldNear(pattern)) yield agentId;
      for (const text of this.#linesBefore(pattern, agent)) {
        const fromId = scanned.get(text) ?? 0;
        if (fromId >= place) continue;
        scanned.set(text, place);
        for (const { agentId } of lineFor(this.#tx, text, place, fromId)) yield agentId;
      }
    }
  }
}

function pathsOf({ patterns }: Waiter): string[] {
  return JSON.parse(patterns);
}

function deadlock(cycle: string[]): MailError {
  return new MailError(
    "DEADLOCK",
    `Waiting would deadlock: ${cycle.join(" -> ")}, each waiting for the next. Release what you hold, then ask for all your paths in one call.`,
    { cycle },
  );
}

export function listReservationWaits(
  tx: Tx,
  { limit, after_id = 0 }: InputOf<typeof contract.listReservationWaits>,
): ResultOf<typeof contract.listReservationWaits> {
  const blocking = new Blocking(tx);
  const rows = waitersAfter(tx, after_id).map((waiter) => {
    const { conflicts } = blocking.against(blocking.requestOf(waiter));
    const blockers = conflicts.flatMap(({ holders, waiters = [] }) => [
      ...holders.map(({ agent }) => agent),
      ...waiters,
    ]);
    return {
      id: waiter.id,
      agent: waiter.agent,
      paths: pathsOf(waiter),
      until_ts: toTimestamp(waiter.untilMs),
      blocked_by: [...new Set(blockers)],
      conflicts,
    };
  });
  return takePage(rows, {
    limit,
    view: (row) => row,
    // The page ends early rather than run out of its allowance of work.
    bytes: (row) =>
      tx.budget.steps < limits.overlap_steps.max / 2
        ? Number.POSITIVE_INFINITY
        : Buffer.byteLength(JSON.stringify(row)),
    next: ({ id }) => ({ after_id: id }),
  });
}
