import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/** The attachments in R2, and how many messages have each. */
export const blobs = sqliteTable(
  "blobs",
  {
    sha256: text().primaryKey(),
    bytes: integer().notNull(),
    uses: integer().notNull(),
    /** Set while no message has it. From then on it counts as gone. */
    deleteAtMs: integer(),
  },
  (table) => [index("blobs_unused").on(table.deleteAtMs).where(sql`deleteAtMs is not null`)],
);
