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

/** Who was refused which files. The ids give the order of the line. */
export const refusals = sqliteTable("refusals", {
  id: integer().primaryKey(),
  /** Null for an agent with no session, whose refusal is only shown to the person. */
  sessionId: text(),
  agentId: integer().notNull(),
  /** For an edit, where the file is. Null for a request to reserve. */
  checkout: text(),
  /** JSON: the file's names, or the patterns that were asked for. */
  paths: text().notNull(),
  refusedAtMs: integer().notNull(),
  /** The wake key of what is in the way. Null once the files are free. */
  blocker: text(),
  /** When the blocker gives way by itself. */
  dueAtMs: integer(),
  /** 1 until its person prompts the session, which then has other work. */
  inLine: integer().notNull(),
  /** 1 if the session is to be woken now that the files are free. */
  wakes: integer().notNull(),
  /** JSON: the ids of the reservations whose holders were told. */
  told: text().notNull(),
});

export type EditRow = typeof edits.$inferSelect;
export type RefusalRow = typeof refusals.$inferSelect;
