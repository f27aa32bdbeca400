import { takePage } from "../../../common/page.ts";
import { MailError } from "../../../contract/errors.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/reservations.ts";
import type { Conflict } from "../../../contract/reservations.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { type Named, reservationCountOf } from "../agents/records.ts";
import type { Tx, WakeKey } from "../core/tx.ts";
import type { Pattern } from "../glob/pattern.ts";
import { OverlapSearch } from "./conflicts.ts";
import { lineOf, type Waiter } from "./line.ts";

export interface Request {
  agent: Named | undefined;
  patterns: readonly Pattern[];
  exclusive: boolean;
  /** If it has a place in line, only those before it count. */
  ticket?: string | undefined;
}

const WAITERS_PER_PATH = 20;

/** Who stands in whose way: holders, and for an exclusive request those in line before it. */
export class Blocking {
  readonly #tx: Tx;
  readonly #search: OverlapSearch;
  readonly line: readonly Waiter[];

  constructor(tx: Tx) {
    this.#tx = tx;
    this.#search = new OverlapSearch(tx);
    this.line = lineOf(tx);
  }

  /** All of the conflicts must clear, so watching any one of them, `wakeKey`, is enough. */
  against(request: Request): { conflicts: Conflict[]; wakeKey: WakeKey | undefined } {
    const { agent, patterns, exclusive } = request;
    const conflicts = this.#search.conflicts(patterns, agent?.id, exclusive);
    const held = conflicts[0]?.holders[0];
    // Nearest first: each waiter watches the one before it, and a release wakes only the head.
    const ahead = exclusive ? this.#ahead(request).toReversed() : [];
    let nearest: Waiter | undefined;
    for (const pattern of ahead.length > 0 ? patterns : []) {
      const rivals = Iterator.from(ahead)
        .filter((waiter) => this.#wants(waiter, pattern))
        .take(WAITERS_PER_PATH)
        .toArray();
      if (rivals.length === 0) continue;
      nearest ??= rivals[0];
      const waiters = [...new Set(rivals.reverse().map((waiter) => waiter.agent.name))];
      const conflict = conflicts.find(({ path }) => path === pattern.text);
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
    const waitsOf = Map.groupBy(this.line, ({ agent }) => agent.id);
    // Nobody can be waiting for an agent that holds nothing and has no place in line.
    if (!waitsOf.has(id) && reservationCountOf(this.#tx, id) === 0) return;
    const seen = new Set<number>();
    const open = [{ request: request as Request, path: [name] }];
    for (const { request: next, path } of open) {
      for (const blockerId of this.#blockers(next, seen)) {
        if (blockerId === id) throw deadlock([...path, name]);
        seen.add(blockerId);
        for (const waiter of waitsOf.get(blockerId) ?? []) {
          open.push({ request: this.requestOf(waiter), path: [...path, waiter.agent.name] });
        }
      }
    }
  }

  requestOf({ agent, patterns, ticket }: Waiter): Request {
    const parsed = patterns.map((text) => this.#search.parse(text));
    return { agent, patterns: parsed, exclusive: true, ticket };
  }

  #ahead({ agent, ticket }: Request): Waiter[] {
    const place = this.line.findIndex((waiter) => waiter.ticket === ticket);
    const before = place < 0 ? this.line : this.line.slice(0, place);
    return before.filter((waiter) => waiter.agent.id !== agent?.id);
  }

  #wants(waiter: Waiter, pattern: Pattern): boolean {
    return waiter.patterns.some((text) => this.#search.meets(pattern, text));
  }

  /** The ids of the agents in a request's way, but for those in `seen` at the time. */
  *#blockers(request: Request, seen: ReadonlySet<number>): Generator<number> {
    for (const pattern of request.patterns) {
      for (const { agentId } of this.#search.blockers(pattern, request.agent?.id, true)) {
        if (!seen.has(agentId)) yield agentId;
      }
    }
    for (const waiter of this.#ahead(request)) {
      if (seen.has(waiter.agent.id)) continue;
      if (request.patterns.some((pattern) => this.#wants(waiter, pattern))) yield waiter.agent.id;
    }
  }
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
  const rows = Iterator.from(blocking.line)
    .filter(({ id }) => id > after_id)
    .map((waiter) => {
      const { conflicts } = blocking.against(blocking.requestOf(waiter));
      const blockers = conflicts.flatMap(({ holders, waiters = [] }) => [
        ...holders.map(({ agent }) => agent),
        ...waiters,
      ]);
      return {
        id: waiter.id,
        agent: waiter.agent.name,
        paths: waiter.patterns,
        until_ts: toTimestamp(waiter.untilMs),
        blocked_by: [...new Set(blockers)],
        conflicts,
      };
    });
  return takePage(rows, {
    limit,
    view: (row) => row,
    bytes: (row) => Buffer.byteLength(JSON.stringify(row)),
    next: ({ id }) => ({ after_id: id }),
  });
}
