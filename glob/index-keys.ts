import { isFileLike, isPlain, prefixOf, type Segment, suffixOf } from "./segment.ts";

/**
 * If two patterns overlap, one's `head` is a prefix of the other's, and the same goes for `tail`.
 * Both describe a path with a slash at its far end, which keeps `src/a` apart from `src/a1`.
 */
export interface IndexKeys {
  /** The folded text that every matching path, followed by `/`, starts with. */
  head: string;
  /** The folded text that `/`, followed by any matching path, ends with, reversed. */
  tail: string;
}

const HEAD_CODE_POINTS = 96;
const TAIL_CODE_POINTS = 32;

export function pathKeys(segments: readonly Segment[]): IndexKeys {
  return { head: toHead(fixedStart(segments)), tail: toTail(fixedEnd(segments)) };
}

/** No path's keys start with a slash, so resources have a part of each index to themselves. */
export function resourceKeys(key: string): IndexKeys {
  return { head: toHead(`/${key}/`), tail: toTail(`/${key}/`) };
}

/** Keys that hold for each of several alternatives. */
export function commonKeys(alternatives: readonly IndexKeys[]): IndexKeys {
  return alternatives.reduce((a, b) => ({
    head: commonPrefix(a.head, b.head),
    tail: commonPrefix(a.tail, b.tail),
  }));
}

function fixedStart(segments: readonly Segment[]): string {
  let start = "";
  for (const segment of segments) {
    start += prefixOf(segment);
    if (!isPlain(segment)) break;
    start += "/";
  }
  return start;
}

function fixedEnd(segments: readonly Segment[]): string {
  if (passesThroughFile(segments)) return "";
  let end = "";
  for (const segment of segments.toReversed()) {
    end = suffixOf(segment) + end;
    if (!isPlain(segment)) break;
    end = `/${end}`;
  }
  return end;
}

// `lodash.merge/index.js` overlaps `lodash.merge`, although the two end differently.
function passesThroughFile(segments: readonly Segment[]): boolean {
  for (const segment of segments.slice(0, -1)) {
    if (!isPlain(segment)) return false;
    if (isFileLike(segment)) return true;
  }
  return false;
}

function toHead(start: string): string {
  if (start.length <= HEAD_CODE_POINTS) return start;
  return [...start.slice(0, 2 * HEAD_CODE_POINTS)].slice(0, HEAD_CODE_POINTS).join("");
}

function toTail(end: string): string {
  const codePoints: number[] = [];
  for (let at = end.length - 1; at >= 0 && codePoints.length < TAIL_CODE_POINTS; at--) {
    if (splitsCodePoint(end, at)) at--;
    codePoints.push(end.codePointAt(at) ?? 0);
  }
  return String.fromCodePoint(...codePoints);
}

function commonPrefix(a: string, b: string): string {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return a.slice(0, splitsCodePoint(a, length) ? length - 1 : length);
}

function splitsCodePoint(text: string, at: number): boolean {
  return (text.charCodeAt(at) & 0xfc00) === 0xdc00;
}
