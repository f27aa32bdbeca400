import { z } from "zod";
import { ago, count, facts, rows, some, term, words } from "./brief.ts";
import { id, maybeAsAgent, pageOf, pageSize, timestamp } from "./fields.ts";
import { importance } from "./mail.ts";
import { defineOperation } from "./operation.ts";

const thread = z.object({
  thread_id: z.string(),
  subject: z.string().describe("That of its first message."),
  message_count: z.int(),
  participants: z
    .array(z.string())
    .describe("Up to 20 who wrote or were sent its first or recent messages, and never a bcc."),
  last_id: id,
  last_from: z.string(),
  last_importance: importance,
  last_ts: timestamp,
});
export type Thread = z.output<typeof thread>;

export const listThreads = defineOperation({
  name: "list_threads",
  description:
    "List threads with their participants, the one with the latest mail first. In a busy project, a page may be short or empty and still have more.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/threads"],
  actor: "agent_name",
  input: {
    ...maybeAsAgent,
    limit: pageSize(20),
    cursor: z
      .string()
      .regex(/^\d{1,10}-\d{1,10}$/, "must be the cursor that the last page gave")
      .optional(),
  },
  output: pageOf(thread),
  brief: (page, { nowMs }) =>
    rows(page, "No threads here.", (row) => {
      const about = facts(
        count(row.message_count, "message"),
        `last #${row.last_id} ${ago(row.last_ts, nowMs)}`,
        `with ${some(row.participants)}`,
      );
      return `Thread ${term(row.thread_id)}, ${about}: ${words(row.subject)}`;
    }),
});
