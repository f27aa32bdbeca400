import { z } from "zod";
import { ago, facts, left, rows, some, span } from "./brief.ts";
import {
  afterId,
  asAgent,
  duration,
  id,
  inProject,
  label,
  limited,
  pageOf,
  pageSize,
  plainName,
  timestamp,
  waitSeconds,
} from "./fields.ts";
import {
  content,
  delaySeconds,
  failure,
  importance,
  QUEUE_PREFIX,
  task,
  taskStates,
  waitingFor,
} from "./mail.ts";
import { heading, taskFacts, taskLine } from "./mail-brief.ts";
import { defineOperation } from "./operation.ts";
import {
  claimed,
  claimLines,
  collected,
  collectedLines,
  finished,
  finishedLine,
  lease,
} from "./tasks-brief.ts";

/** A queue is named with or without the prefix that its address has, and in any case. */
export const queue = z
  .string()
  .trim()
  .toLowerCase()
  .overwrite((name) => (name.startsWith(QUEUE_PREFIX) ? name.slice(QUEUE_PREFIX.length) : name))
  .pipe(plainName);

const claim = { ...asAgent, claim_id: label.min(1) };
const leaseSeconds = duration.default(600);

export const collectReplies = defineOperation({
  name: "collect_replies",
  description: "Get the replies to mail or tasks you sent. wait_seconds waits for all.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["POST", "/v1/projects/{project}/agents/{agent}/collect"],
  actor: "agent_name",
  briefDefaults: { mark_read: true },
  rare: ["min_replies", "mark_read"],
  input: {
    ...asAgent,
    message_ids: limited(z.array(id).min(1), "paths"),
    wait_seconds: waitSeconds.optional(),
    min_replies: z.int().min(1).optional(),
    after_id: afterId.optional(),
    mark_read: z.boolean().optional(),
  },
  output: collected,
  brief: (result, { input, nowMs }) => collectedLines(result, input.after_id, nowMs),
});

export const claimTask = defineOperation({
  name: "claim_task",
  description: "Take a queue's next task. Call finish_task before its lease ends.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/queues/{queue}/claims"],
  actor: "agent_name",
  input: {
    ...asAgent,
    queue,
    lease_seconds: leaseSeconds,
    wait_seconds: waitSeconds.optional(),
    serve: z.boolean().optional().describe("Wake me for tasks."),
  },
  output: z.object({ task: claimed.nullable() }),
  brief: (result, { nowMs }) =>
    result.task ? claimLines(result.task, nowMs) : "No task is ready.",
});

export const extendClaim = defineOperation({
  name: "extend_claim",
  description: "Restart your claim's lease, or report progress.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/claims/{claim_id}/extend"],
  actor: "agent_name",
  input: { ...claim, lease_seconds: leaseSeconds, progress: label.optional() },
  output: z.object(lease),
  brief: ({ lease_expires_ts }, { nowMs }) => `The lease ends in ${left(lease_expires_ts, nowMs)}.`,
});

export const watchClaim = defineOperation({
  name: "watch_claim",
  description:
    "Check that a claim is still yours. With wait_seconds, it is refused the moment that the task is cancelled or the claim lapses.",
  listed: "never",
  role: "write",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/claims/{claim_id}"],
  actor: "agent_name",
  input: { ...claim, wait_seconds: waitSeconds.optional() },
  output: z.object(lease),
});

export const finishTask = defineOperation({
  name: "finish_task",
  description:
    "End your claim with a result, or an error to have it retried. forward_to passes it to an agent or queue:NAME.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/claims/{claim_id}/finish"],
  actor: "agent_name",
  rare: ["attachments", "message_type"],
  input: {
    ...claim,
    ...content,
    error: failure,
    forward_to: label.min(1).optional(),
    retry: z.boolean().optional().describe("false, with error: give up."),
    retry_in_seconds: delaySeconds.optional().describe("Gives it back, using no attempt."),
  },
  output: finished,
  brief: (result, { nowMs }) => finishedLine(result, nowMs),
});

const namedTask = { ...asAgent, task_id: id };
const steered = task.extend({ waiting_for: waitingFor });

export const cancelTask = defineOperation({
  name: "cancel_task",
  description: "Cancel your task or delayed mail.",
  listed: "core",
  role: "write",
  effect: "destroy",
  route: ["POST", "/v1/projects/{project}/tasks/{task_id}/cancel"],
  actor: "agent_name",
  input: namedTask,
  output: steered,
  brief: (result, { nowMs }) => taskLine(result, nowMs),
});

export const requeueTask = defineOperation({
  name: "requeue_task",
  description: "Retry a dead or cancelled task.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/tasks/{task_id}/requeue"],
  actor: "agent_name",
  input: namedTask,
  output: steered,
  brief: (result, { nowMs }) => taskLine(result, nowMs),
});

const everyDead = {
  listed: "all",
  role: "write",
  actor: "agent_name",
  input: { ...asAgent, queue },
  output: z.object({
    task_ids: z.array(id),
    more: z.boolean().describe("It stopped at 1,000. Call it again."),
  }),
} as const;

function deadLine(verb: string, { task_ids, more }: z.output<typeof everyDead.output>): string {
  const done = some(task_ids.map((each) => `#${each}`)) || "nothing";
  return `${verb} ${done}.${more ? " There are more: call it again." : ""}`;
}

export const requeueDeadTasks = defineOperation({
  ...everyDead,
  name: "requeue_dead_tasks",
  description: "Requeue a queue's dead tasks that you sent. An admin requeues everyone's.",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/queues/{queue}/dead/requeue"],
  brief: (result) => deadLine("Requeued", result),
});

export const cancelDeadTasks = defineOperation({
  ...everyDead,
  name: "cancel_dead_tasks",
  description: "Cancel a queue's dead tasks that you sent. An admin cancels everyone's.",
  effect: "destroy",
  route: ["POST", "/v1/projects/{project}/queues/{queue}/dead/cancel"],
  brief: (result) => deadLine("Cancelled", result),
});

export const listQueues = defineOperation({
  name: "list_queues",
  description:
    "Show each queue's depth, claims, dead tasks and the age of its oldest waiting task.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/queues"],
  input: { ...inProject, limit: pageSize(100), cursor: label.optional() },
  output: pageOf(
    z.object({
      name: z.string(),
      depth: z.int().describe("Tasks that a worker could claim now."),
      retrying: z.int(),
      blocked: z.int(),
      delayed: z.int(),
      claimed: z.int(),
      dead: z.int(),
      oldest_age_seconds: z.int().nullable(),
      oldest_ts: timestamp.nullable(),
      last_worker_ts: timestamp.nullable(),
    }),
  ),
  brief: (page, { nowMs }) =>
    rows(
      page,
      "No queues.",
      (row) =>
        `${row.name}: ${facts(
          `${row.depth} ready`,
          row.claimed > 0 && `${row.claimed} claimed`,
          row.retrying > 0 && `${row.retrying} retrying`,
          row.blocked > 0 && `${row.blocked} blocked`,
          row.delayed > 0 && `${row.delayed} delayed`,
          row.dead > 0 && `${row.dead} dead`,
          row.oldest_age_seconds !== null &&
            `the oldest has waited ${span(row.oldest_age_seconds)}`,
          row.last_worker_ts ? `last worker ${ago(row.last_worker_ts, nowMs)}` : "no worker yet",
        )}`,
    ),
});

export const listTasks = defineOperation({
  name: "list_tasks",
  description: "List a queue's tasks.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/queues/{queue}/tasks"],
  rare: ["limit"],
  briefDefaults: { state: "unfinished" },
  ignored: ["agent_name"],
  input: {
    ...inProject,
    queue,
    state: z.enum(["unfinished", ...taskStates]).default("ready"),
    limit: pageSize(100),
    after_id: afterId.optional(),
  },
  output: pageOf(
    steered.extend({ from: z.string(), subject: z.string(), importance, created_ts: timestamp }),
  ),
  brief: (page, { input, nowMs }) =>
    rows(page, `No ${input.state} tasks.`, (row) => heading(row, nowMs, taskFacts(row, nowMs))),
});

export const listStuckTasks = defineOperation({
  name: "list_stuck_tasks",
  description:
    "List the tasks that can't start, because one that they depend on was cancelled or purged. With if_cancelled, those that cancelling this task would leave so.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/stuck-tasks"],
  input: {
    ...inProject,
    if_cancelled: id.optional(),
    limit: pageSize(100),
    after_id: afterId.default(0),
  },
  output: pageOf(task.extend({ subject: z.string(), waiting_for: waitingFor })),
});
