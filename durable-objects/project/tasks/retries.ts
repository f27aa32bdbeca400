import { lte } from "drizzle-orm";
import { leastOf } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { TimedJob, Tx } from "../core/tx.ts";
import { type MessageHead, originOf, requireHead, threadOf } from "../mail/messages.ts";
import { notify } from "../mail/post.ts";
import { changeTask } from "../queues/records.ts";
import { type TaskRow, tasks } from "../queues/schema.ts";

const FIRST_BACK_OFF_MS = 2000;
const LONGEST_BACK_OFF_MS = 3600_000;
const TASKS_PER_RUN = 1000;

const due = statement((p: Params<{ nowMs: number }>) =>
  db
    .select()
    .from(tasks)
    .where(lte(tasks.dueAtMs, p.nowMs))
    .orderBy(tasks.dueAtMs)
    .limit(TASKS_PER_RUN),
);

export const unclaimed = { workerId: null, worker: null, dueAtMs: null } as const;

/** Marks a task dead, and tells the sender who was waiting for its result. */
function die(tx: Tx, message: MessageHead, task: TaskRow, lastError: string): TaskRow {
  const origin = originOf(tx, message);
  const notice = notify(
    tx,
    { id: origin.senderId, name: origin.sender },
    {
      subject: `Task failed: ${origin.subject}`,
      body: `Task ${task.id} in queue '${task.queue}' is dead after attempt ${task.attempt}. requeue_task offers it again.`,
      error: lastError,
      importance: "high",
      threadId: threadOf(origin),
      replyTo: origin.id,
    },
  );
  const nextId = notice.message.id;
  return changeTask(tx, message, task, "task.died", {
    state: "dead",
    dueAtMs: null,
    lastError,
    nextId,
  });
}

export function failTask(tx: Tx, message: MessageHead, task: TaskRow, lastError: string): TaskRow {
  if (task.attempt >= task.maxAttempts) return die(tx, message, task, lastError);
  const dueAtMs =
    tx.nowMs + Math.min(FIRST_BACK_OFF_MS * 2 ** (task.attempt - 1), LONGEST_BACK_OFF_MS);
  return changeTask(tx, message, task, "task.failed", {
    ...unclaimed,
    state: "retrying",
    dueAtMs,
    lastError,
  });
}

/** Offers a task again when its back-off ends or its claim lapses. */
export const advanceTasks: TimedJob = {
  nextDueAtMs: leastOf(tasks.dueAtMs),

  runDue(tx) {
    for (const task of due.all(tx, { nowMs: tx.nowMs })) {
      const message = requireHead(tx, task.id);
      const lapse = task.state === "claimed" ? `The claim of ${task.worker} lapsed.` : undefined;
      if (lapse && task.attempt >= task.maxAttempts) {
        die(tx, message, task, lapse);
      } else {
        const lastError = lapse ?? task.lastError;
        changeTask(tx, message, task, "task.offered", { ...unclaimed, state: "ready", lastError });
      }
    }
  },
};
