import { and, count, eq, getTableName, gt, inArray, isNull, lt, type SQL, sql } from "drizzle-orm";
import type { SelectResultFields } from "drizzle-orm/query-builders/select.types";
import type { SQLiteColumn, SQLiteTable } from "drizzle-orm/sqlite-core";
import { itemsOf } from "../../../common/sql.ts";
import { spend } from "../../../glob/overlap.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { db, type Params, type Statement, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import type { ReservationRow } from "./schema.ts";
import { reservations } from "./schema.ts";

// Two patterns can overlap only if one's head starts with the other's, and likewise their tails.
// Either end has an index, and a lookup walks the one with fewer entries that fit.

type End = "head" | "tail";

/** What SQLite's work costs, on the scale of pattern comparison. */
const STEPS_PER_SEEK = 40;
const STEPS_PER_ENTRY = 30;
const FIRST_PROBE = 16;

type Ends = Record<End | `${End}Prefixes`, string>;
/** For held patterns: all but those of `agentId`. A `leastMode` of 1 leaves out the shared ones. */
type Asker = { agentId: number | null; ownTiedToo: number; leastMode: number; nowMs: number };
type Lookup = Ends & Partial<Asker>;
type Columns = Parameters<typeof selectRaw>[0];

/** A table of patterns, with the indexes `NAME_by_head` and `NAME_by_tail`. */
interface Source<Fields extends Columns> {
  table: SQLiteTable & Record<End | "anchored", SQLiteColumn>;
  /** The condition of its partial indexes. */
  indexed?: SQL;
  /** What a lookup gives, and what else `matters` reads. */
  fields: Fields;
  alsoReads?: Columns;
  matters?(p: Params<Lookup>): SQL;
}

interface Route<Row> {
  probe: Statement<{ entries: number }, Ends & { most: number }>;
  walk: Statement<Row, Lookup>;
}

/** The rows whose `end` is a prefix of the request's, or has the request's as a prefix. */
function fitting(
  { table, indexed }: Pick<Source<Columns>, "table" | "indexed">,
  p: Params<Ends>,
  [end, anchored]: [End, 0 | 1],
  columns: Columns,
): SQL {
  const stored = table[end];
  const where = (fits: SQL | undefined): SQL =>
    selectRaw(
      columns,
      sql`from ${indexedBy(table, `${getTableName(table)}_by_${end}`)}
        where ${and(indexed, eq(table.anchored, anchored), fits)}`,
    );
  const shorter = inArray(stored, itemsOf(p[`${end}Prefixes`]));
  const longer = and(gt(stored, p[end]), lt(stored, sql`${p[end]} || char(1114111)`));
  return sql`${where(shorter)} union all ${where(longer)}`;
}

function route<Fields extends Columns>(
  source: Source<Fields>,
  ...index: [End, 0 | 1]
): Route<SelectResultFields<Fields>> {
  const { table, fields, alsoReads, matters } = source;
  const other = index[0] === "head" ? "tail" : "head";
  const stored = table[other];
  const probe = statement((p: Params<Ends & { most: number }>) =>
    db
      .select({ entries: count() })
      .from(sql`(${fitting(source, p, index, { one: sql`1` })} limit ${p.most})`),
  );
  const walk = statement((p: Params<Lookup>) => {
    const rows = fitting(source, p, index, { ...fields, ...alsoReads, [other]: stored });
    const fits = sql`substr(${stored}, 1, length(${p[other]})) = substr(${p[other]}, 1, length(${stored}))`;
    return selectRaw(fields, sql`from (${rows}) as ${table} where ${and(matters?.(p), fits)}`);
  });
  return { probe, walk };
}

function prefixesOf(text: string): string[] {
  const prefixes = [""];
  for (const character of text) prefixes.push(prefixes.at(-1) + character);
  return prefixes;
}

/** Counts each route up to a growing cap, so that choosing costs little more than the cheapest. */
function shortest<Way extends Pick<Route<unknown>, "probe">>(
  tx: Tx,
  routes: readonly Way[],
  ends: Ends,
): Way | undefined {
  for (let most = FIRST_PROBE; ; most *= 8) {
    for (const route of routes) {
      const { entries } = route.probe.one(tx, { ...ends, most });
      spend(tx.budget, entries * STEPS_PER_ENTRY);
      if (entries < most) return entries === 0 ? undefined : route;
    }
  }
}

/** Makes the function that finds the rows of a table which might overlap a pattern. */
export function lookupIn<Fields extends Columns>(
  source: Source<Fields>,
): (tx: Tx, pattern: Pattern, asker?: Asker) => Generator<SelectResultFields<Fields>, void> {
  // Patterns with no head, such as `*.ts`, are kept apart: every head would fit theirs.
  const shelves = [
    [route(source, "head", 1), route(source, "tail", 1)],
    [route(source, "tail", 0)],
  ];
  return function* (tx, { head, tail }, asker) {
    const ends = {
      head,
      tail,
      headPrefixes: JSON.stringify(prefixesOf(head)),
      tailPrefixes: JSON.stringify(prefixesOf(tail)),
    };
    spend(tx.budget, (head.length + tail.length) * STEPS_PER_SEEK);
    for (const routes of shelves) {
      yield* shortest(tx, routes, ends)?.walk.stream(tx, { ...ends, ...asker }) ?? [];
    }
  };
}

export type Candidate = Pick<ReservationRow, "id" | "agentId" | "pattern" | "tied">;

const { id, agentId, pattern, exclusive, expiresAtMs, tied } = reservations;

export const heldCandidates = lookupIn({
  table: reservations,
  indexed: isNull(reservations.ending),
  fields: { id, agentId, pattern, tied },
  alsoReads: { exclusive, expiresAtMs },
  matters: (p) =>
    sql`(${agentId} is not ${p.agentId} or ${tied} and ${p.ownTiedToo}) and ${exclusive} >= ${p.leastMode} and ${expiresAtMs} > ${p.nowMs}`,
});
