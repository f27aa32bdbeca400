import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** Each session's uncommitted edits. A row outlives its session, until the file is clean. */
export const edits = sqliteTable(
  "edits",
  {
    checkout: text().notNull(),
    path: text().notNull(),
    sessionId: text().notNull(),
    agentId: integer().notNull(),
    editedAtMs: integer().notNull(),
    stamp: text().notNull(),
    /** JSON: the ids of the sessions that were refused this file, and so know of the edit. */
    warned: text().notNull(),
    /** 1 once another session has edited the file over this edit. */
    superseded: integer().notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.checkout, table.path, table.sessionId] }),
    index("edits_by_session").on(table.sessionId),
  ],
);

export type EditRow = typeof edits.$inferSelect;
