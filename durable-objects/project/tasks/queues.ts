import { and, eq, getTableColumns, gt, sql } from "drizzle-orm";
import { boundOf, rowsToRead, takePage } from "../../../common/page.ts";
import { hasRole } from "../../../contract/access.ts";
import { MailError } from "../../../contract/errors.ts";
import { importances, type Task, type TaskState } from "../../../contract/mail.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/tasks.ts";
import { microsToTimestamp, toTimestampOrNull } from "../../../contract/time.ts";
import { actorOf } from "../agents/records.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { importanceOf, type MessageHead, originOf, requireHead } from "../mail/messages.ts";
import { changeTask, findTask, lastStageOf, taskView } from "../queues/records.ts";
import { queues, type TaskRow, tasks } from "../queues/schema.ts";
import { unclaimed } from "./retries.ts";

const queuesAfter = statement((p: Params<{ after: string }>) =>
  db.select().from(queues).where(gt(queues.name, p.after)).orderBy(queues.name),
);
const ranked = statement(
  (p: Params<{ queue: string; state: TaskState; rank: number; afterId: number; limit: number }>) =>
    selectRaw(
      getTableColumns(tasks),
      sql`from ${indexedBy(tasks, "tasks_by_state")}
        where ${and(eq(tasks.queue, p.queue), eq(tasks.state, p.state), eq(tasks.rank, p.rank))}
          and ${tasks.id} > ${p.afterId} order by ${tasks.id} limit ${p.limit}`,
    ),
);

/** The index keeps ready tasks by importance, so their oldest are the oldest of each importance. */
function oldest(
  tx: Tx,
  queue: string,
  state: TaskState,
  afterId: number,
  limit: number,
): TaskRow[] {
  const ranks = state === "ready" ? importances.map((_, index) => -index) : [0];
  return ranks
    .flatMap((rank) => ranked.all(tx, { queue, state, rank, afterId, limit }))
    .sort((a, b) => a.id - b.id)
    .slice(0, limit);
}

export function listQueues(
  tx: Tx,
  { limit, cursor = "" }: InputOf<typeof contract.listQueues>,
): ResultOf<typeof contract.listQueues> {
  return takePage(queuesAfter.stream(tx, { after: cursor }), {
    limit,
    view({ name, ready: depth, retrying, claimed, dead, workedAtMs }) {
      const [first] = depth > 0 ? oldest(tx, name, "ready", 0, 1) : [];
      const ageMs = first && tx.nowMs - requireHead(tx, first.id).createdAtUs / 1000;
      const oldest_age_seconds = ageMs === undefined ? null : Math.max(0, Math.round(ageMs / 1000));
      const last_worker_ts = toTimestampOrNull(workedAtMs);
      return { name, depth, retrying, claimed, dead, oldest_age_seconds, last_worker_ts };
    },
    bytes: () => boundOf(),
    next: ({ name }) => ({ cursor: name }),
  });
}

export function listTasks(
  tx: Tx,
  { queue, state, limit, after_id = 0 }: InputOf<typeof contract.listTasks>,
): ResultOf<typeof contract.listTasks> {
  return takePage(oldest(tx, queue, state, after_id, rowsToRead(limit)), {
    limit,
    view(task) {
      const message = requireHead(tx, task.id);
      return {
        ...taskView(task),
        from: message.sender,
        subject: message.subject,
        importance: importanceOf(message),
        created_ts: microsToTimestamp(message.createdAtUs),
      };
    },
    bytes: ({ lastError }) => 1200 + boundOf(lastError ?? ""),
    next: ({ id }) => ({ after_id: id }),
  });
}

/** The stage that a task has reached, if the caller may steer it and it is in one of `states`. */
function ownStage(
  tx: CallTx,
  id: number,
  states: readonly TaskState[],
  verb: string,
): { task: TaskRow; message: MessageHead } {
  const first = findTask(tx, id);
  if (!first)
    throw new MailError("NOT_FOUND", `Task '${id}' not found. A task's id is its message's.`);
  const task = lastStageOf(tx, first);
  const message = requireHead(tx, task.id);
  const origin = originOf(tx, message);
  const actor = actorOf(tx);
  if (
    !hasRole(tx.caller, "admin") &&
    actor.id !== origin.senderId &&
    actor.id !== message.senderId
  ) {
    throw new MailError(
      "FORBIDDEN",
      `Only ${origin.sender}, who sent task ${id}, or an admin may ${verb} it.`,
    );
  }
  if (states.includes(task.state)) return { task, message };
  throw new MailError(
    "WRONG_TASK_STATE",
    `Task ${task.id} is ${task.state}, so there is nothing to ${verb}.`,
    { state: task.state },
  );
}

export function cancelTask(tx: CallTx, { task_id }: InputOf<typeof contract.cancelTask>): Task {
  const { task, message } = ownStage(
    tx,
    task_id,
    ["ready", "claimed", "retrying", "dead"],
    "cancel",
  );
  return taskView(cancelStage(tx, message, task));
}

export function cancelStage(tx: Tx, message: MessageHead, task: TaskRow): TaskRow {
  const origin = originOf(tx, message);
  tx.changed.push(`answers:${origin.id}`, `mail:${origin.senderId}`);
  return changeTask(tx, message, task, "task.cancelled", { ...unclaimed, state: "cancelled" });
}

export function requeueTask(tx: CallTx, { task_id }: InputOf<typeof contract.requeueTask>): Task {
  const { task, message } = ownStage(tx, task_id, ["dead"], "requeue");
  const change = { ...unclaimed, state: "ready", attempt: 0, nextId: null } as const;
  return taskView(changeTask(tx, message, task, "task.offered", change));
}
