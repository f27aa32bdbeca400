import { isNotNull, sql } from "drizzle-orm";
import { didYouMean, nearNames } from "../../../common/suggest.ts";
import type { EventData, EventType } from "../../../contract/events.ts";
import { DEFAULT_ATTEMPTS, type Task, type TaskState } from "../../../contract/mail.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { ACTIVITY_STEP_MS } from "../agents/records.ts";
import type { Complete } from "../core/complete.ts";
import { emit } from "../core/log.ts";
import { excluded, selectBy, upsertInto } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import { scheduleAt, showChange, type Tx } from "../core/tx.ts";
import { recordAttempt } from "./attempts.ts";
import { addDependencies, type Dependency } from "./dependencies.ts";
import { queues, type TaskRow, tasks } from "./schema.ts";
import { announceReady } from "./serving.ts";

/** What a task needs to know of its message. */
interface TaskMessage {
  id: number;
  senderId: number;
  importance: number;
}

export const UNFINISHED: TaskState[] = ["blocked", "delayed", "ready", "claimed", "retrying"];

export const unclaimed = { workerId: null, worker: null, dueAtMs: null } as const;

/** The states that a queue keeps a count of. */
const COUNTED = [
  "blocked",
  "delayed",
  "ready",
  "claimed",
  "retrying",
  "dead",
] as const satisfies TaskState[];
type Counted = (typeof COUNTED)[number];

function forEachCount<Value>(value: (state: Counted) => Value): Record<Counted, Value> {
  return Object.fromEntries(COUNTED.map((state) => [state, value(state)])) as Record<
    Counted,
    Value
  >;
}

const byId = selectBy(tasks, "id");
const upsert = upsertInto(tasks);
const recount = statement((p: Params<{ name: string } & Record<Counted, number>>) =>
  db
    .insert(queues)
    .values({ name: p.name, ...forEachCount((state) => p[state]) })
    .onConflictDoUpdate({
      target: queues.name,
      set: forEachCount((state) => sql`${queues[state]} + ${excluded(queues[state])}`),
    }),
);
const queueNamed = selectBy(queues, "name");
const worked = statement(() =>
  db.select({ name: queues.name }).from(queues).where(isNotNull(queues.workedAtMs)),
);
const saveWorked = statement((p: Params<{ queue: string; nowMs: number }>) =>
  db
    .insert(queues)
    .values({ name: p.queue, workedAtMs: p.nowMs })
    .onConflictDoUpdate({ target: queues.name, set: { workedAtMs: p.nowMs } }),
);

export function findTask(tx: Tx, id: number): TaskRow | undefined {
  return byId.get(tx, { id });
}

/** The stage that a pipeline has reached: its last task. */
export function lastStageOf(tx: Tx, first: TaskRow): TaskRow {
  let task = first;
  while (task.state === "forwarded" && task.nextId !== null) {
    const next = findTask(tx, task.nextId);
    if (!next) break;
    task = next;
  }
  return task;
}

export function taskView(task: TaskRow): Complete<Task> {
  return {
    id: task.id,
    queue: task.queue,
    state: task.state,
    attempt: task.attempt,
    max_attempts: task.maxAttempts,
    worker: task.worker ?? undefined,
    due_ts: task.dueAtMs === null ? undefined : toTimestamp(task.dueAtMs),
    last_error: task.lastError ?? undefined,
    progress: task.progress ?? undefined,
    next_id: task.nextId ?? undefined,
  };
}

/** Stores a task's new state, and keeps its queue's counts, the alarm and the waiters in step. */
export function storeTask(
  tx: Tx,
  message: TaskMessage,
  was: TaskState | undefined,
  task: Omit<TaskRow, "rank">,
): TaskRow {
  const row = { ...task, rank: task.state === "ready" ? -message.importance : 0 };
  upsert.run(tx, row);
  if (task.dueAtMs !== null) scheduleAt(tx, task.dueAtMs);
  if (task.state === was) return row;
  const changes = forEachCount((state) => Number(state === task.state) - Number(state === was));
  recount.run(tx, { name: task.queue, ...changes });
  if (was === "claimed") tx.changed.push(`claim:${task.id}`);
  if (task.state === "ready") {
    tx.changed.push(`queue:${task.queue}`);
    announceReady(tx, task.queue);
  }
  return row;
}

export type TaskEvent = Extract<EventType, `task.${string}`>;

function eventOf(task: TaskRow): Complete<EventData["task.claimed"]> {
  return {
    ...taskView(task),
    claims: task.claims,
    postponements: task.postponements || undefined,
    not_before_ts: task.notBeforeMs === null ? undefined : toTimestamp(task.notBeforeMs),
  };
}

/** Stores the state that follows an event, and the attempt that the event ends. A restore uses it too. */
export function moveTask(
  tx: Tx,
  message: TaskMessage,
  before: TaskRow,
  type: TaskEvent,
  change: Partial<TaskRow>,
): TaskRow {
  const next = { ...before, ...change };
  if (type === "task.claimed") next.claimedAtMs = tx.nowMs;
  if (next.state !== "claimed")
    Object.assign(next, { claimedAtMs: null, progress: null, sessionId: null });
  const after = storeTask(tx, message, before.state, next);
  recordAttempt(tx, type, before, after);
  return after;
}

export function changeTask(
  tx: Tx,
  message: TaskMessage,
  before: TaskRow,
  type: TaskEvent,
  change: Partial<TaskRow>,
): TaskRow {
  const after = moveTask(tx, message, before, type, change);
  const agents = [message.senderId, after.workerId ?? before.workerId].filter((id) => id !== null);
  emit(tx, type, eventOf(after), { agents });
  return after;
}

/** The state of a task that waits for no other. Delayed mail is never ready: the timed job sends it. */
export function startAt(
  tx: Tx,
  notBeforeMs: number | null,
  isMail = false,
): Pick<TaskRow, "state" | "dueAtMs" | "notBeforeMs"> {
  return notBeforeMs !== null && (isMail || notBeforeMs > tx.nowMs)
    ? { state: "delayed", dueAtMs: notBeforeMs, notBeforeMs }
    : { state: "ready", dueAtMs: null, notBeforeMs };
}

export interface Terms {
  maxAttempts?: number | undefined;
  notBeforeMs?: number | undefined;
  dependencies?: readonly Dependency[] | undefined;
}

export function enqueue(tx: Tx, message: TaskMessage, queue: string, terms: Terms): void {
  const { maxAttempts = DEFAULT_ATTEMPTS, notBeforeMs = null, dependencies = [] } = terms;
  addDependencies(tx, message.id, dependencies);
  const task = storeTask(tx, message, undefined, {
    id: message.id,
    queue,
    attempt: 0,
    maxAttempts,
    claims: 0,
    postponements: 0,
    claimedAtMs: null,
    progress: null,
    sessionId: null,
    nextId: null,
    lastError: null,
    ...unclaimed,
    ...(dependencies.every(({ met }) => met)
      ? startAt(tx, notBeforeMs)
      : { state: "blocked", notBeforeMs }),
  });
  const depends_on = dependencies.length > 0 ? dependencies.map(({ onId }) => onId) : undefined;
  emit(tx, "task.queued", { ...eventOf(task), depends_on }, { agents: [message.senderId] });
}

function lastWorkedAtMs(tx: Tx, queue: string): number | undefined {
  return queueNamed.get(tx, { name: queue })?.workedAtMs ?? undefined;
}

export function recordWorker(tx: Tx, queue: string, stepMs = ACTIVITY_STEP_MS): void {
  const workedAtMs = lastWorkedAtMs(tx, queue);
  if (tx.nowMs - (workedAtMs ?? 0) < stepMs) return;
  if (workedAtMs === undefined) showChange(tx, "worker");
  saveWorked.run(tx, { queue, nowMs: tx.nowMs });
}

/** A misspelt queue would otherwise take tasks in silence. */
export function warningsAbout(tx: Tx, queue: string): string[] {
  if (lastWorkedAtMs(tx, queue) !== undefined) return [];
  const near = nearNames(
    queue,
    worked.all(tx).map(({ name }) => name),
  );
  return [`No worker has ever used queue '${queue}'. The task waits for one.${didYouMean(near)}`];
}
