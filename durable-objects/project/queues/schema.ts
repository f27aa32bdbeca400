import { sql } from "drizzle-orm";
import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { TaskState } from "../../../contract/mail.ts";
import type { Attempt } from "../../../contract/task-record.ts";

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
    /** How often it was given back without using an attempt. */
    postponements: integer().notNull().default(0),
    /** When its delay ends, or when its last dependency was done if that is later. */
    notBeforeMs: integer(),
    claimedAtMs: integer(),
    progress: text(),
    /** The session that has claimed it. Like the session, this is in no event. */
    sessionId: text(),
  },
  (table) => [
    index("tasks_by_session").on(table.sessionId).where(sql`sessionId is not null`),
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
  blocked: integer().notNull().default(0),
  delayed: integer().notNull().default(0),
});

export const dependencies = sqliteTable(
  "dependencies",
  { taskId: integer().notNull(), onId: integer().notNull(), met: integer().notNull() },
  (table) => [
    primaryKey({ columns: [table.taskId, table.onId] }),
    index("dependencies_unmet").on(table.onId, table.taskId).where(sql`met = 0`),
  ],
);

/** Tasks that have had a reply, and whose dependents have yet to be looked at. */
export const answeredTasks = sqliteTable("answered_tasks", { id: integer().primaryKey() });

/** Each claim that has ended. */
export const attempts = sqliteTable(
  "attempts",
  {
    taskId: integer().notNull(),
    claim: integer().notNull(),
    worker: text().notNull(),
    /** Null for a claim that began before attempts were recorded. */
    startedAtMs: integer(),
    endedAtMs: integer().notNull(),
    outcome: text().$type<Attempt["outcome"]>().notNull(),
    error: text(),
    progress: text(),
  },
  (table) => [primaryKey({ columns: [table.taskId, table.claim] })],
);

/** The queues that each session serves, or has claimed from. */
export const sessionQueues = sqliteTable(
  "session_queues",
  {
    queue: text().notNull(),
    sessionId: text().notNull(),
    serves: integer().notNull(),
    addedAtMs: integer().notNull(),
    /** 1 if it was told of the tasks that are ready now. */
    told: integer().notNull(),
    /** 1 if it was given a turn for them. */
    woken: integer().notNull(),
    /** 1 if it was reminded to finish its claim. */
    reminded: integer().notNull(),
    /** Set while a task counts as taken by it, from its waking to its claim. */
    offerEndsAtMs: integer(),
    /** 1 once it has acknowledged its last offer. */
    offerHeard: integer().notNull().default(1),
  },
  (table) => [
    primaryKey({ columns: [table.queue, table.sessionId] }),
    index("session_queues_by_session").on(table.sessionId),
  ],
);

export type TaskRow = typeof tasks.$inferSelect;
