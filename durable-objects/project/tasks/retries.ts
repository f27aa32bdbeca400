import { lte } from "drizzle-orm";
import { MOST_POSTPONEMENTS } from "../../../contract/task-record.ts";
import { backOffMs } from "../core/back-off.ts";
import { leastOf } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { TimedJob, Tx } from "../core/tx.ts";
import { findDelayed, sendDelayed } from "../mail/delayed.ts";
import { type MessageHead, originOf, requireHead, threadOf } from "../mail/messages.ts";
import { notify } from "../mail/post.ts";
import { changeTask, unclaimed } from "../queues/records.ts";
import { type TaskRow, tasks } from "../queues/schema.ts";
import { keepIfAtWork } from "./session-claims.ts";

/** The default three attempts span five minutes, so a short outage kills no task. */
const BACK_OFF = { firstMs: 60_000, factor: 4, longestMs: 3600_000 };
const TASKS_PER_RUN = 1000;
const CHANGES_PER_RUN = 5000;

const due = statement((p: Params<{ nowMs: number }>) =>
  db
    .select()
    .from(tasks)
    .where(lte(tasks.dueAtMs, p.nowMs))
    .orderBy(tasks.dueAtMs, tasks.id)
    .limit(TASKS_PER_RUN),
);

/** Marks a task dead, and tells the sender who was waiting for its result. */
export function die(tx: Tx, message: MessageHead, task: TaskRow, lastError: string): TaskRow {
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
  const dueAtMs = tx.nowMs + backOffMs(task.attempt, BACK_OFF);
  return changeTask(tx, message, task, "task.failed", {
    ...unclaimed,
    state: "retrying",
    dueAtMs,
    lastError,
  });
}

/** Gives a task back for a while. Past the limit it uses an attempt, so that no task goes round for ever. */
export function postponeTask(
  tx: Tx,
  message: MessageHead,
  task: TaskRow,
  seconds: number,
  reason: string | undefined,
): TaskRow {
  const isFree = task.postponements < MOST_POSTPONEMENTS;
  const lastError =
    reason ?? (isFree ? null : `It was given back more than ${MOST_POSTPONEMENTS} times.`);
  if (!isFree && task.attempt >= task.maxAttempts) return die(tx, message, task, lastError ?? "");
  return changeTask(tx, message, task, isFree ? "task.postponed" : "task.failed", {
    ...unclaimed,
    state: "retrying",
    dueAtMs: tx.nowMs + seconds * 1000,
    attempt: task.attempt - Number(isFree),
    postponements: task.postponements + Number(isFree),
    lastError,
  });
}

/** Says whether the task stood for delayed mail, which it has now sent. */
function sendIfMail(tx: Tx, message: MessageHead, task: TaskRow): boolean {
  const draft = task.state === "delayed" && findDelayed(tx, task.id);
  if (!draft) return false;
  const nextId = sendDelayed(tx, draft)?.message.id ?? null;
  const state = nextId === null ? "cancelled" : "forwarded";
  changeTask(tx, message, task, `task.${state}`, { state, dueAtMs: null, nextId });
  tx.changed.push(`answers:${task.id}`, `mail:${message.senderId}`);
  return true;
}

/** Offers a task when its delay or back-off ends, or its claim lapses. */
export const advanceTasks: TimedJob = {
  nextDueAtMs: leastOf(tasks.dueAtMs),

  runDue(tx) {
    for (const task of due.all(tx, { nowMs: tx.nowMs })) {
      const message = requireHead(tx, task.id);
      // Mail to many recipients is many rows, so a run ends early rather than hold up calls.
      if (tx.changed.length > CHANGES_PER_RUN) return;
      if (sendIfMail(tx, message, task) || keepIfAtWork(tx, message, task)) continue;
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
