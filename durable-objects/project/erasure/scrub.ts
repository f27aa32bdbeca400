import { sql } from "drizzle-orm";
import { REDACTED } from "../../../contract/erasure.ts";
import { isObject } from "../../../contract/fields.ts";
import { REQUEST_SUBJECT } from "../contacts/contacts.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { param, statement } from "../core/untyped.ts";
import { findMessage, type MessageHead, messageView } from "../mail/messages.ts";

export const amongIds = sql`(select value from json_each(${param("ids")}))`;

const scrubSubjects = statement(sql`update events set data = json_set(data, '$.subject',
    coalesce((select subject from messages where id = events.data ->> 'id'), ${REDACTED}))
  where type in ('message.sent', 'message.delivered') and data ->> 'id' in ${amongIds}`);
const scrubErrors =
  statement(sql`update events set data = json_replace(data, '$.last_error', ${REDACTED})
  where type like 'task.%' and data ->> 'id' in ${amongIds}`);
const scrubTasks = statement(
  sql`update tasks set lastError = ${REDACTED} where lastError is not null and id in ${amongIds}`,
);
const requests = sql`(select lower(sender), body from messages
  where id in ${amongIds} and instr(subject, ${REQUEST_SUBJECT}) = 1 and body <> '')`;
const reasonScrubs = [
  statement(sql`update links set reason = ${REDACTED} where (fromKey, reason) in ${requests}`),
  statement(sql`update events set data = json_set(data, '$.reason', ${REDACTED})
    where type = 'contact.changed' and (lower(data ->> 'from'), data ->> 'reason') in ${requests}`),
];
const receiptsWithMail = statement(
  sql<{
    key: string;
    result: string;
  }>`select key, result from receipts where instr(result, '"subject":') or instr(result, '"last_error":') or instr(result, '"key_points":')`,
);
const saveReceipt = statement(
  sql`update receipts set result = ${param("result")} where key = ${param("key")}`,
);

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
  const nested = [value.result, value.deliveries, value.inbox, value.task, value.welcome_message];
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

/** Brings every copy in the object into line with messages just changed or deleted, and the archive after it. */
export function scrubCopies(tx: CallTx, ids: readonly number[]): void {
  const parameters = { ids: JSON.stringify(ids) };
  for (const scrub of [scrubSubjects, scrubErrors, scrubTasks]) scrub.run(tx, parameters);
  const erased = new Set(ids);
  for (const { key, result } of receiptsWithMail.stream(tx)) {
    const parsed: unknown = JSON.parse(result);
    if (scrubResult(tx, parsed, erased))
      saveReceipt.run(tx, { key, result: JSON.stringify(parsed) });
  }
  tx.services.archive.restart();
}
