import { and, count, eq, gt, inArray, isNull, lt, type SQL, sql } from "drizzle-orm";
import { indexedBy, itemsOf, selectRaw } from "../core/queries.ts";
import { db, type Params, type Statement, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { spend } from "../glob/overlap.ts";
import type { Pattern } from "../glob/pattern.ts";
import type { ReservationRow } from "./schema.ts";
import { reservations } from "./schema.ts";

// Two patterns can overlap only if one's head starts with the other's, and likewise their tails.
// Either end has an index, and a lookup walks the one with fewer entries that fit.

type End = "head" | "tail";

/** What SQLite's work costs, on the scale of pattern comparison. */
const STEPS_PER_SEEK = 40;
const STEPS_PER_ENTRY = 30;
const FIRST_PROBE = 16;

type Lookup = Record<End | `${End}Prefixes`, string> & {
  agentId: number | null;
  leastMode: number;
  nowMs: number;
};

export type Candidate = Pick<ReservationRow, "id" | "agentId" | "pattern">;

interface Route {
  probe: Statement<{ entries: number }, Lookup & { most: number }>;
  walk: Statement<Candidate, Lookup>;
}

/** The live rows whose `end` is a prefix of the request's, or has the request's as a prefix. */
function fitting(
  p: Params<Lookup>,
  end: End,
  anchored: 0 | 1,
  columns: Parameters<typeof selectRaw>[0],
): SQL {
  const stored = reservations[end];
  const where = (fits: SQL | undefined): SQL =>
    selectRaw(
      columns,
      sql`from ${indexedBy(reservations, `reservations_by_${end}`)}
        where ${and(isNull(reservations.ending), eq(reservations.anchored, anchored), fits)}`,
    );
  const shorter = inArray(stored, itemsOf(p[`${end}Prefixes`]));
  const longer = and(gt(stored, p[end]), lt(stored, sql`${p[end]} || char(1114111)`));
  return sql`${where(shorter)} union all ${where(longer)}`;
}

function probe(end: End, anchored: 0 | 1): Route["probe"] {
  return statement((p: Params<Lookup & { most: number }>) =>
    db
      .select({ entries: count() })
      .from(sql`(${fitting(p, end, anchored, { one: sql`1` })} limit ${p.most})`),
  );
}

function walk(end: End, anchored: 0 | 1): Route["walk"] {
  const other = end === "head" ? "tail" : "head";
  const { id, agentId, pattern, exclusive, expiresAtMs, [other]: stored } = reservations;
  const columns = { id, agentId, pattern, exclusive, expiresAtMs, [other]: stored };
  return statement((p: Params<Lookup>) =>
    selectRaw(
      { id, agentId, pattern },
      sql`from (${fitting(p, end, anchored, columns)}) as ${reservations}
        where ${agentId} is not ${p.agentId} and ${exclusive} >= ${p.leastMode}
          and ${expiresAtMs} > ${p.nowMs}
          and substr(${stored}, 1, length(${p[other]})) = substr(${p[other]}, 1, length(${stored}))`,
    ),
  );
}

function route(end: End, anchored: 0 | 1): Route {
  return { probe: probe(end, anchored), walk: walk(end, anchored) };
}

/** Patterns with no head, such as `*.ts`, are kept apart: every head would fit theirs. */
const SHELVES: readonly Route[][] = [[route("head", 1), route("tail", 1)], [route("tail", 0)]];

function prefixesOf(text: string): string[] {
  const prefixes = [""];
  for (const character of text) prefixes.push(prefixes.at(-1) + character);
  return prefixes;
}

/** Counts each route up to a growing cap, so that choosing costs little more than the cheapest. */
function shortest(tx: Tx, routes: readonly Route[], parameters: Lookup): Route | undefined {
  for (let most = FIRST_PROBE; ; most *= 8) {
    for (const route of routes) {
      const { entries } = route.probe.one(tx, { ...parameters, most });
      spend(tx.budget, entries * STEPS_PER_ENTRY);
      if (entries < most) return entries === 0 ? undefined : route;
    }
  }
}

/** Other agents' live reservations that might overlap `pattern` in a mode that matters. */
export function* candidatesFor(
  tx: Tx,
  pattern: Pattern,
  asker: { agentId: number | undefined; exclusive: boolean },
): Generator<Candidate, void> {
  const { head, tail } = pattern;
  const parameters = {
    head,
    tail,
    headPrefixes: JSON.stringify(prefixesOf(head)),
    tailPrefixes: JSON.stringify(prefixesOf(tail)),
    agentId: asker.agentId ?? null,
    leastMode: asker.exclusive ? 0 : 1,
    nowMs: tx.nowMs,
  };
  spend(tx.budget, (head.length + tail.length) * STEPS_PER_SEEK);
  for (const routes of SHELVES) {
    yield* shortest(tx, routes, parameters)?.walk.stream(tx, parameters) ?? [];
  }
}
