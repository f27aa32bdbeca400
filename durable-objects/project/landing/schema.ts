import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** Each landing queue's last report. It is passing state, which no event records. */
export const landings = sqliteTable("landings", {
  queue: text().primaryKey(),
  /** JSON: `target`, `waiting`, `checking` and `last`. */
  status: text().notNull(),
  /** JSON: the ids of the results that were mailed last. */
  mailed: text().notNull(),
  reportedAtMs: integer().notNull(),
  /** When its runner will count as silent. Null if it has no requests, or is silent already. */
  dueAtMs: integer(),
});

export type LandingRow = typeof landings.$inferSelect;
