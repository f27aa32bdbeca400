import { cutSubject } from "../../../common/subject.ts";
import { nameKey } from "../../../contract/access.ts";
import type { Attachment } from "../../../contract/attachments.ts";
import { oneLineJson } from "../../../contract/brief.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import type { JsonObject } from "../../../contract/fields.ts";
import { type Importance, importances, type RecipientKind } from "../../../contract/mail.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { type Named, postmaster } from "../agents/records.ts";
import { markUsed } from "../agents/unused.ts";
import { useBlob } from "../attachments/blobs.ts";
import { emit } from "../core/log.ts";
import { insertInto, selectBy } from "../core/queries.ts";
import { scheduleAt, type Tx } from "../core/tx.ts";
import { queueMessage } from "../peers/queue.ts";
import { noteReplyTo } from "../queues/dependencies.ts";
import { enqueue, type Terms } from "../queues/records.ts";
import {
  type Addresses,
  isUrgent,
  type MessageHead,
  newestMessage,
  noteStored,
  type Stamp,
  summaryOf,
} from "./messages.ts";
import { deliveries, holds, interimReplies, type MessageRow, messages } from "./schema.ts";
import { countUnread } from "./unread.ts";

export interface Recipient {
  name: string;
  kind: RecipientKind;
  /** Set for a registered agent. */
  id?: number | undefined;
  /** Its session has ended. */
  offline?: boolean;
  /** Set for a queue. */
  queue?: string | undefined;
  /** Set for an agent of another project. With none of the three, mail is held for the name. */
  project?: ProjectRecord | undefined;
  /** Its project could not be asked about it. */
  unconfirmed?: boolean | undefined;
}

/** What a message says. A typed one names the version of its type that it was checked against. */
export interface Content {
  body: string;
  payload?: JsonObject | undefined;
  type?: { name: string; version: number | undefined } | undefined;
  attachments?: Attachment[] | undefined;
  error?: string | undefined;
  /** A reply that says that the answer is still to come. */
  interim?: boolean | undefined;
}

export interface Letter extends Content, Terms {
  sender: Named;
  verified?: boolean | undefined;
  recipients: readonly Recipient[];
  subject: string;
  importance: Importance;
  ackRequired?: boolean;
  threadId?: string | null | undefined;
  replyTo?: number | undefined;
  topic?: string | null | undefined;
  holdSeconds?: number | undefined;
  originId?: number | undefined;
  foreignId?: number | undefined;
  /** Who it is shown as addressed to, if that is more than who gets it from here. */
  addresses?: Addresses;
  /** Only a restore chooses these. */
  stamp?: Stamp;
}

export interface Posted {
  message: MessageRow;
  addresses: Addresses;
}

const insertMessage = insertInto(messages);
const insertDelivery = insertInto(deliveries);
const insertHold = insertInto(holds);
const insertInterim = insertInto(interimReplies);
const interimById = selectBy(interimReplies, "id");

export function isInterim(database: Pick<Tx, "sql">, id: number): boolean {
  return interimById.get(database, { id }) !== undefined;
}

export function deliver(tx: Tx, message: MessageHead, agentId: number, kind: RecipientKind): void {
  markUsed(tx, agentId);
  const urgent = Number(isUrgent(message));
  insertDelivery.run(tx, {
    agentId,
    messageId: message.id,
    kind,
    urgent,
    owesAck: message.ackRequired,
    readAtMs: null,
    acknowledgedAtMs: null,
  });
  countUnread(tx, agentId, 1, urgent, message.senderId);
  tx.changed.push(`mail:${agentId}`);
}

export function byKind(recipients: readonly Recipient[]): Addresses {
  const addresses: Addresses = { to: [], cc: [], bcc: [] };
  for (const { name, kind } of recipients) addresses[kind].push(name);
  return addresses;
}

/** Gives a message its id and row, and nobody a copy. */
export function storeMessage(tx: Tx, letter: Letter): Posted {
  const previous = newestMessage(tx);
  const addresses = letter.addresses ?? byKind(letter.recipients);
  const payload = letter.payload === undefined ? null : JSON.stringify(letter.payload);
  const message: MessageRow = {
    id: previous.id + 1,
    senderId: letter.sender.id,
    sender: letter.sender.name,
    verified: Number(letter.verified ?? false),
    // The production clock stands still between I/O, and a batch shares one reading of it.
    createdAtUs: Math.max(tx.nowMs * 1000, previous.createdAtUs + 1),
    threadId: letter.threadId ?? null,
    replyTo: letter.replyTo ?? null,
    topic: letter.topic ?? null,
    importance: importances.indexOf(letter.importance),
    ackRequired: Number(letter.ackRequired ?? false),
    subject: cutSubject(letter.subject),
    messageType: letter.type?.name ?? null,
    typeVersion: letter.type?.version ?? null,
    originId: letter.originId ?? null,
    foreignId: letter.foreignId ?? null,
    error: letter.error ?? null,
    attachments: letter.attachments?.length ? JSON.stringify(letter.attachments) : null,
    size: Buffer.byteLength(JSON.stringify(letter.body)) + Buffer.byteLength(payload ?? ""),
    addresses: JSON.stringify(addresses),
    payload,
    body: letter.body,
    ...letter.stamp,
  };
  insertMessage.run(tx, message);
  noteStored(tx, message);
  for (const { sha256 } of letter.attachments ?? []) useBlob(tx, sha256);
  if (letter.interim) insertInterim.run(tx, { id: message.id });
  return { message, addresses };
}

/** Stores and delivers one message. All mail, from agents and the system alike, comes this way. */
export function post(tx: Tx, letter: Letter): Posted {
  const { message, addresses } = storeMessage(tx, letter);
  const audience = [letter.sender.id];
  let held_until_ts: string | undefined;
  for (const { id, name, kind, queue, project } of letter.recipients) {
    if (id !== undefined) {
      deliver(tx, message, id, kind);
      audience.push(id);
    } else if (queue === undefined && project === undefined) {
      const expiresAtMs = tx.nowMs + (letter.holdSeconds ?? 0) * 1000;
      insertHold.run(tx, {
        nameKey: nameKey(name),
        messageId: message.id,
        name,
        kind,
        expiresAtMs,
      });
      scheduleAt(tx, expiresAtMs);
      held_until_ts = toTimestamp(expiresAtMs);
    }
  }
  emit(
    tx,
    "message.sent",
    {
      ...summaryOf(message),
      ...addresses,
      held_until_ts,
      final: letter.interim ? false : undefined,
    },
    { agents: audience },
  );
  for (const project of otherProjectsOf(letter.recipients)) queueMessage(tx, project, message.id);
  const queue = letter.recipients.find((recipient) => recipient.queue !== undefined)?.queue;
  if (queue !== undefined) enqueue(tx, message, queue, letter);
  if (message.replyTo !== null && !letter.interim) {
    tx.changed.push(`answers:${message.replyTo}`);
    noteReplyTo(tx, message.replyTo);
  }
  return { message, addresses };
}

/** A notice from the postmaster. */
export function notify(
  tx: Tx,
  { id, name }: Named,
  notice: Pick<
    Letter,
    "subject" | "body" | "importance" | "threadId" | "replyTo" | "error" | "topic"
  >,
): Posted {
  return post(tx, { ...notice, sender: postmaster, recipients: [{ id, name, kind: "to" }] });
}

/** The subject, as it is stored, of a notice that a message missed a recipient. */
export function notDelivered(subject: string): string {
  return cutSubject(`Not delivered: ${subject}`);
}

const NAMES_IN_A_NOTICE = 50;

/** A Markdown list for a notice, which stays short however many things it is about. */
export function listForNotice(items: readonly string[]): string {
  const lines = items.slice(0, NAMES_IN_A_NOTICE).map((item) => `- ${oneLineJson(item)}`);
  if (items.length > lines.length) lines.push(`- and ${items.length - lines.length} more`);
  return lines.join("\n");
}

export function otherProjectsOf(recipients: readonly Recipient[]): ProjectRecord[] {
  const projects: ProjectRecord[] = [];
  for (const { project } of recipients) {
    if (project && !projects.some(({ id }) => id === project.id)) projects.push(project);
  }
  return projects;
}
