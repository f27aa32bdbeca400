import { MailError } from "../contract/errors.ts";
import { type KeyRange, projectIdOf } from "./database.ts";
import type { Query } from "./query.ts";

/**
 * Ranking every match costs more the more mail there is, and FTS5's own bm25 counts a word's
 * messages before it scores any. So a search ranks a window of the newest matches, and the next
 * window when the reader pages past it. A score depends on its message alone, so a cursor that
 * holds the window and the last score skips nothing, whatever is sent or erased meanwhile.
 */

const MOST_NEEDLES = 12;
/** Only the subject of a longer message is scored, so that a window is never slow to read. */
const LONGEST_SCORED_BYTES = 32_000;
const USUAL_BYTES = 600;
/** The score of a match that is of another workspace, or outside the query's times. */
const EXCLUDED = -1;

export interface Scope extends KeyRange {
  databases: readonly D1Database[];
  /** How many matches are ranked together. A larger page is ranked whole. */
  window: number;
  /** Each match that a search looks at is two rows read. It must be more than the largest page. */
  mostMatches: number;
  /** A cursor's keys count from here, which keeps it short. */
  origin: number;
}

interface Match {
  key: number;
  score: number;
}

interface SizedMatch extends Match {
  bytes: number;
}

export interface Hit extends SizedMatch {
  /** Gives the hits after this one. */
  cursor: string;
}

/** Like BM25, each further use of a word adds less, and a long text needs more of them. */
function scoreOf(needle: string): string {
  const uses = `(bytes - octet_length(replace(text, ${needle}, ''))) / octet_length(${needle})`;
  return `(instr(subject, ${needle}) > 0) + 1 - damping / (damping + max(${uses}, 0.1))`;
}

/** The offset keeps SQLite from merging the two selects, and lower-casing a text for each needle. */
function matchesQuery(needles: number): string {
  const scores = Array.from({ length: needles }, (_, at) => scoreOf(`?${at + 8}`));
  const size = "octet_length(m.body) + octet_length(m.payload)";
  const isScored = `${needles} and ${size} <= ${LONGEST_SCORED_BYTES}`;
  return `select key, iif(counts, cast(10000 * (${scores.join(" + ") || 0}) as integer), ${EXCLUDED}) as score,
      size as bytes
    from (select m.key, m.workspace = ?5 and m.createdAtUs > ?6 and m.createdAtUs < ?7 as counts,
        lower(m.subject) as subject, ${size} as size,
        iif(${isScored}, lower(m.body || m.payload), '') as text,
        iif(${isScored}, ${size}, 0) as bytes,
        0.3 + 0.9 * (${size}) / ${USUAL_BYTES} as damping
      from message_index cross join messages m on m.key = message_index.rowid
      where message_index match ?1
        and message_index.rowid between cast(?2 as integer) and cast(?3 as integer)
      order by message_index.rowid desc limit ?4 offset 0)`;
}

/** The matches with the highest keys in the range, highest first. */
async function newestMatches(
  databases: Scope["databases"],
  query: Query,
  { low, high }: KeyRange,
  limit: number,
): Promise<SizedMatch[]> {
  const needles = query.needles.slice(0, MOST_NEEDLES);
  const afterUs = Math.max(query.afterUs, -Number.MAX_VALUE);
  const beforeUs = Math.min(query.beforeUs, Number.MAX_VALUE);
  const found = await Promise.all(
    databases.map((database) =>
      database
        .prepare(matchesQuery(needles.length))
        .bind(query.match, low, high, limit, query.workspace, afterUs, beforeUs, ...needles)
        .raw<[key: number, score: number, bytes: number]>(),
    ),
  );
  const matches = found.flat().map(([key, score, bytes]) => ({ key, score, bytes }));
  return matches.sort((a, b) => b.key - a.key).slice(0, limit);
}

function bestFirst(a: Match, b: Match): number {
  return projectIdOf(a.key) - projectIdOf(b.key) || b.score - a.score || b.key - a.key;
}

/**
 * The next `wanted` hits after the cursor, best first within each window. If there are fewer, `rest`
 * is the cursor at which it stopped looking, or undefined at the end.
 *
 * A cursor is `high`, or inside a window `high-low-key-score`.
 */
export async function rankedHits(
  scope: Scope,
  query: Query,
  wanted: number,
  cursor: string | undefined,
): Promise<{ hits: Hit[]; rest?: string }> {
  const { origin } = scope;
  const numbers = cursor?.split("-").map(Number) ?? [];
  const [top = scope.high, bottom, key] = numbers.slice(0, 3).map((offset) => origin + offset);
  let last = key === undefined ? undefined : { key, score: numbers[3] ?? 0 };
  let high = Math.min(top, scope.high);
  let budget = scope.mostMatches;
  const hits: Hit[] = [];
  while (high >= scope.low) {
    if (budget === 0) return { hits, rest: String(high - origin) };
    let low = Math.max(scope.low, (last && bottom) ?? 0);
    const size = last ? budget : Math.min(budget, Math.max(scope.window, wanted - hits.length));
    const matches = await newestMatches(scope.databases, query, { low, high }, size);
    if (matches.length === size) {
      // Only new mail in one of several projects can swell a window that a cursor has fixed.
      if (last) throw staleCursor();
      low = matches.at(-1)?.key ?? low;
    }
    const window = `${(matches[0]?.key ?? high) - origin}-${low - origin}`;
    for (const match of matches.toSorted(bestFirst)) {
      if (match.score === EXCLUDED || (last && bestFirst(last, match) >= 0)) continue;
      const { key, score, bytes } = match;
      hits.push({ key, score, bytes, cursor: `${window}-${key - origin}-${score}` });
      if (hits.length === wanted) return { hits };
    }
    budget -= matches.length;
    high = Math.min(high, low - 1);
    last = undefined;
  }
  return { hits };
}

function staleCursor(): MailError {
  return new MailError(
    "INVALID_ARGUMENT",
    "Too much matching mail has arrived since that cursor was given. Search again without it.",
  );
}
