import { and, eq, gt, sql } from "drizzle-orm";
import { boundOf, takePage } from "../../../common/page.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/tasks.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { originOf, requireHead } from "../mail/messages.ts";
import { waitingFor } from "../mail/results.ts";
import { findTask, taskView } from "../queues/records.ts";
import { dependencies } from "../queues/schema.ts";

const unmet = statement((p: Params<{ afterId: number }>) =>
  selectRaw(
    { id: dependencies.taskId },
    sql`from ${indexedBy(dependencies, "dependencies_unmet")}
      where ${and(eq(dependencies.met, 0), gt(dependencies.taskId, p.afterId))}
      group by ${dependencies.taskId} order by ${dependencies.taskId}`,
  ),
);

/** A dead task is left out, since it is shown as dead and is still to be requeued or cancelled. */
const GONE = ["cancelled", "purged"];

export function listStuckTasks(
  tx: Tx,
  { if_cancelled, limit, after_id }: InputOf<typeof contract.listStuckTasks>,
): ResultOf<typeof contract.listStuckTasks> {
  // A dependency names the first stage of a pipeline.
  const firstId = if_cancelled && originOf(tx, requireHead(tx, if_cancelled)).id;
  const rows = Iterator.from(unmet.stream(tx, { afterId: after_id })).flatMap(({ id }) => {
    const task = findTask(tx, id);
    const waiting_for = (task && waitingFor(tx, task))?.filter((on) =>
      firstId ? on.id === firstId : GONE.includes(on.state),
    );
    if (!task || !waiting_for?.length) return [];
    return [{ ...taskView(task), subject: requireHead(tx, id).subject, waiting_for }];
  });
  return takePage(rows, {
    limit,
    view: (row) => row,
    bytes: (row) => boundOf(row.subject, row.last_error ?? "") + 50 * row.waiting_for.length,
    next: ({ id }) => ({ after_id: id }),
  });
}
