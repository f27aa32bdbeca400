import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { ChangeState } from "../../../contract/changes.ts";

// Reporters and changes are passing state. No event records them, and a checkout can send them again.

/** A working tree that has reported its changes. */
export const changeReporters = sqliteTable(
  "change_reporters",
  {
    checkout: text().primaryKey(),
    /** The agent that reported last. */
    agent: text(),
    target: text(),
    branch: text(),
    /** JSON: the newest commit of the target that it contains. */
    base: text(),
    digest: text().notNull(),
    reportedAtMs: integer().notNull(),
  },
  (table) => [index("change_reporters_by_agent").on(table.agent)],
);

/** What checkouts have changed. The target's own rows have no checkout, and its name as their source. */
export const changes = sqliteTable(
  "changes",
  {
    /** The folded path, which is what patterns are compared with. */
    pathKey: text().notNull(),
    checkout: text().notNull(),
    source: text().notNull(),
    path: text().notNull(),
    agent: text(),
    state: text().$type<ChangeState>().notNull(),
    /** JSON: the contract's `Contents`. Null while the file has only an edit that is under way. */
    contents: text(),
    changedAtMs: integer().notNull(),
    /** JSON: in the target's own rows, the commit that brought the file's latest version. */
    mergedIn: text(),
    /** JSON: the edit that is under way, with its agent. It counts until `plannedUntilMs`. */
    planned: text(),
    plannedUntilMs: integer().notNull(),
    /** JSON: the changes that its checkout found it to conflict with. */
    clashes: text(),
  },
  (table) => [
    primaryKey({ columns: [table.pathKey, table.checkout, table.source, table.path] }),
    index("changes_by_checkout").on(table.checkout),
    index("changes_in_conflict").on(table.pathKey).where(sql`clashes is not null`),
  ],
);

/** The branches, and patterns of them, whose changes nobody is warned of. */
export const dismissals = sqliteTable("dismissals", {
  /** The branch or pattern. */
  id: text().primaryKey(),
  agent: text(),
  atMs: integer().notNull(),
});

export type DismissalRow = typeof dismissals.$inferSelect;
export type ChangeRow = typeof changes.$inferSelect;
export type ReporterRow = typeof changeReporters.$inferSelect;
