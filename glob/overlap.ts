import type { Alternative } from "./alternative.ts";
import { type Budget, spend } from "./budget.ts";
import { namesOverlap } from "./name-overlap.ts";
import type { Pattern } from "./pattern.ts";
import { GLOBSTAR, type Segment } from "./segment.ts";

export { type Budget, spend };

/** Whether some path matches both patterns. The work is charged to `budget`. */
export function overlaps(a: Pattern, b: Pattern, budget: Budget): boolean {
  if (a.alternatives.length === 0 || b.alternatives.length === 0) {
    spend(budget, 2);
    return a.key === b.key;
  }
  for (const left of a.alternatives) {
    for (const right of b.alternatives) {
      if (alternativesOverlap(left, right, budget)) return true;
    }
  }
  return false;
}

function alternativesOverlap(a: Alternative, b: Alternative, budget: Budget): boolean {
  if (!keysAgree(a.head, b.head, budget) || !keysAgree(a.tail, b.tail, budget)) return false;
  return (
    isFolderOf(a, b, budget) ||
    isFolderOf(b, a, budget) ||
    segmentsOverlap(a.segments, b.segments, budget)
  );
}

function keysAgree(a: string, b: string, budget: Budget): boolean {
  spend(budget, 2 + (Math.min(a.length, b.length) >> 2));
  return a.length < b.length ? b.startsWith(a) : a.startsWith(b);
}

// Whoever spells out a path through `lodash.merge` has shown that it is a folder after all.
function isFolderOf(folder: Alternative, inner: Alternative, budget: Budget): boolean {
  if (!folder.mayBeFolder || inner.segments.length <= folder.segments.length) return false;
  spend(budget, 2 * folder.segments.length);
  return folder.segments.every((name, at) => name === inner.segments[at]);
}

/**
 * Fills a table, a row at a time, of whether the first `i` segments of `a` and the first `j` of `b`
 * can match the same names. A `**` at `i` or `j` may have taken some of those names already.
 */
function segmentsOverlap(a: readonly Segment[], b: readonly Segment[], budget: Budget): boolean {
  const row: boolean[] = [];
  for (let i = 0; i <= a.length; i++) {
    spend(budget, 2 + b.length);
    const lastOfA = i > 0 ? a[i - 1] : undefined;
    let diagonal = false;
    let left = false;
    let anyReached = false;
    for (let j = 0; j <= b.length; j++) {
      const lastOfB = j > 0 ? b[j - 1] : undefined;
      const above = row[j] === true;
      const reached: boolean =
        (i === 0 && j === 0) ||
        (above && (lastOfA === GLOBSTAR || b[j] === GLOBSTAR)) ||
        (left && (lastOfB === GLOBSTAR || a[i] === GLOBSTAR)) ||
        (diagonal && shareName(lastOfA, lastOfB, budget));
      row[j] = reached;
      diagonal = above;
      left = reached;
      anyReached ||= reached;
    }
    if (!anyReached) return false;
  }
  return row[b.length] === true;
}

function shareName(a: Segment | undefined, b: Segment | undefined, budget: Budget): boolean {
  if (a === undefined || b === undefined || a === GLOBSTAR || b === GLOBSTAR) return false;
  return namesOverlap(a, b, budget);
}
