import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** What other projects have yet to confirm. Ids must never repeat: receivers skip by them. */
export const outbox = sqliteTable(
  "outbox",
  {
    id: integer().primaryKey({ autoIncrement: true }),
    slug: text().notNull(),
    /** JSON: the destination, as the directory knew it. */
    project: text().notNull(),
    projectId: integer().notNull(),
    /** A message is read when it leaves, so that it leaves redacted if it was. */
    messageId: integer(),
    /** JSON: anything that is not a message. */
    note: text(),
  },
  (table) => [index("outbox_by_project").on(table.projectId)],
);

/** The last outbox id taken from each other project. */
export const inbound = sqliteTable("inbound", {
  projectUid: text().primaryKey(),
  lastId: integer().notNull(),
});

export const bounces = sqliteTable(
  "bounces",
  { messageId: integer().notNull(), addressKey: text().notNull(), error: text().notNull() },
  (table) => [primaryKey({ columns: [table.messageId, table.addressKey] })],
);
