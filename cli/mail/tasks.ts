import type { Result, Row } from "../../client/index.ts";
import { facts, some, span } from "../../contract/brief.ts";
import type { Attempt } from "../../contract/task-record.ts";
import { when } from "../terminal/output.ts";
import { safeLine } from "../terminal/print.ts";
import { table } from "../terminal/table.ts";

type Message = Result<"get_message">;
type Task = NonNullable<Message["task"]>;

/** A list has one line for a task. `show` has the whole error. */
const ERROR_CHARACTERS = 80;

export function queueTable(queues: Row<"list_queues">[]): string {
  return table(queues, {
    QUEUE: ({ name }) => name,
    READY: ({ depth }) => depth,
    CLAIMED: ({ claimed }) => claimed,
    RETRYING: ({ retrying }) => retrying,
    BLOCKED: ({ blocked }) => blocked,
    DELAYED: ({ delayed }) => delayed,
    DEAD: ({ dead }) => dead,
    OLDEST: ({ oldest_age_seconds: age }) => (age === null ? "" : span(age)),
    "LAST WORKER": ({ last_worker_ts }) => (last_worker_ts ? when(last_worker_ts) : "never"),
  });
}

/** Who has it, or what it waits for. */
function standing({ state, worker, progress, due_ts, waiting_for, next_id }: Task): string {
  if (state === "claimed") return `${worker}${progress ? `: ${progress}` : ""}`;
  if (waiting_for) return `waits for ${some(waiting_for.map((on) => `${on.id} (${on.state})`))}`;
  if (due_ts) return `due ${when(due_ts)}`;
  return next_id === undefined || state === "dead" ? "" : `see message ${next_id}`;
}

export function taskTable(tasks: Row<"list_tasks">[]): string {
  return table(tasks, {
    ID: ({ id }) => id,
    QUEUE: ({ queue }) => queue,
    STATE: ({ state }) => state,
    TRIED: ({ attempt, max_attempts }) => `${attempt}/${max_attempts}`,
    FROM: ({ from }) => from,
    SUBJECT: ({ subject }) => subject,
    NOW: (task) =>
      facts(
        standing(task),
        ["dead", "retrying"].includes(task.state) && task.last_error?.slice(0, ERROR_CHARACTERS),
      ),
  });
}

function attemptTable(attempts: Attempt[]): string {
  return table(attempts, {
    WORKER: ({ worker }) => worker,
    ENDED: ({ ended_ts }) => when(ended_ts),
    TOOK: ({ started_ts, ended_ts }) =>
      started_ts ? span((Date.parse(ended_ts) - Date.parse(started_ts)) / 1000) : "",
    OUTCOME: ({ outcome }) => outcome,
    SAID: ({ progress, error }) => facts(progress, error),
  });
}

export function describeTask({ id, from, to, subject, created_ts }: Message, task: Task): string {
  const { state, attempt, max_attempts, depends_on, attempts, last_error } = task;
  const lines = [
    `Task ${id}: ${subject}`,
    `Sent by ${from} to ${some(to)}, ${when(created_ts)}`,
    `State: ${facts(state, attempt > 0 && `attempt ${attempt} of ${max_attempts}`, standing(task))}`,
    depends_on && `Depends on: ${depends_on.join(", ")}`,
    !attempts && last_error && `Last error: ${last_error}`,
  ];
  const head = lines.flatMap((line) => (line ? safeLine(line) : [])).join("\n");
  return attempts ? `${head}\n\n${attemptTable(attempts)}` : head;
}
