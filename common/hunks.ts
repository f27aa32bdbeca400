import { some } from "../contract/brief.ts";
import type { Hunk } from "../contract/changes.ts";

/** Git's merge takes two hunks of one base for a conflict if they overlap, or only touch. */
function touch(a: Hunk, b: Hunk): boolean {
  return a.start <= b.start + b.removed && b.start <= a.start + a.removed;
}

/** The hunks of `theirs` that touch one of `mine`. Both lists are in order. */
export function touchedBy(theirs: readonly Hunk[], mine: readonly Hunk[]): Hunk[] {
  let at = 0;
  return theirs.filter((hunk) => {
    let next = mine[at];
    while (next && next.start + next.removed < hunk.start) next = mine[++at];
    return next !== undefined && touch(hunk, next);
  });
}

/** The hunks that are not also among `others`, of the same base. */
export function without(hunks: readonly Hunk[], others: readonly Hunk[]): Hunk[] {
  const keyOf = ({ start, hash }: Hunk): string => `${start} ${hash}`;
  const keys = new Set(others.map(keyOf));
  return hunks.filter((hunk) => !keys.has(keyOf(hunk)));
}

/** Where a line of the base stands once `hunks` are applied. One that they replace goes to an end. */
function moved(line: number, hunks: readonly Hunk[], end: "first" | "last"): number {
  let shift = 0;
  for (const { start, removed, added } of hunks) {
    if (line < start) break;
    if (line < start + removed) return start + shift + (end === "last" ? added - 1 : 0);
    shift += added - removed;
  }
  return line + shift;
}

const RANGES_SHOWN = 5;

/** The lines that `hunks` replace, such as "3-7, 20", in a copy that differs from the base by `copy`. */
export function describeLines(hunks: readonly Hunk[], copy: readonly Hunk[] = []): string {
  const ranges = hunks.map(({ start, removed }) => {
    // An insertion is shown at the line that it follows.
    const from = removed === 0 ? Math.max(start - 1, 0) : start;
    const first = moved(from, copy, "first") + 1;
    const last = moved(from + Math.max(removed - 1, 0), copy, "last") + 1;
    return last > first ? `${first}-${last}` : `${first}`;
  });
  return some([...new Set(ranges)], RANGES_SHOWN);
}
