import { integer, sqliteTable } from "drizzle-orm/sqlite-core";

/** For each automatic reply, how many its chain of replies has had. */
export const automaticReplies = sqliteTable("automatic_replies", {
  messageId: integer().primaryKey(),
  count: integer().notNull(),
});
