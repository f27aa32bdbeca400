import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { TaskState } from "../../../contract/mail.ts";

export const tasks = sqliteTable(
  "tasks",
  {
    /** The id of its message. */
    id: integer().primaryKey(),
    queue: text().notNull(),
    state: text().$type<TaskState>().notNull(),
    /** Its importance, negated, while it is ready. Otherwise 0. */
    rank: integer().notNull(),
    attempt: integer().notNull(),
    maxAttempts: integer().notNull(),
    /** How often it was ever claimed. Unlike `attempt`, a requeue does not reset it. */
    claims: integer().notNull(),
    workerId: integer(),
    worker: text(),
    dueAtMs: integer(),
    nextId: integer(),
    lastError: text(),
  },
  (table) => [
    index("tasks_by_state").on(table.queue, table.state, table.rank),
    index("tasks_by_due").on(table.dueAtMs).where(sql`dueAtMs is not null`),
  ],
);

/** Counts are kept, because counting would cost more the deeper a queue is. */
export const queues = sqliteTable("queues", {
  name: text().primaryKey(),
  ready: integer().notNull().default(0),
  claimed: integer().notNull().default(0),
  retrying: integer().notNull().default(0),
  dead: integer().notNull().default(0),
  workedAtMs: integer(),
});

export type TaskRow = typeof tasks.$inferSelect;
