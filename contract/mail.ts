import { z } from "zod";
import { attachingList, attachment } from "./attachments.ts";
import { count, rows, some, warningLines } from "./brief.ts";
import {
  address,
  afterId,
  asAgent,
  duration,
  id,
  inProject,
  isoTime,
  jsonObject,
  label,
  limited,
  maybeAsAgent,
  note,
  pageOf,
  pageSize,
  plainName,
  timestamp,
  WEEK_SECONDS,
  waitSeconds,
  warnings,
} from "./fields.ts";
import {
  addressees,
  attemptLines,
  byState,
  contentLines,
  heading,
  inboxPage,
  messageLines,
  owedByReader,
  sentLine,
  taskLine,
} from "./mail-brief.ts";
import { defineOperation, retrySafe } from "./operation.ts";
import { outcomes } from "./task-record.ts";

export const SUBJECT_CHARACTERS = 200;
export const DEFAULT_ATTEMPTS = 3;

/** Lowest first. A message stores its index here. */
export const importances = ["low", "normal", "high", "urgent"] as const;
export type Importance = (typeof importances)[number];
export const importance = z.enum(importances);

export const recipientKinds = ["to", "cc", "bcc"] as const;
export type RecipientKind = (typeof recipientKinds)[number];

export const threadId = z
  .string()
  .trim()
  .regex(
    /^#?[A-Za-z0-9][\w./:#@+-]{0,127}$/,
    "must be 1 to 128 letters, digits or . _ - / : # @ +, starting with a letter or digit",
  )
  // A brief answer writes the id of a thread's first message as #12.
  .overwrite((text) => text.replace(/^#/, ""));
export const topic = z
  .string()
  .trim()
  .regex(
    /^[A-Za-z0-9_-]{1,64}$/,
    "is not valid. Topic names are 1 to 64 letters, digits, '_' or '-'",
  )
  .describe("Up to 64 letters, digits, _ or -");
export const body = limited(z.string(), "body_bytes");
const names = limited(z.array(address), "recipients");

/** Mail to `queue:NAME` is a task for one worker. */
export const QUEUE_PREFIX = "queue:";

export const taskStates = [
  "blocked",
  "delayed",
  "ready",
  "claimed",
  "retrying",
  "done",
  "forwarded",
  "dead",
  "cancelled",
] as const;
export type TaskState = (typeof taskStates)[number];

export const task = z.object({
  id,
  queue: z.string(),
  state: z.enum(taskStates),
  attempt: z.int(),
  max_attempts: z.int(),
  worker: z.string().optional(),
  due_ts: timestamp.optional().describe("When its lease, back-off or delay ends."),
  last_error: z.string().optional(),
  progress: z.string().optional().describe("What its worker last said, while it is claimed."),
  next_id: id.optional().describe("Its result, its next stage, or the notice of its death."),
});
export type Task = z.output<typeof task>;

export const waitingFor = z
  .array(z.object({ id, state: z.string() }))
  .optional()
  .describe("For a blocked task, the dependencies that have no result yet. Stuck ones come first.");

const attempt = z.object({
  worker: z.string(),
  started_ts: timestamp.optional(),
  ended_ts: timestamp,
  outcome: z.enum(outcomes),
  error: z.string().optional(),
  progress: z.string().optional(),
});

const taskDetail = task.extend({
  depends_on: z.array(id).optional(),
  waiting_for: waitingFor,
  attempts: z.array(attempt).optional().describe("The claims that have ended, oldest first."),
});
export type TaskDetail = z.output<typeof taskDetail>;

/** What a message says: prose, data, or both. */
export const content = {
  body_md: body.optional(),
  payload: limited(jsonObject, "payload_bytes").optional(),
  message_type: plainName.optional(),
  attachments: attachingList,
};
export const delaySeconds = z.int().min(0).max(WEEK_SECONDS);
export const failure = note.min(1).optional();

export const message = z.object({
  id,
  project_id: z.int(),
  sender_id: z.int(),
  thread_id: z.string().nullable(),
  topic: z.string().nullable(),
  subject: z.string(),
  importance,
  ack_required: z.boolean(),
  created_ts: timestamp,
  attachments: z.array(attachment),
  from: z.string(),
  reply_to: id.optional(),
  verified_sender: z.literal(true).optional(),
  message_type: z.string().optional(),
  type_version: z.int().optional(),
  error: z.string().optional(),
  body_md: z.string().optional(),
  payload: jsonObject.optional(),
});
export type Message = z.output<typeof message>;

const readState = { read_at: timestamp.nullable(), acknowledged_at: timestamp.nullable() };
export const inboxMessage = message.extend({ kind: z.enum(recipientKinds), ...readState });
export type InboxMessage = z.output<typeof inboxMessage>;

export const addressed = message.extend({
  to: z.array(z.string()),
  cc: z.array(z.string()),
  bcc: z.array(z.string()),
});

const delivery = {
  deliveries: z.array(z.object({ project: z.string(), payload: addressed })),
  count: z.int(),
  held: z.array(z.string()).optional().describe("Recipients who have not registered yet."),
  skipped: z
    .array(z.string())
    .optional()
    .describe("Agents too long idle for a broadcast, or closed to it."),
  warnings,
};

const sent = z.object({
  id,
  due_ts: timestamp.optional().describe("When its delay ends."),
  ...delivery,
  verified_sender: z.boolean(),
  attachments: message.shape.attachments,
});

const addressing = { to: names.optional(), cc: names.optional(), bcc: names.optional() };

const pinned = z.boolean().optional().describe("A standing decision, shown to all at start");

const draft = {
  ...addressing,
  subject: body.optional(),
  ...content,
  importance: importance.default("normal"),
  ack_required: z.boolean().default(false),
  thread_id: threadId.optional().describe("Any name without spaces"),
  topic: topic.optional(),
  pinned,
  broadcast: z.boolean().default(false).describe("To everyone, instead of to"),
  hold_seconds: duration.optional().describe("Keep for an agent not yet registered"),
  max_attempts: z.int().min(1).max(100).default(DEFAULT_ATTEMPTS),
  delay_seconds: delaySeconds.optional().describe("Deliver later"),
  depends_on: limited(z.array(id), "paths").optional().describe("Tasks that must be done first."),
};

const batchEntry = z.object({
  sender_name: plainName.optional(),
  ...draft,
  ref: label
    .regex(/\D/, "must not be a number, which would be read as a task's id")
    .optional()
    .describe("A name for later entries' depends_on."),
  depends_on: limited(z.array(label), "paths")
    .optional()
    .describe("Task ids, or the refs of earlier entries."),
});

export const sendMessage = defineOperation({
  name: "send_message",
  description:
    "Send a subject with body_md, or a payload. to takes agent names, Name@project, overseer (the human) or queue:NAME (a task for one worker).",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/messages"],
  actor: "sender_name",
  ignored: ["convert_images", "auto_contact_if_blocked"],
  rare: ["bcc", "topic", "max_attempts", "attachments"],
  input: { ...inProject, sender_name: plainName, ...draft },
  output: sent,
  brief: sentLine,
});

export const sendMessageBatch = defineOperation({
  name: "send_message_batch",
  description:
    "Send up to 100 messages, all or none. Each takes send_message's arguments; sender_name here is the default.",
  listed: "all",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/messages/batch"],
  actor: "sender_name",
  input: {
    ...inProject,
    sender_name: plainName.optional(),
    messages: limited(z.array(batchEntry).min(1), "batch_messages"),
  },
  output: z.object({ result: z.array(sent), count: z.int() }),
  brief: ({ result }) => [
    result.map(sentLine),
    warningLines(...result.map((each) => each.warnings)),
  ],
});

export const replyMessage = defineOperation({
  name: "reply_message",
  description: "Answer a message's sender. error reports a failure.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/messages/{message_id}/replies"],
  actor: "sender_name",
  briefDefaults: { mark_read: true },
  rare: [
    "cc",
    "bcc",
    "subject_prefix",
    "importance",
    "ack_required",
    "attachments",
    "message_type",
    "mark_read",
    "pinned",
  ],
  input: {
    ...inProject,
    message_id: id,
    sender_name: plainName,
    ...content,
    error: failure,
    final: z.boolean().optional().describe("false: your answer is still to come."),
    ...addressing,
    subject_prefix: label.default("Re:"),
    importance: importance.optional(),
    ack_required: z.boolean().default(false),
    pinned,
    mark_read: z.boolean().optional().describe("Marks the answered message read."),
  },
  output: addressed.extend(delivery),
  brief: sentLine,
});

/** A call that marks mail read takes an idempotency key, so that a lost answer loses no mail. */
const marking = { mark_read: z.boolean().default(false), ...retrySafe };
const inbox = pageOf(inboxMessage).extend({
  marked_read: z.array(id).optional().describe("With mark_read, those that were unread until now."),
});

export const fetchInbox = defineOperation({
  name: "fetch_inbox",
  description:
    "List your mail, newest first; oldest first with after_id or since_ts. mark_read gives the bodies and marks them read.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/agents/{agent}/inbox"],
  actor: "agent_name",
  rare: ["urgent_only", "unacknowledged_only", "thread_id", "topic", "message_type"],
  input: {
    ...asAgent,
    limit: pageSize(20),
    include_bodies: z.boolean().optional(),
    unread_only: z.boolean().default(false),
    ...marking,
    urgent_only: z.boolean().default(false),
    unacknowledged_only: z.boolean().default(false),
    thread_id: threadId.optional(),
    topic: topic.optional(),
    message_type: plainName.optional(),
    since_ts: isoTime.optional(),
    after_id: afterId.optional(),
    before_id: id.optional(),
  },
  output: inbox,
  brief: (page, { input, nowMs }) => [
    inboxPage(page, {
      none: input.unread_only ? "No unread mail." : "No mail.",
      unreadOnly: input.unread_only,
      nowMs,
    }),
    page.result.length > 0 &&
      !(input.include_bodies ?? input.mark_read) &&
      "Pass mark_read or include_bodies to read them.",
  ],
});

export const waitForMail = defineOperation({
  name: "wait_for_mail",
  description: "Wait for unread mail. mark_read marks what it returns.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/agents/{agent}/inbox/wait"],
  actor: "agent_name",
  rare: ["message_type", "limit", "include_bodies"],
  input: {
    ...asAgent,
    wait_seconds: waitSeconds.default(30),
    ...marking,
    after_id: afterId.default(0),
    thread_id: threadId.optional(),
    message_type: plainName.optional(),
    limit: pageSize(20),
    include_bodies: z.boolean().default(true),
  },
  output: inbox,
  brief: (page, { input, nowMs }) => [
    inboxPage(page, {
      none: `No new mail in ${count(input.wait_seconds, "second")}.`,
      unreadOnly: true,
      nowMs,
    }),
    page.result.length > 0 &&
      !input.mark_read &&
      "The next wait returns these again, unless you mark them read.",
  ],
});

export const listUnacknowledged = defineOperation({
  name: "list_unacknowledged",
  description: "List who owes an acknowledgement for which message, agent by agent, oldest first.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/unacknowledged"],
  input: {
    ...inProject,
    older_than_seconds: z.int().min(0).default(0),
    limit: pageSize(100),
    cursor: z
      .string()
      .regex(/^-?\d{1,15}:\d{1,15}$/, "must be the cursor that the last page gave")
      .optional(),
  },
  output: pageOf(inboxMessage.extend({ agent: z.string() })),
  brief: (page, { nowMs }) =>
    rows(
      page,
      "Nobody owes one.",
      (row) => `${row.agent} has not acknowledged ${heading(row, nowMs)}`,
    ),
});

export const getMessage = defineOperation({
  name: "get_message",
  description: "Read a message or task, and see who has read it.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/messages/{message_id}"],
  actor: "agent_name",
  readInParts: true,
  input: { ...maybeAsAgent, message_id: id },
  output: addressed.extend({
    recipients: z.array(
      z.object({
        name: z.string(),
        kind: z.enum(recipientKinds),
        state: z.enum([
          "delayed",
          "cancelled",
          "held",
          "lapsed",
          "delivered",
          "read",
          "acknowledged",
          "queued",
          "sent",
          "bounced",
        ]),
        ...readState,
      }),
    ),
    pinned: z.literal(true).optional(),
    task: taskDetail.optional(),
    origin_id: id
      .optional()
      .describe("If a worker forwarded it, the task that began the pipeline."),
  }),
  brief: (found, { reader, nowMs, part }) => [
    heading(found, nowMs, addressees(found), found.pinned && "pinned"),
    contentLines(found, part),
    byState(found.recipients),
    owedByReader(found, reader),
    found.task && [taskLine(found.task, nowMs), attemptLines(found.task)],
  ],
});

export const getThread = defineOperation({
  name: "get_thread",
  description: "Read a thread. A message's id names the thread that it began.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/threads/{thread_id}"],
  actor: "agent_name",
  rare: ["include_bodies", "limit"],
  input: {
    ...maybeAsAgent,
    thread_id: threadId,
    include_bodies: z.boolean().default(true),
    limit: pageSize(50),
    after_id: afterId.optional(),
  },
  output: pageOf(message),
  brief: (page, { nowMs }) =>
    rows(page, "No mail in that thread.", (row) =>
      messageLines({ ...row, thread_id: null }, nowMs),
    ),
});

const namedMessages = {
  ...asAgent,
  message_id: id.optional(),
  message_ids: limited(z.array(id).min(1), "paths").optional(),
};
const marked = {
  message_id: id.describe("The first that was named. The times are its times."),
  message_ids: z.array(id).optional().describe("With message_ids, those that are marked now."),
  warnings,
};

function markedIds(result: { message_id: number; message_ids?: number[] }, all: boolean): string {
  const ids = result.message_ids ?? (all ? [result.message_id] : []);
  return some(ids.map((each) => `#${each}`)) || "nothing";
}

export const markMessageRead = defineOperation({
  name: "mark_message_read",
  description: "Mark mail as read.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/messages/read"],
  routeForOne: ["POST", "/v1/projects/{project}/messages/{message_id}/read"],
  actor: "agent_name",
  rare: ["message_id"],
  input: namedMessages,
  output: z.object({ ...marked, read: z.boolean(), read_at: readState.read_at }),
  brief: (result) => `Marked ${markedIds(result, result.read)} read.`,
});

export const acknowledgeMessage = defineOperation({
  name: "acknowledge_message",
  description: "Confirm mail that asks for it. Marks it read.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/messages/acknowledge"],
  routeForOne: ["POST", "/v1/projects/{project}/messages/{message_id}/acknowledge"],
  actor: "agent_name",
  input: namedMessages,
  output: z.object({ ...marked, acknowledged: z.boolean(), ...readState }),
  brief: (result) => `Acknowledged ${markedIds(result, result.acknowledged)}.`,
});
