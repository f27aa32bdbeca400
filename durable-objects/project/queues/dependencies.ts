import { and, desc, eq, sql } from "drizzle-orm";
import { deleteBy, indexedBy, insertInto, selectRaw, updateBy } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import { scheduleAt, type Tx } from "../core/tx.ts";
import { answeredTasks, dependencies } from "./schema.ts";

export interface Dependency {
  /** The first stage of a pipeline stands for all of it. */
  onId: number;
  met: number;
}

const insert = insertInto(dependencies);
const meetOne = updateBy(dependencies, ["taskId", "onId"], ["met"]);
const meetAll = updateBy(dependencies, ["taskId"], ["met"]);
const ofTask = statement((p: Params<{ taskId: number }>) =>
  db
    .select({ onId: dependencies.onId, met: dependencies.met })
    .from(dependencies)
    .where(eq(dependencies.taskId, p.taskId))
    .orderBy(dependencies.onId),
);
// The newest dependency is usually the last to finish, so the search starts there.
const anyUnmet = statement((p: Params<{ taskId: number }>) =>
  db
    .select({ onId: dependencies.onId })
    .from(dependencies)
    .where(and(eq(dependencies.taskId, p.taskId), eq(dependencies.met, 0)))
    .orderBy(desc(dependencies.onId))
    .limit(1),
);
const waitingOn = statement((p: Params<{ onId: number; limit: number }>) =>
  selectRaw(
    { taskId: dependencies.taskId },
    sql`from ${indexedBy(dependencies, "dependencies_unmet")}
      where ${and(eq(dependencies.onId, p.onId), eq(dependencies.met, 0))}
      order by ${dependencies.taskId} limit ${p.limit}`,
  ),
);
const saveAnswered = statement((p: Params<{ id: number }>) =>
  db.insert(answeredTasks).values({ id: p.id }).onConflictDoNothing(),
);
const firstAnswered = statement(() => db.select().from(answeredTasks).limit(1));
const dropAnswered = deleteBy(answeredTasks, "id");

export function addDependencies(tx: Tx, taskId: number, all: readonly Dependency[]): void {
  for (const dependency of all) insert.run(tx, { taskId, ...dependency });
}

export function dependenciesOf(tx: Tx, taskId: number): Dependency[] {
  return ofTask.all(tx, { taskId });
}

export function hasUnmetDependency(tx: Tx, taskId: number): boolean {
  return anyUnmet.get(tx, { taskId }) !== undefined;
}

export function meetDependency(tx: Tx, taskId: number, onId: number): void {
  meetOne.run(tx, { taskId, onId, met: 1 });
}

export function meetAllDependencies(tx: Tx, taskId: number): void {
  meetAll.run(tx, { taskId, met: 1 });
}

/** The oldest tasks that still wait for this one. */
export function dependentsOf(tx: Tx, onId: number, limit: number): number[] {
  return waitingOn.all(tx, { onId, limit }).map(({ taskId }) => taskId);
}

/** A reply may be a task's result. A timed job looks, and frees the dependents a batch at a time. */
export function noteReplyTo(tx: Tx, id: number): void {
  if (dependentsOf(tx, id, 1).length === 0) return;
  saveAnswered.run(tx, { id });
  scheduleAt(tx, tx.nowMs);
}

export function nextAnsweredId(database: Pick<Tx, "sql">): number | undefined {
  return firstAnswered.get(database)?.id;
}

export function forgetAnswered(tx: Tx, id: number): void {
  dropAnswered.run(tx, { id });
}
