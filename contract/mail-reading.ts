import { z } from "zod";
import { count, rows, some } from "./brief.ts";
import {
  afterId,
  asAgent,
  id,
  inProject,
  isoTime,
  limited,
  maybeAsAgent,
  pageOf,
  pageSize,
  plainName,
  waitSeconds,
  warnings,
} from "./fields.ts";
import {
  addressed,
  inboxMessage,
  message,
  readState,
  recipientKinds,
  taskDetail,
  threadId,
  topic,
} from "./mail.ts";
import {
  addressees,
  attemptLines,
  byState,
  contentLines,
  heading,
  inboxPage,
  messageLines,
  owedByReader,
  taskLine,
} from "./mail-brief.ts";
import { defineOperation, retrySafe } from "./operation.ts";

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
    oldest_first: z.boolean().default(false).describe("By age alone, not agent by agent."),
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

function noMailIn(thread: string): string {
  const other = `For the thread that message ${thread} began, leave out the #.`;
  return `No mail in that thread.${thread.startsWith("#") ? ` ${other}` : ""}`;
}

export const getThread = defineOperation({
  name: "get_thread",
  description: "Read a thread. A message's id names the thread that it began.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/threads/{thread_id}"],
  actor: "agent_name",
  rare: ["include_bodies", "limit", "before_id"],
  input: {
    ...maybeAsAgent,
    thread_id: threadId,
    include_bodies: z.boolean().default(true),
    limit: pageSize(50),
    after_id: afterId.optional(),
    before_id: id.optional().describe("Reads backwards from here, newest first."),
  },
  output: pageOf(message),
  brief: (page, { input, nowMs }) =>
    rows(page, noMailIn(input.thread_id), (row) =>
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
