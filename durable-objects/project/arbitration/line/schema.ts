import { sql } from "drizzle-orm";
import {
  index,
  integer,
  primaryKey,
  sqliteTable,
  text,
  uniqueIndex,
} from "drizzle-orm/sqlite-core";
import type { Wants } from "../../../../contract/line.ts";

/**
 * A call that waits is `calling`, or `away` once it has lost its connection and is passed over.
 * A request that was refused is `blocked`. When nothing is in its way any more, it has its `turn`,
 * or is merely `free`. Only `calling` and `turn` hold anyone else back.
 */
type State = "calling" | "away" | "blocked" | "turn" | "free";

/** The line: calls that wait, and requests that were refused. The ids give its order. */
export const waiters = sqliteTable(
  "waiters",
  {
    id: integer().primaryKey({ autoIncrement: true }),
    /** The same request has the same ticket, and so finds its place again. */
    ticket: text().notNull(),
    agentId: integer().notNull(),
    agent: text().notNull(),
    sessionId: text(),
    wants: text().$type<Wants>().notNull().default("reservation"),
    /** JSON: the patterns to reserve, or else the names of one file. */
    patterns: text().notNull(),
    checkout: text(),
    /** Whatever else its kind needs to find its obstacles. */
    detail: text(),
    /** 1 if any one of the patterns will do. */
    any: integer().notNull().default(0),
    /** 1 if it asks for a tied reservation. */
    tied: integer().notNull().default(0),
    sinceMs: integer().notNull().default(0),
    untilMs: integer().notNull(),
    state: text().$type<State>().notNull().default("calling"),
    /** 1 if it keeps its place while it has no call open. For a session, that means being woken. */
    stays: integer().notNull().default(0),
    /** While a session is blocked, the wake key of one thing in its way. */
    blocker: text(),
    /** When its obstacle, its turn or its time to reconnect runs out. */
    dueAtMs: integer(),
    /** How often it has come free, and the last of those times that its session has acknowledged. */
    freed: integer().notNull().default(0),
    heard: integer().notNull().default(0),
    /** JSON: the ids of the reservations whose holders know of it. */
    told: text().notNull().default("[]"),
  },
  (table) => [
    uniqueIndex("waiters_by_ticket").on(table.ticket),
    index("waiters_by_agent").on(table.agentId),
  ],
);

/** Each pattern that any call waits for, once, indexed like reservations. */
export const wantedPatterns = sqliteTable(
  "wanted_patterns",
  {
    pattern: text().primaryKey(),
    anchored: integer().notNull(),
    head: text().notNull(),
    tail: text().notNull(),
  },
  (table) => [
    index("wanted_patterns_by_head").on(table.head).where(sql`anchored = 1`),
    index("wanted_patterns_by_tail").on(table.anchored, table.tail),
  ],
);

/** The calls that wait for each pattern, in order of arrival. */
export const places = sqliteTable(
  "places",
  { pattern: text().notNull(), waiterId: integer().notNull() },
  (table) => [primaryKey({ columns: [table.pattern, table.waiterId] })],
);

export type Waiter = typeof waiters.$inferSelect;
