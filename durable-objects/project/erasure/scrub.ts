import { and, eq, inArray, ne, or, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { REDACTED } from "../../../contract/erasure.ts";
import { isObject } from "../../../contract/fields.ts";
import { REQUEST_SUBJECT } from "../../../contract/mail-brief.ts";
import { links } from "../consent/schema.ts";
import { eventField } from "../core/log.ts";
import { itemsOf, updateBy } from "../core/queries.ts";
import { events, receipts } from "../core/schema.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { findMessage, type MessageHead, messageView } from "../mail/messages.ts";
import { messages } from "../mail/schema.ts";
import { attempts, tasks } from "../queues/schema.ts";
import { erasedAttempt, erasedTask, eventsQuoting, type Quote } from "./fields.ts";

/** A JSON list of message ids. */
type Ids = Params<{ ids: string }>;

/** Replaces `field` in the events that have it and meet `where`. */
function scrubEvents(field: Quote, value: SQL | string, where: SQL): SQLWrapper {
  // A task's events quote its worker in two fields.
  const progress = field === "last_error" ? sql`, '$.progress', ${value}` : sql``;
  return db
    .update(events)
    .set({ data: sql`json_replace(${events.data}, ${`$.${field}`}, ${value}${progress})` })
    .where(and(inArray(events.type, eventsQuoting(field)), where));
}

function isAbout({ ids }: Ids): SQL {
  return inArray(eventField("id"), itemsOf(ids));
}

const subjectNow = db
  .select({ subject: messages.subject })
  .from(messages)
  .where(eq(messages.id, eventField("id")));
const copyScrubs = [
  statement((p: Ids) =>
    scrubEvents("subject", sql`coalesce(${subjectNow}, ${REDACTED})`, isAbout(p)),
  ),
  statement((p: Ids) => scrubEvents("last_error", REDACTED, isAbout(p))),
  statement((p: Ids) =>
    db
      .update(attempts)
      .set(erasedAttempt)
      .where(inArray(attempts.taskId, itemsOf(p.ids))),
  ),
  statement((p: Ids) =>
    db
      .update(tasks)
      .set(erasedTask)
      .where(inArray(tasks.id, itemsOf(p.ids))),
  ),
];

/** Whether one of the messages is a contact request with this sender and body. */
function isRequest(fromKey: SQLWrapper, reason: SQLWrapper, { ids }: Ids): SQL {
  const requests = db
    .select({ fromKey: sql`lower(${messages.sender})`, reason: messages.body })
    .from(messages)
    .where(
      and(
        inArray(messages.id, itemsOf(ids)),
        sql`instr(${messages.subject}, ${REQUEST_SUBJECT}) = 1`,
        ne(messages.body, ""),
      ),
    );
  return inArray(sql`(${fromKey}, ${reason})`, requests);
}

const reasonScrubs = [
  statement((p: Ids) =>
    db
      .update(links)
      .set({ reason: REDACTED })
      .where(isRequest(links.fromKey, links.reason, p)),
  ),
  statement((p: Ids) =>
    scrubEvents(
      "reason",
      REDACTED,
      isRequest(sql`lower(${eventField("from")})`, eventField("reason"), p),
    ),
  ),
];
const receiptsWithMail = statement(() =>
  db
    .select({ key: receipts.key, result: receipts.result })
    .from(receipts)
    .where(
      or(
        ...["subject", "last_error", "key_points"].map(
          (field) => sql`instr(${receipts.result}, ${`"${field}":`})`,
        ),
      ),
    ),
);
const saveReceipt = updateBy(receipts, ["key"], ["result"]);

/** The fields of a result that repeat what a message says. */
const SAID = ["subject", "body_md", "payload", "error", "attachments"] as const;

/** A receipt stays, so that a retry does not send the erased text again, but it loses the text. */
function scrubResult(tx: Tx, value: unknown, ids: ReadonlySet<number>): boolean {
  if (Array.isArray(value)) return value.map((item) => scrubResult(tx, item, ids)).includes(true);
  if (!isObject(value)) return false;
  const isErased = typeof value.id === "number" && ids.has(value.id);
  if (isErased) {
    const now: MessageHead | undefined = findMessage(tx, value.id as number);
    const view = now ? messageView(tx, now) : { subject: REDACTED, attachments: [] };
    for (const field of SAID)
      if (field in value) value[field] = (view as Record<string, unknown>)[field];
    if ("last_error" in value) value.last_error = REDACTED;
  }
  const nested = [
    value.result,
    value.deliveries,
    value.inbox,
    value.task,
    value.results,
    value.welcome_message,
  ];
  // In a delivery, `payload` is the message. Anywhere else it is the sender's own JSON.
  if ("project" in value && !("subject" in value)) nested.push(value.payload);
  const digest = isObject(value.thread) ? value.thread : undefined;
  if (digest) {
    // A summary does not say which message a line came from, so any erasure takes all its lines.
    const quotes = { key_points: [], action_items: [], mentions: [], code_references: undefined };
    Object.assign(digest.summary as object, quotes);
    nested.push(digest.examples);
  }
  return scrubResult(tx, nested, ids) || isErased || digest !== undefined;
}

/** A contact request's body is also its link's reason. Call it while the messages still have their text. */
export function scrubReasons(tx: Tx, ids: readonly number[]): void {
  const parameters = { ids: JSON.stringify(ids) };
  for (const scrub of reasonScrubs) scrub.run(tx, parameters);
}

/** After messages are blanked or deleted, removes their words from events, tasks, receipts and the archive. */
export function scrubCopies(tx: CallTx, ids: readonly number[]): void {
  const parameters = { ids: JSON.stringify(ids) };
  for (const scrub of copyScrubs) scrub.run(tx, parameters);
  const erased = new Set(ids);
  for (const { key, result } of receiptsWithMail.stream(tx)) {
    const parsed: unknown = JSON.parse(result);
    if (scrubResult(tx, parsed, erased))
      saveReceipt.run(tx, { key, result: JSON.stringify(parsed) });
  }
  tx.services.archive.restart();
}
