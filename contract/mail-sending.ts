import { z } from "zod";
import { warningLines } from "./brief.ts";
import {
  address,
  duration,
  id,
  inProject,
  label,
  limited,
  plainName,
  timestamp,
  warnings,
} from "./fields.ts";
import {
  addressed,
  body,
  content,
  DEFAULT_ATTEMPTS,
  delaySeconds,
  failure,
  importance,
  message,
  threadId,
  topic,
} from "./mail.ts";
import { sentLine } from "./mail-brief.ts";
import { defineOperation } from "./operation.ts";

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

const names = limited(z.array(address), "recipients");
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
