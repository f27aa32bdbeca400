import type { EventData } from "../../../contract/events.ts";
import { requireAgent } from "../agents/records.ts";
import { msOf, type Replay, type Replays } from "../core/feature.ts";
import { findMessage } from "../mail/messages.ts";
import { findTask, recordWorker, storeTask } from "../queues/records.ts";

const replayTask: Replay<EventData["task.queued"]> = (tx, task) => {
  const message = findMessage(tx, task.id);
  if (!message) return;
  const worker = task.worker === undefined ? undefined : requireAgent(tx, task.worker);
  if (task.state === "claimed") recordWorker(tx, task.queue);
  storeTask(tx, message, findTask(tx, task.id)?.state, {
    id: task.id,
    queue: task.queue,
    state: task.state,
    attempt: task.attempt,
    maxAttempts: task.max_attempts,
    claims: task.claims,
    workerId: worker?.id ?? null,
    worker: worker?.name ?? null,
    dueAtMs: task.due_ts === undefined ? null : msOf(task.due_ts),
    nextId: task.next_id ?? null,
    lastError: task.last_error ?? null,
  });
};

export const replays = {
  "task.queued": replayTask,
  "task.claimed": replayTask,
  "task.extended": replayTask,
  "task.failed": replayTask,
  "task.offered": replayTask,
  "task.done": replayTask,
  "task.forwarded": replayTask,
  "task.died": replayTask,
  "task.cancelled": replayTask,
} satisfies Partial<Replays>;
