import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { LinkStatus } from "../../../contract/contacts.ts";

/** Whether `to` takes mail from `from`. Across projects both keep it, and `to`'s copy decides. */
export const links = sqliteTable(
  "links",
  {
    fromKey: text().notNull(),
    toKey: text().notNull(),
    fromName: text().notNull(),
    toName: text().notNull(),
    status: text().$type<LinkStatus>().notNull(),
    reason: text().notNull(),
    updatedAtMs: integer().notNull(),
    expiresAtMs: integer(),
  },
  (table) => [primaryKey({ columns: [table.fromKey, table.toKey] })],
);

export type LinkRow = typeof links.$inferSelect;
