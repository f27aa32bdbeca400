import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Importance } from "../contract/mail.ts";

// The FTS5 table `message_index`, and the triggers that add `projects.bytes` up into `workspaces`,
// are written by hand in the migrations, because drizzle can describe neither.

/** Every message that was sent. It has no index but its key, since each would be a billed row. */
export const messages = sqliteTable("messages", {
  /** From `keyOf`. It is also the message's rowid in `message_index`. */
  key: integer().primaryKey(),
  workspace: text().notNull(),
  project: text().notNull(),
  id: integer().notNull(),
  createdAtUs: integer().notNull(),
  threadId: text(),
  topic: text(),
  messageType: text(),
  sender: text().notNull(),
  importance: text().$type<Importance>().notNull(),
  ackRequired: integer().notNull(),
  /** About what it takes in the database, its index entries included. */
  bytes: integer().notNull(),
  subject: text().notNull(),
  /** JSON: the names under `to` and `cc`. A bcc never reaches this database. */
  recipients: text().notNull(),
  /** JSON: the names of its files. */
  attachments: text().notNull(),
  /** The words of its error and its payload. */
  payload: text().notNull(),
  body: text().notNull(),
});

export const projects = sqliteTable(
  "projects",
  {
    id: integer().primaryKey(),
    workspace: text().notNull(),
    /** The bytes of its messages, up to the one with `countedKey`. */
    bytes: integer().notNull(),
    countedKey: integer().notNull(),
    /** Says which of its messages are missing here, if any are. */
    warning: text(),
  },
  (table) => [index("projects_with_warning").on(table.workspace).where(sql`warning is not null`)],
);

export const workspaces = sqliteTable("workspaces", {
  name: text().primaryKey(),
  bytes: integer().notNull(),
});

export type HistoryRow = typeof messages.$inferSelect;
