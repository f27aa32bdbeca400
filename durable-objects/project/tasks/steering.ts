import { and, eq, or, sql } from "drizzle-orm";
import { hasRole } from "../../../contract/access.ts";
import { REDACTED } from "../../../contract/erasure.ts";
import { MailError } from "../../../contract/errors.ts";
import type { TaskState } from "../../../contract/mail.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/tasks.ts";
import { actorOf } from "../agents/records.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { findDelayed } from "../mail/delayed.ts";
import { tell } from "../mail/file-notices.ts";
import { type MessageHead, originOf, requireHead } from "../mail/messages.ts";
import { waitingFor } from "../mail/results.ts";
import { messages } from "../mail/schema.ts";
import { hasUnmetDependency } from "../queues/dependencies.ts";
import {
  changeTask,
  findTask,
  lastStageOf,
  startAt,
  taskView,
  UNFINISHED,
  unclaimed,
} from "../queues/records.ts";
import { type TaskRow, tasks } from "../queues/schema.ts";
import { isAtWork } from "./session-claims.ts";

// What a task's sender, or an admin, can do to it: cancel and requeue.

type Steered = ResultOf<typeof contract.cancelTask>;
type Change = (tx: Tx, message: MessageHead, task: TaskRow) => TaskRow;

const DEAD_PER_CALL = 1000;

const ownDead = statement((p: Params<{ queue: string; agentId: number; admin: number }>) => {
  const firstSenderId = sql`(select senderId from ${messages} origin where origin.id = ${messages.originId})`;
  return selectRaw(
    { id: tasks.id },
    sql`from ${indexedBy(tasks, "tasks_by_state")} cross join ${messages}
      where ${and(
        eq(tasks.queue, p.queue),
        eq(tasks.state, "dead"),
        eq(tasks.rank, 0),
        eq(messages.id, tasks.id),
        or(p.admin, eq(messages.senderId, p.agentId), eq(firstSenderId, p.agentId)),
      )}
      order by ${tasks.id} limit ${DEAD_PER_CALL + 1}`,
  );
});

function requireTask(tx: Tx, id: number): TaskRow {
  const task = findTask(tx, id);
  if (task) return task;
  throw new MailError(
    "NOT_FOUND",
    `Task '${id}' not found. Only mail to a queue and delayed mail are tasks.`,
  );
}

function wrongState({ state }: TaskRow, message: string): MailError {
  return new MailError("WRONG_TASK_STATE", message, { state });
}

/** The stage that a task has reached, if the caller may steer it and it is in one of `states`. */
function ownStage(
  tx: CallTx,
  id: number,
  states: readonly TaskState[],
  verb: string,
): [MessageHead, TaskRow] {
  const task = lastStageOf(tx, requireTask(tx, id));
  const message = requireHead(tx, task.id);
  const origin = originOf(tx, message);
  const isSender = [origin.senderId, message.senderId].includes(actorOf(tx).id);
  if (!isSender && !hasRole(tx.caller, "admin")) {
    throw new MailError(
      "FORBIDDEN",
      `Only ${origin.sender}, who sent task ${id}, or an admin may ${verb} it.`,
    );
  }
  if (states.includes(task.state)) return [message, task];
  const sentId = findDelayed(tx, task.id)?.sentId;
  const now = sentId
    ? `Delayed message ${id} has gone out as message ${sentId}`
    : `Task ${task.id} is ${task.state}`;
  throw wrongState(task, `${now}, so there is nothing to ${verb}.`);
}

/** `byId` is the agent that cancels it, which needs no notice. */
export function cancelStage(tx: Tx, message: MessageHead, task: TaskRow, byId?: number): TaskRow {
  const origin = originOf(tx, message);
  tx.changed.push(`answers:${origin.id}`, `mail:${origin.senderId}`);
  const { state, workerId, worker } = task;
  if (state === "claimed" && workerId !== null && worker !== null && workerId !== byId) {
    // An idle session has stopped already, so this is not worth a turn.
    const importance = task.sessionId === null || isAtWork(tx, task) ? "high" : "low";
    const sentence = `Task ${task.id} was cancelled. Stop working on it: your claim has ended.`;
    tell(tx, { id: workerId, name: worker }, sentence, importance, "tasks");
  }
  return changeTask(tx, message, task, "task.cancelled", { ...unclaimed, state: "cancelled" });
}

/** A cancelled task may have been blocked or delayed, and goes back to that. */
function requeueStage(tx: Tx, message: MessageHead, task: TaskRow): TaskRow {
  const start = hasUnmetDependency(tx, task.id)
    ? ({ state: "blocked" } as const)
    : startAt(tx, task.notBeforeMs, findDelayed(tx, task.id) !== undefined);
  const fresh = { ...unclaimed, ...start, attempt: 0, postponements: 0, nextId: null };
  const type = start.state === "ready" ? "task.offered" : "task.postponed";
  return changeTask(tx, message, task, type, fresh);
}

export function cancelTask(tx: CallTx, { task_id }: InputOf<typeof contract.cancelTask>): Steered {
  const [message, task] = ownStage(tx, task_id, [...UNFINISHED, "dead"], "cancel");
  return taskView(cancelStage(tx, message, task, actorOf(tx).id));
}

export function requeueTask(
  tx: CallTx,
  { task_id }: InputOf<typeof contract.requeueTask>,
): Steered {
  const [message, task] = ownStage(tx, task_id, ["dead", "cancelled"], "requeue");
  // An erased task has an empty body, which is two bytes of JSON, and no payload.
  if (message.subject === REDACTED && message.size === 2)
    throw wrongState(task, `Task ${task.id} was erased. Send it again.`);
  const requeued = requeueStage(tx, message, task);
  return { ...taskView(requeued), waiting_for: waitingFor(tx, requeued) };
}

function everyDead(change: Change) {
  return (
    tx: CallTx,
    { queue }: InputOf<typeof contract.requeueDeadTasks>,
  ): ResultOf<typeof contract.requeueDeadTasks> => {
    const admin = Number(hasRole(tx.caller, "admin"));
    const dead = ownDead.all(tx, { queue, agentId: actorOf(tx).id, admin });
    const task_ids = dead.slice(0, DEAD_PER_CALL).map(({ id }) => id);
    for (const id of task_ids) change(tx, requireHead(tx, id), requireTask(tx, id));
    return { task_ids, more: dead.length > task_ids.length };
  };
}

export const requeueDeadTasks = everyDead(requeueStage);
export const cancelDeadTasks = everyDead(cancelStage);
