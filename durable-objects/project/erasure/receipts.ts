import { gt } from "drizzle-orm";
import { REDACTED } from "../../../contract/erasure.ts";
import { isObject, type JsonObject } from "../../../contract/fields.ts";
import { updateBy } from "../core/queries.ts";
import { receipts } from "../core/schema.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { findMessage, messageView } from "../mail/messages.ts";

// A receipt stays, so that a retry does not send the erased text again, but it loses the text.

const CHARACTERS_PER_SLICE = 4_000_000;
const CHARACTERS_PER_ROW = 500;

/** The fields of a result that repeat what a message says. */
const SAID = ["subject", "body_md", "payload", "error", "attachments"] as const;
/** What a task's workers said of it. */
const REPORTED = ["last_error", "progress"] as const;
const MAY_QUOTE = new RegExp(`"(${[...SAID, ...REPORTED, "key_points"].join("|")})":`);

const after = statement((p: Params<{ key: string }>) =>
  db
    .select({ key: receipts.key, result: receipts.result })
    .from(receipts)
    .where(gt(receipts.key, p.key))
    .orderBy(receipts.key),
);
const save = updateBy(receipts, ["key"], ["result"]);

function redactIfSet(value: JsonObject, fields: readonly string[]): void {
  for (const field of fields) if (typeof value[field] === "string") value[field] = REDACTED;
}

function scrubMessage(tx: Tx, value: JsonObject, id: number): void {
  const now = findMessage(tx, id);
  const view: JsonObject = now ? messageView(tx, now) : { subject: REDACTED, attachments: [] };
  for (const field of SAID) if (field in value) value[field] = view[field];
  redactIfSet(value, REPORTED);
  if (!Array.isArray(value.attempts)) return;
  for (const attempt of value.attempts) redactIfSet(attempt, ["error", "progress"]);
}

/** Looks everywhere in a result, so that a new place for a message needs nothing here. */
function scrubResult(tx: Tx, value: unknown, ids: ReadonlySet<number>): void {
  if (Array.isArray(value)) for (const item of value) scrubResult(tx, item, ids);
  if (!isObject(value)) return;
  if (typeof value.id === "number" && ids.has(value.id)) scrubMessage(tx, value, value.id);
  if ("key_points" in value) {
    // A summary does not say which message a line came from, so any erasure takes all its lines.
    const quotes = { key_points: [], action_items: [], mentions: [], code_references: undefined };
    Object.assign(value, quotes);
  }
  for (const [field, inner] of Object.entries(value)) {
    // In a delivery, `payload` is the message. Anywhere else it is the sender's own JSON.
    const isDelivery = "project" in value && !("subject" in value);
    if (field !== "payload" || isDelivery) scrubResult(tx, inner, ids);
  }
}

/** Does one slice of the receipts after `afterKey`. Gives its last key, unless none is left. */
export function scrubReceipts(
  tx: Tx,
  ids: ReadonlySet<number>,
  afterKey: string,
): string | undefined {
  let room = CHARACTERS_PER_SLICE;
  for (const { key, result } of after.stream(tx, { key: afterKey })) {
    if (MAY_QUOTE.test(result)) {
      const parsed: unknown = JSON.parse(result);
      scrubResult(tx, parsed, ids);
      const scrubbed = JSON.stringify(parsed);
      if (scrubbed !== result) save.run(tx, { key, result: scrubbed });
    }
    room -= CHARACTERS_PER_ROW + result.length;
    if (room < 0) return key;
  }
  return undefined;
}
