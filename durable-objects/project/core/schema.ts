import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { EventType } from "../../../contract/events.ts";

// Each feature keeps its tables in a schema.ts of its own. Every index is one more billed row per
// insert, so most are partial. Columns hold plain SQLite values (a flag is 0 or 1), which lets
// `statement` skip drizzle's row mapping.

export const events = sqliteTable(
  "events",
  {
    seq: integer().primaryKey(),
    atMs: integer().notNull(),
    type: text().$type<EventType>().notNull(),
    /** The ids of the agents it concerns, as ",3,7,". */
    audience: text().notNull(),
    /** It would reveal a bcc recipient, so only its audience and admins see it. */
    confidential: integer().notNull(),
    data: text().notNull(),
  },
  (table) => [index("events_of_deaths").on(table.seq).where(sql`type = 'task.died'`)],
);

/** How far each follower of the log has come. */
export const cursors = sqliteTable("cursors", {
  follower: text().primaryKey(),
  seq: integer().notNull(),
  failures: integer().notNull(),
  retryAtMs: integer().notNull(),
});

export const receipts = sqliteTable(
  "receipts",
  {
    key: text().primaryKey(),
    fingerprint: text().notNull(),
    expiresAtMs: integer().notNull(),
    result: text().notNull(),
  },
  (table) => [index("receipts_by_expiry").on(table.expiresAtMs)],
);

/** Has a row while a restore is under way. */
export const restores = sqliteTable("restores", { startedAtMs: integer().primaryKey() });

export type EventRow = typeof events.$inferSelect;
