import { z } from "zod";
import { ago, facts, left, rows, span, words } from "./brief.ts";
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
  warnings,
} from "./fields.ts";
import { content, failure, importance, message, QUEUE_PREFIX, task, taskStates } from "./mail.ts";
import { heading, messageLines, taskFacts, taskLine } from "./mail-brief.ts";
import { defineOperation } from "./operation.ts";
import { collectedLines, finishedLine } from "./tasks-brief.ts";

/** A queue is named with or without the prefix that its address has, and in any case. */
const queue = z
  .string()
  .trim()
  .toLowerCase()
  .overwrite((name) => (name.startsWith(QUEUE_PREFIX) ? name.slice(QUEUE_PREFIX.length) : name))
  .pipe(plainName);

const claim = { ...asAgent, claim_id: label.min(1) };
const leaseSeconds = duration.default(600);
const lease = { claim_id: z.string(), lease_expires_ts: timestamp };

export const collectReplies = defineOperation({
  name: "collect_replies",
  description: "Get the replies to mail or tasks you sent. wait_seconds waits for all.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["POST", "/v1/projects/{project}/agents/{agent}/collect"],
  actor: "agent_name",
  rare: ["min_replies"],
  input: {
    ...asAgent,
    message_ids: limited(z.array(id).min(1), "paths"),
    wait_seconds: waitSeconds.optional(),
    min_replies: z.int().min(1).optional(),
  },
  output: z.object({
    replies: z.array(message),
    failed: z.array(
      z.object({ message_id: id, agent: z.string(), error: z.string(), reply_id: id.optional() }),
    ),
    missing: z.array(z.object({ message_id: id, agent: z.string(), state: z.string() })),
    warnings,
  }),
  brief: (collected, { nowMs }) => collectedLines(collected, nowMs),
});

export const claimTask = defineOperation({
  name: "claim_task",
  description: "Take a queue's next task. Call finish_task before its lease ends.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/queues/{queue}/claims"],
  actor: "agent_name",
  input: { ...asAgent, queue, lease_seconds: leaseSeconds, wait_seconds: waitSeconds.optional() },
  output: z.object({
    task: message
      .extend({
        ...lease,
        ...task.pick({ queue: true, attempt: true, max_attempts: true, last_error: true }).shape,
      })
      .nullable(),
  }),
  brief: ({ task: claimed }, { nowMs }) =>
    claimed
      ? [
          `Claimed task #${claimed.id}: ${facts(`claim_id ${claimed.claim_id}`, `lease ${left(claimed.lease_expires_ts, nowMs)}`, claimed.attempt > 1 && `attempt ${claimed.attempt} of ${claimed.max_attempts}`, claimed.last_error && `last error ${words(claimed.last_error)}`)}.`,
          messageLines(claimed, nowMs),
        ]
      : "No task is ready.",
});

export const extendClaim = defineOperation({
  name: "extend_claim",
  description: "Restart your claim's lease.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/claims/{claim_id}/extend"],
  actor: "agent_name",
  input: { ...claim, lease_seconds: leaseSeconds },
  output: z.object(lease),
  brief: ({ lease_expires_ts }, { nowMs }) => `The lease ends in ${left(lease_expires_ts, nowMs)}.`,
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
  input: { ...claim, ...content, error: failure, forward_to: label.min(1).optional() },
  output: z.object({
    task_id: id,
    state: task.shape.state,
    message_id: id.optional().describe("The reply, or the next stage's message."),
    retry_ts: timestamp.optional(),
    warnings,
  }),
  brief: (finished, { nowMs }) => finishedLine(finished, nowMs),
});

const namedTask = { ...asAgent, task_id: id };

export const cancelTask = defineOperation({
  name: "cancel_task",
  description: "Cancel a task you sent.",
  listed: "core",
  role: "write",
  effect: "destroy",
  route: ["POST", "/v1/projects/{project}/tasks/{task_id}/cancel"],
  actor: "agent_name",
  input: namedTask,
  output: task,
  brief: (result, { nowMs }) => taskLine(result, nowMs),
});

export const requeueTask = defineOperation({
  name: "requeue_task",
  description: "Retry a dead task you sent.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/tasks/{task_id}/requeue"],
  actor: "agent_name",
  input: namedTask,
  output: task,
  brief: (result, { nowMs }) => taskLine(result, nowMs),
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
      claimed: z.int(),
      dead: z.int(),
      oldest_age_seconds: z.int().nullable(),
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
  input: {
    ...inProject,
    queue,
    state: z.enum(taskStates).default("ready"),
    limit: pageSize(100),
    after_id: afterId.optional(),
  },
  output: pageOf(
    task.extend({ from: z.string(), subject: z.string(), importance, created_ts: timestamp }),
  ),
  brief: (page, { input, nowMs }) =>
    rows(page, `No ${input.state} tasks.`, (row) => heading(row, nowMs, taskFacts(row, nowMs))),
});
