import { eq, notExists, type SQL } from "drizzle-orm";
import { isForeign, splitAddress } from "../../../contract/address.ts";
import { recipientKinds } from "../../../contract/mail.ts";
import { MAIL_QUEUE } from "../../../contract/task-record.ts";
import { findAgent, requireAgent } from "../agents/records.ts";
import { refusalBy } from "../consent/links.ts";
import { emit } from "../core/log.ts";
import { insertInto, selectBy, updateBy } from "../core/queries.ts";
import { db } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { queueBySlug } from "../peers/queue.ts";
import { enqueue } from "../queues/records.ts";
import {
  addressesOf,
  attachmentsOf,
  importanceOf,
  payloadOf,
  requireMessage,
  threadOf,
} from "./messages.ts";
import { findPin, pin } from "./pins.ts";
import {
  byKind,
  type Letter,
  notDelivered,
  notify,
  otherProjectsOf,
  type Posted,
  post,
  type Recipient,
  storeMessage,
} from "./post.ts";
import { delayedMail, messages } from "./schema.ts";

// Delayed mail is stored at once as a draft, which no listing shows. When its time comes it is sent
// under a new id, because readers page by id and would never look back at the old one.

type DelayedRow = typeof delayedMail.$inferSelect;

const insert = insertInto(delayedMail);
const byId = selectBy(delayedMail, "id");
const bySentId = selectBy(delayedMail, "sentId");
const saveSent = updateBy(delayedMail, ["id"], ["sentId"]);

/** For a listing of `messages`. */
export const isNotDraft: SQL = notExists(
  db.select().from(delayedMail).where(eq(delayedMail.id, messages.id)),
);

export function findDelayed(tx: Pick<Tx, "sql">, id: number): DelayedRow | undefined {
  return byId.get(tx, { id });
}

/** The id of the draft that a message was sent from, if it was delayed. */
export function draftIdOf(tx: Tx, sentId: number): number | undefined {
  return bySentId.get(tx, { sentId })?.id;
}

export function recordSent(tx: Tx, id: number, sentId: number): void {
  saveSent.run(tx, { id, sentId });
}

/** The slugs of the other projects that these addresses are in. */
export function slugsAmong(addresses: readonly string[]): string[] {
  return [...new Set(addresses.flatMap((address) => splitAddress(address).project ?? []))];
}

export function storeDraft(tx: Tx, letter: Letter, slugs: readonly string[]): Posted {
  const posted = storeMessage(tx, letter);
  const { id, senderId, sender } = posted.message;
  const { holdSeconds } = letter;
  const projects = JSON.stringify(slugs);
  insert.run(tx, { id, holdSeconds: holdSeconds ?? null, projects, sentId: null });
  const data = { id, from: sender, hold_seconds: holdSeconds };
  emit(tx, "message.delayed", data, { agents: [senderId] });
  return posted;
}

export function postLater(tx: Tx, letter: Letter): Posted {
  const slugs = otherProjectsOf(letter.recipients).map(({ slug }) => slug);
  const posted = storeDraft(tx, letter, slugs);
  enqueue(tx, posted.message, MAIL_QUEUE, { maxAttempts: 1, notBeforeMs: letter.notBeforeMs });
  return posted;
}

/** Those of a draft's recipients who can still be mailed, and how many can't. */
function recipientsNow(tx: Tx, draft: DelayedRow, sender: string): [Recipient[], number] {
  const addresses = addressesOf(tx, draft.id);
  const slugs: string[] = JSON.parse(draft.projects);
  const all = recipientKinds.flatMap((kind) =>
    addresses[kind].map((name): Recipient | undefined => {
      if (isForeign(name))
        return slugs.includes(splitAddress(name).project ?? "") ? { name, kind } : undefined;
      const agent = findAgent(tx, name);
      if (!agent) return { name, kind };
      return refusalBy(tx, agent, sender) ? undefined : { id: agent.id, name: agent.name, kind };
    }),
  );
  const open = all.filter((recipient) => recipient !== undefined);
  return [open, all.length - open.length];
}

/** Sends a draft whose time has come. It gives no message if nobody can be mailed any more. */
export function sendDelayed(tx: Tx, draft: DelayedRow): Posted | undefined {
  const message = requireMessage(tx, draft.id);
  const sender = { id: message.senderId, name: message.sender };
  const [recipients, lost] = recipientsNow(tx, draft, sender.name);
  if (lost > 0) {
    notify(tx, sender, {
      subject: notDelivered(message.subject),
      // Anyone in the project can read this notice, so it names nobody: one may be in bcc.
      body: `Delayed message ${draft.id} missed ${lost} of its recipients, who can no longer be mailed.`,
      importance: "normal",
      threadId: threadOf(message),
    });
  }
  if (recipients.length === 0) return undefined;
  const { messageType: name, typeVersion } = message;
  const posted = post(tx, {
    sender,
    verified: message.verified === 1,
    recipients: recipients.filter(({ name }) => !isForeign(name)),
    addresses: byKind(recipients),
    subject: message.subject,
    body: message.body,
    payload: payloadOf(message),
    type: name === null ? undefined : { name, version: typeVersion ?? undefined },
    attachments: attachmentsOf(message),
    importance: importanceOf(message),
    ackRequired: message.ackRequired === 1,
    threadId: message.threadId,
    topic: message.topic,
    holdSeconds: draft.holdSeconds ?? undefined,
  });
  for (const slug of slugsAmong(recipients.map(({ name }) => name)))
    queueBySlug(tx, slug, posted.message.id);
  recordSent(tx, draft.id, posted.message.id);
  const waiting = findPin(tx, draft.id);
  if (waiting) pin(tx, posted.message.id, requireAgent(tx, waiting.agent));
  return posted;
}
