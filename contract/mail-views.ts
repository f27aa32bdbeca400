import { z } from "zod";
import { count, type Lines, rows, some, term, words } from "./brief.ts";
import { asAgent, maybeAsAgent, note, pageOf, pageSize } from "./fields.ts";
import { addressed, message, threadId, topic, withoutHash } from "./mail.ts";
import { addressees, heading, messageLines } from "./mail-brief.ts";
import { fetchInbox } from "./mail-reading.ts";
import { defineOperation } from "./operation.ts";

const { since_ts, after_id, before_id } = fetchInbox.input.shape;
const cursors = { since_ts, after_id, before_id };

export const fetchTopic = defineOperation({
  name: "fetch_topic",
  description:
    "List the project's mail with a topic, newest first; with after_id or since_ts, oldest first.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/topics/{topic_name}"],
  actor: "agent_name",
  input: {
    ...maybeAsAgent,
    topic_name: topic,
    // mcp_agent_mail reads a limit below 1 as 1 here, though not in fetch_inbox.
    limit: z.int().default(50),
    include_bodies: z.boolean().default(true),
    ...cursors,
  },
  output: pageOf(message),
  brief: (page, { nowMs }) =>
    rows(page, "No mail has that topic.", (row) => messageLines(row, nowMs)),
});

export const fetchOutbox = defineOperation({
  name: "fetch_outbox",
  description:
    "List the mail you sent, ordered like fetch_inbox. In a busy project, a page may be short or empty and still have more.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/agents/{agent}/outbox"],
  actor: "agent_name",
  input: {
    ...asAgent,
    limit: pageSize(20),
    include_bodies: z.boolean().default(false),
    ...cursors,
  },
  output: pageOf(addressed),
  brief: (page, { nowMs }) =>
    rows(page, "No sent mail here.", (row) => messageLines(row, nowMs, addressees(row))),
});

export const listMail = defineOperation({
  name: "list_messages",
  description:
    "List all of the project's mail without bodies, newest first; with after_id or since_ts, oldest first.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/messages"],
  actor: "agent_name",
  input: { ...maybeAsAgent, limit: pageSize(20), ...cursors },
  output: pageOf(addressed),
  brief: (page, { nowMs }) => rows(page, "No mail.", (row) => heading(row, nowMs, addressees(row))),
});

const lines = z.array(z.string());
const mentions = z.array(z.object({ name: z.string(), count: z.int() }));

const summary = z.object({
  participants: lines,
  key_points: lines,
  action_items: lines,
  total_messages: z.int().describe("The messages that it covers."),
  open_actions: z.int(),
  done_actions: z.int(),
  mentions,
  code_references: lines.optional(),
  truncated: z.literal(true).optional().describe("The thread goes on. get_thread has the rest."),
});
export type Summary = z.output<typeof summary>;

export const threadDigest = z.object({
  thread_id: z.string(),
  summary,
  examples: z.array(message.pick({ id: true, subject: true, from: true, created_ts: true })),
});

type Digest = z.output<typeof threadDigest>;

export function digestLines(
  {
    thread_id,
    summary,
    examples,
  }: Omit<Digest, "examples"> & { examples?: Digest["examples"] | undefined },
  nowMs: number,
): Lines {
  const { total_messages, participants, code_references } = summary;
  return [
    `Thread ${term(thread_id)}: ${count(total_messages, "message")} from ${some(participants) || "nobody"}.`,
    summary.key_points.map((point) => `Point: ${words(point)}`),
    summary.action_items.map((item) => `Action: ${words(item)}`),
    code_references && `Files: ${some(code_references.map(term))}`,
    examples?.map((example) => heading(example, nowMs)),
    summary.truncated && "The thread goes on. get_thread has the rest.",
  ];
}

export function threadIdsIn(list: string): string[] {
  return [...new Set(list.split(",").map((id) => withoutHash(id.trim())))].filter(
    (id) => id !== "",
  );
}

export const summarizeThread = defineOperation({
  name: "summarize_thread",
  description:
    "Extract a thread's bullet points, action items, mentions and file names. Ids with commas between them give threads and aggregate instead.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/threads/{thread_id}/summary"],
  actor: "agent_name",
  input: {
    ...maybeAsAgent,
    thread_id: note.refine(
      (list) => z.array(threadId).min(1).safeParse(threadIdsIn(list)).success,
      "must be a thread id (1 to 128 letters, digits or . _ - / : # @ +), or several with commas between them",
    ),
    include_examples: z.boolean().default(false),
    per_thread_limit: pageSize(50),
  },
  output: threadDigest.partial().extend({
    threads: z.array(threadDigest.omit({ examples: true })).optional(),
    aggregate: z
      .object({ top_mentions: mentions, action_items: lines, key_points: lines })
      .optional(),
  }),
  brief: ({ thread_id, summary, examples, threads }, { nowMs }) =>
    thread_id !== undefined && summary
      ? digestLines({ thread_id, summary, examples }, nowMs)
      : threads?.map((thread) => digestLines(thread, nowMs)),
});
