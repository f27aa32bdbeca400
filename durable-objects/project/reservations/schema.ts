import { sql } from "drizzle-orm";
import {
  index,
  integer,
  primaryKey,
  sqliteTable,
  text,
  uniqueIndex,
} from "drizzle-orm/sqlite-core";

/** The paths at which the project is checked out. */
export const roots = sqliteTable("roots", {
  path: text().primaryKey(),
  /** 1 if the command has said that it is the top of a checkout. */
  isCheckout: integer().notNull().default(0),
});

const live = sql`ending is null`;

export const reservations = sqliteTable(
  "reservations",
  {
    id: integer().primaryKey(),
    agentId: integer().notNull(),
    agent: text().notNull(),
    exclusive: integer().notNull(),
    createdAtMs: integer().notNull(),
    expiresAtMs: integer().notNull(),
    endedAtMs: integer(),
    ending: text().$type<"released" | "expired" | "upgraded" | "transferred" | "forced">(),
    /** 1 if the pattern starts with plain text, that is, if `head` is not empty. */
    anchored: integer().notNull(),
    head: text().notNull(),
    tail: text().notNull(),
    pattern: text().notNull(),
    patternKey: text().notNull(),
    reason: text().notNull(),
  },
  (table) => [
    index("reservations_by_head").on(table.head).where(sql`ending is null and anchored = 1`),
    index("reservations_by_tail").on(table.anchored, table.tail).where(live),
    index("reservations_by_holder").on(table.agentId, table.patternKey).where(live),
    index("reservations_by_expiry").on(table.expiresAtMs).where(live),
    index("reservations_expired")
      .on(table.agentId, table.patternKey)
      .where(sql`ending = 'expired'`),
  ],
);

/** The line of exclusive requests that wait. A row lives as long as its ticket's socket. */
export const waiters = sqliteTable(
  "waiters",
  {
    id: integer().primaryKey({ autoIncrement: true }),
    ticket: text().notNull(),
    agentId: integer().notNull(),
    agent: text().notNull(),
    untilMs: integer().notNull(),
    /** JSON: the patterns that it asks for. */
    patterns: text().notNull(),
  },
  (table) => [
    uniqueIndex("waiters_by_ticket").on(table.ticket),
    index("waiters_by_agent").on(table.agentId),
  ],
);

/** Each pattern that anyone waits for, once, indexed like reservations. */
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

/** The line for each pattern, in order of arrival. */
export const places = sqliteTable(
  "places",
  { pattern: text().notNull(), waiterId: integer().notNull() },
  (table) => [primaryKey({ columns: [table.pattern, table.waiterId] })],
);

export type ReservationRow = typeof reservations.$inferSelect;
