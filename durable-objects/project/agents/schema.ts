import { integer, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
import type { Policy } from "../../../contract/contacts.ts";

export const agents = sqliteTable(
  "agents",
  {
    id: integer().primaryKey(),
    name: text().notNull(),
    nameKey: text().notNull(),
    program: text().notNull(),
    model: text().notNull(),
    task: text().notNull(),
    createdAtMs: integer().notNull(),
    activeAtMs: integer().notNull(),
    policy: text().$type<Policy>().notNull(),
    deregisteredAtMs: integer(),
    // Counts are kept, because counting would cost more the more there is.
    unread: integer().notNull().default(0),
    unreadUrgent: integer().notNull().default(0),
    reservations: integer().notNull().default(0),
  },
  (table) => [uniqueIndex("agents_by_name").on(table.nameKey)],
);

export type AgentCounts = Pick<
  typeof agents.$inferSelect,
  "unread" | "unreadUrgent" | "reservations"
>;

export type UnreadCounts = Pick<AgentCounts, "unread" | "unreadUrgent">;

/** Without the counts, which change too often for a remembered row to have them right. */
export type AgentRow = Readonly<Omit<typeof agents.$inferSelect, keyof AgentCounts>>;
