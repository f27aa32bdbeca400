import { z } from "zod";
import { attachingList, attachment } from "./attachments.ts";
import { id, jsonObject, limited, note, plainName, timestamp } from "./fields.ts";
import { WEEK_SECONDS } from "./limits.ts";
import { outcomes } from "./task-record.ts";

export const SUBJECT_CHARACTERS = 200;
export const DEFAULT_ATTEMPTS = 3;

/** Lowest first. A message stores its index here. */
export const importances = ["low", "normal", "high", "urgent"] as const;
export type Importance = (typeof importances)[number];
export const importance = z.enum(importances);

export const importanceSynonyms: ReadonlyMap<string, Importance> = new Map([
  ["medium", "normal"],
  ["critical", "urgent"],
]);

export const recipientKinds = ["to", "cc", "bcc"] as const;
export type RecipientKind = (typeof recipientKinds)[number];

/** `#bug` is the thread `bug`. `#61` is an issue's number, and `61` would be the thread of message 61. */
export function withoutHash(thread: string): string {
  return thread.replace(/^#(?!\d+$)/, "");
}

export const threadId = z
  .string()
  .trim()
  .regex(
    /^#?[A-Za-z0-9][\w./:#@+-]{0,127}$/,
    "must be 1 to 128 letters, digits or . _ - / : # @ +, starting with a letter or digit",
  )
  .overwrite(withoutHash);
export const topic = z
  .string()
  .trim()
  .regex(
    /^[A-Za-z0-9_-]{1,64}$/,
    "is not valid. Topic names are 1 to 64 letters, digits, '_' or '-'",
  )
  .describe("Up to 64 letters, digits, _ or -");
export const body = limited(z.string(), "body_bytes");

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

export const taskDetail = task.extend({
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

export const readState = { read_at: timestamp.nullable(), acknowledged_at: timestamp.nullable() };
export const inboxMessage = message.extend({ kind: z.enum(recipientKinds), ...readState });
export type InboxMessage = z.output<typeof inboxMessage>;

export const addressed = message.extend({
  to: z.array(z.string()),
  cc: z.array(z.string()),
  bcc: z.array(z.string()),
});
