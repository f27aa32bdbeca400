import { fieldTerm } from "./terms.ts";

/**
 * A workspace search can't turn a time into a range of keys, as a project can. So each message has
 * a term for every period that it lies in, from 16 seconds to 8 years long, each 16 times the last.
 * Any span of time is then covered by a short list of periods.
 */
const SHORTEST_US = 16_000_000;
const BASE = 16;
const LEVELS = 7;
const END = BASE ** LEVELS;

/** Both ends are excluded, and either may be infinite. */
export interface TimeSpan {
  afterUs: number;
  beforeUs: number;
}

function slotOf(micros: number): number {
  return Math.min(Math.max(Math.floor(micros / SHORTEST_US), 0), END - 1);
}

function periodTerm(slot: number, level: number): string {
  const digits = slot.toString(BASE).padStart(LEVELS, "0");
  return fieldTerm("time", digits.slice(0, LEVELS - level));
}

export function periodsAt(micros: number): string[] {
  return Array.from({ length: LEVELS }, (_, level) => periodTerm(slotOf(micros), level));
}

/** The fewest periods that cover the span. They may pass each of its ends by 16 seconds. */
export function periodsCovering({ afterUs, beforeUs }: TimeSpan): string[] {
  const end = slotOf(Math.max(afterUs, beforeUs)) + 1;
  const terms: string[] = [];
  for (let slot = slotOf(afterUs); slot < end; ) {
    let level = LEVELS - 1;
    while (slot % BASE ** level !== 0 || slot + BASE ** level > end) level -= 1;
    terms.push(periodTerm(slot, level));
    slot += BASE ** level;
  }
  return terms;
}
