import { desc, eq, getTableColumns, gte } from "drizzle-orm";
import type { Attachment } from "../../../contract/attachments.ts";
import { MailError } from "../../../contract/errors.ts";
import type { EventData } from "../../../contract/events.ts";
import type { JsonObject } from "../../../contract/fields.ts";
import {
  type Importance,
  importances,
  type Message,
  type RecipientKind,
} from "../../../contract/mail.ts";
import { microsToTimestamp } from "../../../contract/time.ts";
import { defineCache } from "../core/cache.ts";
import { selectBy } from "../core/queries.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { type MessageRow, messages } from "./schema.ts";

export type Addresses = Record<RecipientKind, string[]>;

/** A message as a listing reads it: its content only on request, and never its addresses. */
export type MessageHead = Omit<MessageRow, "addresses" | "body" | "payload"> &
  Partial<Pick<MessageRow, "body" | "payload">>;

/** The most that a message's field names, numbers and times add to a page. */
const FIXED_BYTES = 540;
/** Text that JSON writes with one byte for each character. */
const PLAIN = /^[ !#-[\]-~]*$/;

const { addresses, payload, body, ...head } = getTableColumns(messages);

/** The columns of a `MessageHead`. */
export function headColumns(withContent: boolean): typeof head {
  return withContent ? Object.assign({ payload, body }, head) : head;
}

export type Stamp = Pick<MessageRow, "id" | "createdAtUs">;

const remembered = defineCache<"newest", Stamp>(1);

const stamp = { id: messages.id, createdAtUs: messages.createdAtUs };
const byId = selectBy(messages, "id");
const headById = statement((p: Params<{ id: number }>) =>
  db.select(head).from(messages).where(eq(messages.id, p.id)),
);
const addressesById = statement((p: Params<{ id: number }>) =>
  db.select({ addresses }).from(messages).where(eq(messages.id, p.id)),
);
const newest = statement(() => db.select(stamp).from(messages).orderBy(desc(messages.id)).limit(1));
const firstFrom = statement((p: Params<{ id: number }>) =>
  db.select(stamp).from(messages).where(gte(messages.id, p.id)).orderBy(messages.id).limit(1),
);

function found<Row>(tx: Tx, id: number, row: Row | undefined): Row {
  if (row) return row;
  throw new MailError(
    "NOT_FOUND",
    `Message '${id}' not found in project '${tx.project.slug}'. Take ids from fetch_inbox or search_messages.`,
  );
}

export function findMessage(database: Database, id: number): MessageRow | undefined {
  return byId.get(database, { id });
}

export function requireMessage(tx: Tx, id: number): MessageRow {
  return found(tx, id, findMessage(tx, id));
}

export function findHead(tx: Tx, id: number): MessageHead | undefined {
  return headById.get(tx, { id });
}

export function requireHead(tx: Tx, id: number): MessageHead {
  return found(tx, id, findHead(tx, id));
}

export function addressesOf(tx: Tx, id: number): Addresses {
  return JSON.parse(found(tx, id, addressesById.get(tx, { id })).addresses);
}

/** The first task of the pipeline that a message is a stage of, or else the message itself. */
export function originOf(tx: Tx, message: MessageHead): MessageHead {
  return (message.originId !== null && headById.get(tx, { id: message.originId })) || message;
}

/** The newest message is never deleted, so only `noteStored` has to keep this up to date. */
export function newestMessage(tx: Tx): Stamp {
  return remembered(tx).get("newest") ?? newest.get(tx) ?? { id: 0, createdAtUs: 0 };
}

export function noteStored(tx: Tx, { id, createdAtUs }: Stamp): void {
  if (id >= newestMessage(tx).id) remembered(tx).set("newest", { id, createdAtUs });
}

/** Ids and times rise together, so a binary search over ids does the work of an index on time. */
export function lastIdAt(tx: Tx, micros: number): number {
  let low = 0;
  let high = newestMessage(tx).id;
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    const next = firstFrom.get(tx, { id: middle });
    if (next && next.createdAtUs <= micros) low = next.id;
    else high = middle - 1;
  }
  return low;
}

export function importanceOf({ importance }: Pick<MessageHead, "importance">): Importance {
  return importances[importance] ?? "normal";
}

export function isUrgent({ importance }: MessageHead): boolean {
  return importance >= importances.indexOf("high");
}

export function payloadOf({ payload }: MessageHead): JsonObject | undefined {
  return payload ? JSON.parse(payload) : undefined;
}

export function attachmentsOf({ attachments }: MessageHead): Attachment[] {
  return attachments === null ? [] : JSON.parse(attachments);
}

/** Replies and later stages stay in a message's thread. One without a thread starts its own. */
export function threadOf({ threadId, id }: Pick<MessageHead, "threadId" | "id">): string {
  return threadId ?? String(id);
}

/** The message that a thread is named after, if its id is a number. */
export function rootIdIn(threadId: string): number | undefined {
  return /^[1-9]\d{0,14}$/.test(threadId) ? Number(threadId) : undefined;
}

/** A close upper bound on a message's JSON, which costs less to find than the JSON itself. */
export function bytesOf(message: MessageHead): number {
  const { sender, threadId, topic, subject, messageType, error, attachments } = message;
  const texts = [sender, threadId, topic, subject, messageType, error, attachments];
  let bytes = FIXED_BYTES + (message.body === undefined ? 0 : message.size);
  for (const text of texts) {
    if (text) bytes += PLAIN.test(text) ? text.length : Buffer.byteLength(JSON.stringify(text));
  }
  return bytes;
}

/** Fields that are undefined are left out of the JSON, and cost the reader no tokens. */
export function messageView(tx: Tx, message: MessageHead): Message {
  return {
    id: message.id,
    project_id: tx.project.id,
    sender_id: message.senderId,
    thread_id: message.threadId,
    topic: message.topic,
    subject: message.subject,
    importance: importanceOf(message),
    ack_required: message.ackRequired === 1,
    created_ts: microsToTimestamp(message.createdAtUs),
    attachments: attachmentsOf(message),
    from: message.sender,
    reply_to: message.replyTo ?? undefined,
    verified_sender: message.verified === 1 || undefined,
    message_type: message.messageType ?? undefined,
    type_version: message.typeVersion ?? undefined,
    error: message.error ?? undefined,
    body_md: message.body,
    payload: payloadOf(message),
  };
}

/** Enough for a listener to decide whether to wake its agent. */
export function summaryOf(message: MessageHead): Omit<EventData["message.delivered"], "agent"> {
  const { id, sender: from, subject, threadId: thread_id } = message;
  return {
    id,
    from,
    subject,
    importance: importanceOf(message),
    thread_id,
    message_type: message.messageType ?? undefined,
  };
}
