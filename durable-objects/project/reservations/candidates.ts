import { type SQL, sql } from "drizzle-orm";
import type { Tx } from "../core/tx.ts";
import { type Parameters, param, type Statement, statement } from "../core/untyped.ts";
import { spend } from "../glob/overlap.ts";
import type { Pattern } from "../glob/pattern.ts";
import type { ReservationRow } from "./schema.ts";

// Two patterns can overlap only if one's head starts with the other's, and likewise their tails.
// Either end has an index, and a lookup walks the one with fewer entries that fit.

type End = "head" | "tail";

/** What SQLite's work costs, on the scale of pattern comparison. */
const STEPS_PER_SEEK = 40;
const STEPS_PER_ENTRY = 30;
const FIRST_PROBE = 16;

const COLUMNS = "id, agentId, pattern";

/** The live rows whose `end` is a prefix of the request's, or has the request's as a prefix. */
function fitting(end: End, anchored: 0 | 1, columns: string): SQL {
  const from = sql.raw(`select ${columns} from reservations indexed by reservations_by_${end}
    where ending is null and anchored = ${anchored} and ${end}`);
  return sql`${from} in (select value from json_each(${param(`${end}Prefixes`)}))
    union all ${from} > ${param(end)} and ${sql.raw(end)} < ${param(end)} || char(1114111)`;
}

function probe(end: End, anchored: 0 | 1): Statement<{ entries: number }> {
  return statement(sql<{ entries: number }>`select count(*) as entries
    from (${fitting(end, anchored, "1")} limit ${param("most")})`);
}

export type Candidate = Pick<ReservationRow, "id" | "agentId" | "pattern">;

function walk(end: End, anchored: 0 | 1): Statement<Candidate> {
  const other = end === "head" ? "tail" : "head";
  const [stored, asked] = [sql.raw(other), param(other)];
  return statement(sql<Candidate>`select ${sql.raw(COLUMNS)}
    from (${fitting(end, anchored, `${COLUMNS}, ${other}, exclusive, expiresAtMs`)})
    where agentId is not ${param("agentId")} and exclusive >= ${param("leastMode")}
      and expiresAtMs > ${param("nowMs")}
      and substr(${stored}, 1, length(${asked})) = substr(${asked}, 1, length(${stored}))`);
}

interface Route {
  probe: Statement<{ entries: number }>;
  walk: Statement<Candidate>;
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
function shortest(tx: Tx, routes: readonly Route[], parameters: Parameters): Route | undefined {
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
    agentId: asker.agentId,
    leastMode: asker.exclusive ? 0 : 1,
    nowMs: tx.nowMs,
  };
  spend(tx.budget, (head.length + tail.length) * STEPS_PER_SEEK);
  for (const routes of SHELVES) {
    yield* shortest(tx, routes, parameters)?.walk.stream(tx, parameters) ?? [];
  }
}
