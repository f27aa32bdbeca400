import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** Erased messages whose words are still being taken out of the log and the receipts. */
export const erasures = sqliteTable("erasures", {
  id: integer().primaryKey(),
  /** JSON: the ids of the messages. */
  messageIds: text().notNull(),
  /** JSON: for each contact request among them, its sender's key and its reason. */
  requests: text().notNull(),
  /** The events that are left are those after `afterSeq`, up to `lastSeq`. */
  afterSeq: integer().notNull(),
  lastSeq: integer().notNull(),
  afterReceipt: text().notNull(),
});

export type ErasureRow = typeof erasures.$inferSelect;
