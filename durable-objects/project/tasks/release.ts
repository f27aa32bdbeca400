import type { TimedJob, Tx } from "../core/tx.ts";
import { requireHead } from "../mail/messages.ts";
import { resultIdOf } from "../mail/results.ts";
import {
  dependentsOf,
  forgetAnswered,
  hasUnmetDependency,
  meetDependency,
  nextAnsweredId,
} from "../queues/dependencies.ts";
import { changeTask, findTask, startAt } from "../queues/records.ts";

const DEPENDENTS_PER_RUN = 1000;

function release(tx: Tx, id: number): void {
  const task = findTask(tx, id);
  if (task?.state !== "blocked" || hasUnmetDependency(tx, id)) return;
  const start = startAt(tx, Math.max(task.notBeforeMs ?? 0, tx.nowMs));
  const type = start.state === "ready" ? "task.offered" : "task.postponed";
  changeTask(tx, requireHead(tx, id), task, type, start);
}

/** Frees the tasks that waited for one that now has its result. */
export const releaseDependents: TimedJob = {
  nextDueAtMs: (database) => (nextAnsweredId(database) === undefined ? undefined : 0),

  runDue(tx) {
    let room = DEPENDENTS_PER_RUN;
    for (let id = nextAnsweredId(tx); id !== undefined && room > 0; id = nextAnsweredId(tx)) {
      const dependents = resultIdOf(tx, id) === undefined ? [] : dependentsOf(tx, id, room);
      for (const taskId of dependents) {
        meetDependency(tx, taskId, id);
        release(tx, taskId);
      }
      if (dependents.length < room) forgetAnswered(tx, id);
      room -= Math.max(1, dependents.length);
    }
  },
};
