import { and, eq, getTableColumns, gt, sql } from "drizzle-orm";
import { boundOf, rowsToRead, takePage } from "../../../common/page.ts";
import { importances, type TaskState } from "../../../contract/mail.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { MAIL_QUEUE } from "../../../contract/task-record.ts";
import type * as contract from "../../../contract/tasks.ts";
import { microsToTimestamp, toTimestampOrNull } from "../../../contract/time.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { importanceOf, requireHead } from "../mail/messages.ts";
import { waitingFor } from "../mail/results.ts";
import { taskView, UNFINISHED } from "../queues/records.ts";
import { queues, type TaskRow, tasks } from "../queues/schema.ts";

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

/** A dead task is here because its sender has yet to requeue or cancel it. */
const UNSETTLED: TaskState[] = [...UNFINISHED, "dead"];

/** The index keeps ready tasks by importance, so their oldest are the oldest of each importance. */
function oldest(
  tx: Tx,
  queue: string,
  which: TaskState | "unfinished",
  afterId: number,
  limit: number,
): TaskRow[] {
  return (which === "unfinished" ? UNSETTLED : [which])
    .flatMap((state) => {
      const ranks = state === "ready" ? importances.map((_, index) => -index) : [0];
      return ranks.flatMap((rank) => ranked.all(tx, { queue, state, rank, afterId, limit }));
    })
    .sort((a, b) => a.id - b.id)
    .slice(0, limit);
}

export function listQueues(
  tx: Tx,
  { limit, cursor = "" }: InputOf<typeof contract.listQueues>,
): ResultOf<typeof contract.listQueues> {
  const inUse = Iterator.from(queuesAfter.stream(tx, { after: cursor })).filter(
    (row) => row.name !== MAIL_QUEUE || row.delayed + row.ready > 0 || row.workedAtMs !== null,
  );
  return takePage(inUse, {
    limit,
    view({ name, ready: depth, retrying, blocked, delayed, claimed, dead, workedAtMs }) {
      const [first] = depth > 0 ? oldest(tx, name, "ready", 0, 1) : [];
      const ageMs =
        first && tx.nowMs - (first.notBeforeMs ?? requireHead(tx, first.id).createdAtUs / 1000);
      const oldest_age_seconds = ageMs === undefined ? null : Math.max(0, Math.round(ageMs / 1000));
      const last_worker_ts = toTimestampOrNull(workedAtMs);
      return {
        name,
        depth,
        retrying,
        blocked,
        delayed,
        claimed,
        dead,
        oldest_age_seconds,
        oldest_ts: toTimestampOrNull(ageMs === undefined ? null : Math.round(tx.nowMs - ageMs)),
        last_worker_ts,
      };
    },
    bytes: () => boundOf(),
    next: ({ name }) => ({ cursor: name }),
  });
}

export function listTasks(
  tx: Tx,
  { queue, state, limit, after_id = 0 }: InputOf<typeof contract.listTasks>,
): ResultOf<typeof contract.listTasks> {
  const rows = Iterator.from(oldest(tx, queue, state, after_id, rowsToRead(limit))).map((task) => ({
    task,
    waiting_for: waitingFor(tx, task),
  }));
  return takePage(rows, {
    limit,
    view({ task, waiting_for }) {
      const message = requireHead(tx, task.id);
      return {
        ...taskView(task),
        waiting_for,
        from: message.sender,
        subject: message.subject,
        importance: importanceOf(message),
        created_ts: microsToTimestamp(message.createdAtUs),
      };
    },
    bytes: ({ task, waiting_for = [] }) =>
      1200 + 200 * waiting_for.length + boundOf(task.lastError ?? "", task.progress ?? ""),
    next: ({ task }) => ({ after_id: task.id }),
  });
}
