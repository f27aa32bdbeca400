import { cached } from "../../../common/cached.ts";
import type { Conflict } from "../../../contract/reservations.ts";
import { overlaps, spend } from "../../../glob/overlap.ts";
import { type Pattern, parseCost, parsePattern } from "../../../glob/pattern.ts";
import { presenceOf } from "../agents/presence.ts";
import { agentById, findAgent } from "../agents/records.ts";
import type { Tx } from "../core/tx.ts";
import { type Candidate, heldCandidates } from "./candidates.ts";
import { findReservation, holderView } from "./records.ts";
import type { ReservationRow } from "./schema.ts";

/** Enough to act on. `**` against a busy project would otherwise list every reservation. */
const HOLDERS_PER_PATH = 20;
const HOLDERS_PER_CALL = 200;
const STEPS_PER_CANDIDATE = 150;
const STEPS_PER_LOOKUP = 3;

export function hasSessionEnded(tx: Tx, agentId: number): boolean {
  return presenceOf(tx, agentById(tx, agentId)) === "offline";
}

/** A reservation that is in someone's way. */
export function conflictingView(tx: Tx, held: ReservationRow): Conflict["holders"][number] {
  const holder = findAgent(tx, held.agent);
  const hasEnded = holder && !held.tied && presenceOf(tx, holder) === "offline";
  return { ...holderView(held), session_ended: hasEnded || undefined };
}

interface Scope {
  /** The ids of reservations to treat as gone. */
  ignored?: ReadonlySet<number>;
  /** The asker's own tied reservations stand against it too. */
  ownTiedToo?: boolean | undefined;
}

/** Finds overlaps for one call, within that call's allowance of work. */
export class OverlapSearch {
  readonly #tx: Tx;
  readonly #scope: Scope;
  readonly #parsed = new Map<string, Pattern>();

  constructor(tx: Tx, scope: Scope = {}) {
    this.#tx = tx;
    this.#scope = scope;
  }

  parse(text: string): Pattern {
    return cached(this.#parsed, text, () => {
      const stored = parsePattern(text);
      spend(this.#tx.budget, parseCost(stored));
      return stored;
    });
  }

  /** Whether `pattern` overlaps a pattern stored as `text`. */
  meets(pattern: Pattern, text: string): boolean {
    spend(this.#tx.budget, STEPS_PER_LOOKUP);
    return overlaps(pattern, this.parse(text), this.#tx.budget);
  }

  /** Others' reservations that stand against a request: for a shared one, exclusives. */
  blockers(
    pattern: Pattern,
    agentId: number | undefined,
    exclusive: boolean,
  ): IteratorObject<Candidate> {
    const { ignored, ownTiedToo = false } = this.#scope;
    const held = heldCandidates(this.#tx, pattern, {
      agentId: agentId ?? null,
      ownTiedToo: Number(ownTiedToo),
      leastMode: exclusive ? 0 : 1,
      nowMs: this.#tx.nowMs,
    });
    return this.overlapping(pattern, held).filter(({ id }) => !ignored?.has(id));
  }

  *overlapping<Row extends { pattern: string }>(
    pattern: Pattern,
    candidates: Iterable<Row>,
  ): Generator<Row> {
    for (const row of candidates) {
      spend(this.#tx.budget, STEPS_PER_CANDIDATE);
      if (this.meets(pattern, row.pattern)) yield row;
    }
  }

  conflicts(
    patterns: readonly Pattern[],
    agentId: number | undefined,
    exclusive: boolean,
  ): Conflict[] {
    const conflicts: Conflict[] = [];
    let room = HOLDERS_PER_CALL;
    for (const pattern of patterns) {
      const most = Math.max(1, Math.min(HOLDERS_PER_PATH, room));
      const ids = this.blockers(pattern, agentId, exclusive)
        .map(({ id }) => id)
        .take(most + 1)
        .toArray();
      if (ids.length === 0) continue;
      const holders = ids
        .slice(0, most)
        .sort((a, b) => a - b)
        .flatMap((id) => findReservation(this.#tx, id) ?? [])
        .map((held) => conflictingView(this.#tx, held));
      conflicts.push({ path: pattern.text, holders, more_holders: ids.length > most || undefined });
      room -= holders.length;
    }
    return conflicts;
  }
}
