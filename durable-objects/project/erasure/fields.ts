import { type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { REDACTED } from "../../../contract/erasure.ts";
import type { EventType } from "../../../contract/events.ts";
import { type MessageRow, messages } from "../mail/schema.ts";
import { attempts, type TaskRow, tasks } from "../queues/schema.ts";

// What erasing a message does to each column and each type of event. Every one is listed, so a new
// one fails to compile until someone has decided whether it can hold a message's words.

/** Drizzle leaves a column that is set to undefined as it is. */
const KEPT = undefined;

type Erased<Row> = { [Column in keyof Row]: Row[Column] | SQL | typeof KEPT };

function redactedIfSet(column: SQLWrapper): SQL {
  return sql`case when ${column} is not null then ${REDACTED} end`;
}

export const erasedMessage = {
  subject: REDACTED,
  body: "",
  payload: null,
  attachments: null,
  error: redactedIfSet(messages.error),
  // The empty body, as JSON.
  size: 2,
  id: KEPT,
  senderId: KEPT,
  sender: KEPT,
  verified: KEPT,
  createdAtUs: KEPT,
  threadId: KEPT,
  replyTo: KEPT,
  topic: KEPT,
  importance: KEPT,
  ackRequired: KEPT,
  messageType: KEPT,
  typeVersion: KEPT,
  originId: KEPT,
  foreignId: KEPT,
  addresses: KEPT,
} satisfies Erased<MessageRow>;

export const erasedTask = {
  lastError: redactedIfSet(tasks.lastError),
  progress: redactedIfSet(tasks.progress),
  id: KEPT,
  queue: KEPT,
  state: KEPT,
  rank: KEPT,
  attempt: KEPT,
  maxAttempts: KEPT,
  claims: KEPT,
  workerId: KEPT,
  worker: KEPT,
  dueAtMs: KEPT,
  nextId: KEPT,
  postponements: KEPT,
  notBeforeMs: KEPT,
  claimedAtMs: KEPT,
  sessionId: KEPT,
} satisfies Erased<TaskRow>;

export const erasedAttempt = {
  error: redactedIfSet(attempts.error),
  progress: redactedIfSet(attempts.progress),
  taskId: KEPT,
  claim: KEPT,
  worker: KEPT,
  startedAtMs: KEPT,
  endedAtMs: KEPT,
  outcome: KEPT,
} satisfies Erased<typeof attempts.$inferSelect>;

/** The field in which an event repeats a message's words. scrub.ts has a statement for each. */
export type Quote = "subject" | "last_error" | "reason";

const quotes: Record<
  Exclude<EventType, `${"project" | "agent" | "reservation"}.${string}`>,
  Quote | null
> = {
  "contact.policy_set": null,
  "contact.changed": "reason",
  "message.sent": "subject",
  "message.delayed": null,
  "message.delivered": "subject",
  "message.bounced": null,
  "message.redacted": null,
  "message.purged": null,
  "message.lapsed": null,
  "message.pinned": null,
  "message.unpinned": null,
  "message.read": null,
  "message.acknowledged": null,
  "branch.dismissed": null,
  "branch.restored": null,
  "type.defined": null,
  "task.queued": "last_error",
  "task.claimed": "last_error",
  "task.extended": "last_error",
  "task.failed": "last_error",
  "task.postponed": "last_error",
  "task.offered": "last_error",
  "task.done": "last_error",
  "task.forwarded": "last_error",
  "task.died": "last_error",
  "task.cancelled": "last_error",
};

export function eventsQuoting(field: Quote): EventType[] {
  return Object.entries(quotes).flatMap(([type, quote]) =>
    quote === field ? (type as EventType) : [],
  );
}
