import type { Conflict } from "../../../contract/reservations.ts";
import { overlaps, spend } from "../../../glob/overlap.ts";
import { type Pattern, parseCost, parsePattern } from "../../../glob/pattern.ts";
import { presenceOf } from "../agents/presence.ts";
import { agentById, findAgent } from "../agents/records.ts";
import type { Tx } from "../core/tx.ts";
import { type Candidate, heldCandidates, wantedCandidates } from "./candidates.ts";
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
  const hasEnded = holder && presenceOf(tx, holder) === "offline";
  return { ...holderView(held), session_ended: hasEnded || undefined };
}

/** Finds overlaps for one call, within that call's allowance of work. */
export class OverlapSearch {
  readonly #tx: Tx;
  readonly #ignored: ReadonlySet<number> | undefined;
  readonly #parsed = new Map<string, Pattern>();

  /** `ignored` holds the ids of reservations to treat as gone. */
  constructor(tx: Tx, ignored?: ReadonlySet<number>) {
    this.#tx = tx;
    this.#ignored = ignored;
  }

  parse(text: string): Pattern {
    let stored = this.#parsed.get(text);
    if (!stored) {
      stored = parsePattern(text);
      spend(this.#tx.budget, parseCost(stored));
      this.#parsed.set(text, stored);
    }
    return stored;
  }

  /** Whether `pattern` overlaps a pattern stored as `text`. */
  meets(pattern: Pattern, text: string): boolean {
    spend(this.#tx.budget, STEPS_PER_LOOKUP);
    return overlaps(pattern, this.parse(text), this.#tx.budget);
  }

  /** Others' reservations that stand against a request: for a shared one, exclusives. */
  *blockers(
    pattern: Pattern,
    agentId: number | undefined,
    exclusive: boolean,
  ): Generator<Candidate> {
    const asker = { agentId: agentId ?? null, leastMode: exclusive ? 0 : 1, nowMs: this.#tx.nowMs };
    for (const held of heldCandidates(this.#tx, pattern, asker)) {
      spend(this.#tx.budget, STEPS_PER_CANDIDATE);
      if (!this.#ignored?.has(held.id) && this.meets(pattern, held.pattern)) yield held;
    }
  }

  /** The patterns that anyone waits for, and that overlap this one. */
  *wanted(pattern: Pattern): Generator<string> {
    for (const { pattern: text } of wantedCandidates(this.#tx, pattern)) {
      spend(this.#tx.budget, STEPS_PER_CANDIDATE);
      if (this.meets(pattern, text)) yield text;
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
