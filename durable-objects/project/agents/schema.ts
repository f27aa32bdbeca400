import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text, uniqueIndex } from "drizzle-orm/sqlite-core";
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
    /** 1 for a name that a session was given, until anything refers to it. */
    unused: integer().notNull().default(0),
    /** 1 if a session was the last to act as it, so that having none means that it is offline. */
    usesSessions: integer().notNull().default(0),
    // Counts are kept, because counting would cost more the more there is.
    unread: integer().notNull().default(0),
    unreadUrgent: integer().notNull().default(0),
    reservations: integer().notNull().default(0),
  },
  (table) => [
    uniqueIndex("agents_by_name").on(table.nameKey),
    index("agents_unused").on(table.id).where(sql`unused = 1`),
  ],
);

/** The sessions that are online, and their sub-agents. */
export const sessions = sqliteTable("sessions", {
  id: text().primaryKey(),
  parentId: text(),
  /** The key that opened it. */
  keyId: text().notNull(),
  /** The agent that it goes by and then its others, with commas between. */
  agentIds: text().notNull(),
  program: text().notNull(),
  checkout: text().notNull(),
  branch: text(),
  model: text(),
  /** 1 if the last that it was told is that nobody else is online. */
  alone: integer().notNull().default(0),
  /** Only a sub-agent is ever finished. Its row stays for as long as its parent's. */
  state: text().$type<"working" | "idle" | "finished">().notNull(),
  startedAtMs: integer().notNull(),
  editedAtMs: integer(),
  brakedAtMs: integer(),
  /** Set while it has no socket. */
  endsAtMs: integer(),
});

export type SessionRow = typeof sessions.$inferSelect;

export type AgentCounts = Pick<
  typeof agents.$inferSelect,
  "unread" | "unreadUrgent" | "reservations"
>;

export type UnreadCounts = Pick<AgentCounts, "unread" | "unreadUrgent">;

/** Without the counts, which change too often for a remembered row to have them right. */
export type AgentRow = Readonly<Omit<typeof agents.$inferSelect, keyof AgentCounts>>;
