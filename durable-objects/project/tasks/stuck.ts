import { and, eq, inArray, sql } from "drizzle-orm";
import { boundOf, takePage } from "../../../common/page.ts";
import { itemsOf } from "../../../common/sql.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/tasks.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { originOf, requireHead } from "../mail/messages.ts";
import { waitingFor } from "../mail/results.ts";
import { findTask, taskView } from "../queues/records.ts";
import { dependencies, tasks } from "../queues/schema.ts";

const unmet = indexedBy(dependencies, "dependencies_unmet");

/** The awaited tasks that are gone, or that lead to a stage which may be. It skips from each to the next. */
const mayBeGone = statement(() =>
  selectRaw(
    { id: sql<number>`awaited` },
    sql`from (with recursive steps(awaited) as (
        select min(onId) from ${unmet} where met = 0 union all
        select (select min(onId) from ${unmet} where met = 0 and onId > awaited)
        from steps where awaited is not null)
      select awaited from steps where awaited is not null)
      left join ${tasks} on ${tasks.id} = awaited
      where ${tasks.id} is null or ${inArray(tasks.state, ["cancelled", "forwarded"])}`,
  ),
);
const waitingOn = statement((p: Params<{ onIds: string; afterId: number }>) =>
  selectRaw(
    { id: dependencies.taskId },
    sql`from ${unmet}
      where ${and(eq(dependencies.met, 0), inArray(dependencies.onId, itemsOf(p.onIds)))}
      and ${dependencies.taskId} > ${p.afterId}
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
  const onIds = JSON.stringify(firstId ? [firstId] : mayBeGone.all(tx).map(({ id }) => id));
  const rows = waitingOn.stream(tx, { onIds, afterId: after_id }).flatMap(({ id }) => {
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
