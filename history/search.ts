import { and, eq, inArray, isNotNull } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { logFailure } from "../common/log.ts";
import { itemsOf } from "../common/sql.ts";
import type { Caller } from "../contract/access.ts";
import { MailError } from "../contract/errors.ts";
import type { Page } from "../contract/fields.ts";
import type { SearchHit } from "../contract/search.ts";
import { microsToTimestamp } from "../contract/time.ts";
import type { Scope } from "./ranking.ts";
import { type HistoryRow, messages, projects } from "./schema.ts";
import { type Finder, snippetOf } from "./snippet.ts";

const shown = {
  key: messages.key,
  id: messages.id,
  createdAtUs: messages.createdAtUs,
  threadId: messages.threadId,
  sender: messages.sender,
  importance: messages.importance,
  ackRequired: messages.ackRequired,
  subject: messages.subject,
  payload: messages.payload,
  body: messages.body,
};

const MOST_WARNINGS = 20;

export type ShownRow = Pick<HistoryRow, keyof typeof shown>;

export function searchUnavailable(why = "is down or still catching up"): MailError {
  return new MailError(
    "SEARCH_UNAVAILABLE",
    `The search index ${why}. Mail is not affected. Try again shortly.`,
  );
}

/** Turns a failure of D1 into a refusal that the caller can retry. */
export async function inHistory<Result>(queries: () => Promise<Result>): Promise<Result> {
  try {
    return await queries();
  } catch (error) {
    if (error instanceof MailError) throw error;
    // Drizzle's own message repeats the query's parameters.
    logFailure("search.failed", error instanceof Error ? (error.cause ?? error) : error);
    throw searchUnavailable();
  }
}

export function hitView(message: Omit<ShownRow, "key">, finder: Finder): SearchHit {
  return {
    id: message.id,
    subject: message.subject,
    importance: message.importance,
    ack_required: message.ackRequired,
    created_ts: microsToTimestamp(message.createdAtUs),
    thread_id: message.threadId,
    from: message.sender,
    snippet: snippetOf([message.body, message.payload, message.subject], finder),
  };
}

/** A page that holds all it was given has more after it if the search stopped at `rest`. */
export function continued<Row>(page: Page<Row>, rest: string | undefined): Page<Row> {
  if (page.has_more || rest === undefined) return page;
  return { ...page, has_more: true, next: { cursor: rest } };
}

/** The rows with these keys, and the caller's projects that have a warning. */
export async function readHits(
  databases: Scope["databases"],
  { workspace, projectId }: Caller,
  keys: readonly number[],
): Promise<{ rows: Map<number, ShownRow>; warned: { id: number; warning: string | null }[] }> {
  const scope = projectId === null ? undefined : eq(projects.id, projectId);
  const answers = await Promise.all(
    databases.map((database) => {
      const db = drizzle(database);
      return db.batch([
        db
          .select(shown)
          .from(messages)
          .where(inArray(messages.key, itemsOf(JSON.stringify(keys)))),
        db
          .select({ id: projects.id, warning: projects.warning })
          .from(projects)
          .where(and(eq(projects.workspace, workspace), isNotNull(projects.warning), scope))
          .limit(MOST_WARNINGS),
      ]);
    }),
  );
  return {
    rows: new Map(answers.flatMap(([rows]) => rows.map((row) => [row.key, row]))),
    warned: answers.flatMap(([, warned]) => warned),
  };
}
