import { z } from "zod";
import { isForeign } from "./address.ts";
import { type Lines, rows, words } from "./brief.ts";
import { limited, maybeAsAgent, pageOf, pageSize, warnings } from "./fields.ts";
import { message } from "./mail.ts";
import { heading } from "./mail-brief.ts";
import { defineOperation } from "./operation.ts";

/** mcp_agent_mail's way to ask for every hit. Here it asks for the largest page. */
export const NO_LIMIT = -1;

const query = limited(z.string(), "query_characters");
const cursor = z
  .string()
  .regex(/^\d{1,16}((-\d{1,16}){3})?$/, "must be the cursor that the last page gave")
  .optional();
const hit = message
  .pick({
    id: true,
    subject: true,
    importance: true,
    created_ts: true,
    thread_id: true,
    from: true,
  })
  .extend({ ack_required: z.int().min(0).max(1), snippet: z.string() });

export type SearchHit = z.output<typeof hit>;

function hitLines(row: SearchHit, nowMs: number, where?: string): Lines {
  const excerpt = row.snippet !== row.subject && row.snippet;
  return [heading(row, nowMs, where), excerpt && `excerpt: ${words(excerpt, 400)}`];
}

export const searchMessages = defineOperation({
  name: "search_messages",
  description:
    'Search all mail. Takes words, "phrases", prefix*, OR, NOT, subject:, from:, to:, thread:, topic:, type:, after: and before: (a date, or 7d).',
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/search"],
  showsWholePage: true,
  actor: "agent_name",
  input: {
    ...maybeAsAgent,
    query,
    limit: z
      .int()
      .refine((rows) => rows >= 1 || rows === NO_LIMIT, "must be at least 1")
      .default(20),
    cursor,
  },
  output: pageOf(hit).extend({ warnings }),
  brief: (page, { nowMs }) => rows(page, "No mail matches.", (row) => hitLines(row, nowMs)),
});

export const searchWorkspace = defineOperation({
  name: "search_workspace",
  description:
    "Search every project that this key may read, project by project, best match first in each. It takes the queries of search_messages, and may miss the last few seconds of mail.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/search"],
  input: {
    query,
    limit: pageSize(20),
    cursor,
  },
  output: pageOf(hit.extend({ project: z.string(), project_id: z.int() })).extend({ warnings }),
  brief: (page, { nowMs }) =>
    rows(page, "No mail matches.", (row) =>
      // The overseer of another project is not this reader's.
      hitLines(
        { ...row, from: isForeign(row.from) ? row.from : `${row.from}@${row.project}` },
        nowMs,
        `in project ${row.project}`,
      ),
    ),
});
