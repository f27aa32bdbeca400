import type { EventData } from "../../../contract/events.ts";
import { requireAgent } from "../agents/records.ts";
import { msOf, type Replay, type Replays } from "../core/feature.ts";
import { findDelayed, recordSent } from "../mail/delayed.ts";
import { findHead } from "../mail/messages.ts";
import { dependencyOn } from "../mail/results.ts";
import { addDependencies, meetAllDependencies } from "../queues/dependencies.ts";
import { findTask, moveTask, recordWorker, storeTask, type TaskEvent } from "../queues/records.ts";
import type { TaskRow } from "../queues/schema.ts";

const replayTask: Replay<EventData["task.queued"]> = (tx, task, { type }) => {
  const { id, state } = task;
  const message = findHead(tx, id);
  if (!message) return;
  const worker = task.worker === undefined ? undefined : requireAgent(tx, task.worker);
  if (state === "claimed") recordWorker(tx, task.queue);
  const before = findTask(tx, id);
  const row: Omit<TaskRow, "rank"> = {
    id,
    queue: task.queue,
    state,
    attempt: task.attempt,
    maxAttempts: task.max_attempts,
    claims: task.claims,
    postponements: task.postponements ?? 0,
    workerId: worker?.id ?? null,
    worker: worker?.name ?? null,
    dueAtMs: task.due_ts === undefined ? null : msOf(task.due_ts),
    notBeforeMs: task.not_before_ts === undefined ? null : msOf(task.not_before_ts),
    claimedAtMs: before?.claimedAtMs ?? null,
    progress: task.progress ?? null,
    sessionId: null,
    nextId: task.next_id ?? null,
    lastError: task.last_error ?? null,
  };
  if (before) moveTask(tx, message, before, type as TaskEvent, row);
  else storeTask(tx, message, undefined, row);
  addDependencies(tx, id, task.depends_on?.map((onId) => dependencyOn(tx, onId)) ?? []);
  // Its dependencies may have been purged since, so only its own state says that they were met.
  if (state === "ready" || state === "delayed") meetAllDependencies(tx, id);
  if (row.nextId !== null && findDelayed(tx, id)) recordSent(tx, id, row.nextId);
};

export const replays = {
  "task.queued": replayTask,
  "task.claimed": replayTask,
  "task.extended": replayTask,
  "task.failed": replayTask,
  "task.postponed": replayTask,
  "task.offered": replayTask,
  "task.done": replayTask,
  "task.forwarded": replayTask,
  "task.died": replayTask,
  "task.cancelled": replayTask,
} satisfies Partial<Replays>;
