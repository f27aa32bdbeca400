import { desc, eq } from "drizzle-orm";
import type { EventType } from "../../../contract/events.ts";
import type { Attempt } from "../../../contract/task-record.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { insertInto } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { attempts, type TaskRow } from "./schema.ts";

/** More than a task can have without a requeue. */
const ATTEMPTS_SHOWN = 200;

/** The events that end a claim. */
const OUTCOMES: Partial<Record<EventType, Attempt["outcome"]>> = {
  "task.done": "done",
  "task.forwarded": "forwarded",
  "task.failed": "failed",
  "task.died": "failed",
  "task.offered": "lapsed",
  "task.postponed": "postponed",
  "task.cancelled": "cancelled",
};

const insert = insertInto(attempts);
const newestOf = statement((p: Params<{ taskId: number }>) =>
  db
    .select()
    .from(attempts)
    .where(eq(attempts.taskId, p.taskId))
    .orderBy(desc(attempts.claim))
    .limit(ATTEMPTS_SHOWN),
);

/** Puts a claim on record if the event ends it. It reads only what the event holds, so a restore can too. */
export function recordAttempt(tx: Tx, type: EventType, before: TaskRow, after: TaskRow): void {
  const ending = OUTCOMES[type];
  if (before.state !== "claimed" || ending === undefined) return;
  const outcome = type === "task.died" && (before.dueAtMs ?? 0) <= tx.nowMs ? "lapsed" : ending;
  insert.run(tx, {
    taskId: before.id,
    claim: before.claims,
    worker: before.worker ?? "",
    startedAtMs: before.claimedAtMs,
    endedAtMs: tx.nowMs,
    outcome,
    error: ["failed", "lapsed", "postponed"].includes(outcome) ? after.lastError : null,
    progress: before.progress,
  });
}

/** The claims that have ended, oldest first. */
export function attemptsOf(tx: Tx, taskId: number): Attempt[] {
  return newestOf
    .all(tx, { taskId })
    .reverse()
    .map(({ worker, startedAtMs, endedAtMs, outcome, error, progress }) => ({
      worker,
      started_ts: startedAtMs === null ? undefined : toTimestamp(startedAtMs),
      ended_ts: toTimestamp(endedAtMs),
      outcome,
      error: error ?? undefined,
      progress: progress ?? undefined,
    }));
}
