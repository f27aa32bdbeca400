import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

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
    /** 1 if one running program holds it, and not the agent as a whole. */
    tied: integer().notNull().default(0),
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

export type ReservationRow = typeof reservations.$inferSelect;
