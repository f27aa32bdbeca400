import type { FrontMatter } from "../../../contract/restore.ts";
import { microsToTimestamp } from "../../../contract/time.ts";
import type { Complete } from "../core/complete.ts";
import { type Addresses, attachmentsOf, importanceOf, payloadOf } from "./messages.ts";
import type { MessageRow } from "./schema.ts";

/** Where a message's file keeps each column, so that a new one can't be left out by mistake. */
export type ArchivedAs = EveryColumn<{
  id: "id";
  createdAtUs: "created";
  sender: "from";
  addresses: "to" | "cc" | "bcc";
  subject: "subject";
  importance: "importance";
  threadId: "thread_id";
  replyTo: "reply_to";
  topic: "topic";
  ackRequired: "ack_required";
  verified: "verified_sender";
  originId: "origin_id";
  foreignId: "foreign_id";
  error: "error";
  messageType: "message_type";
  typeVersion: "type_version";
  attachments: "attachments";
  payload: "payload";
  body: "the file's body";
  senderId: "worked out on restore";
  size: "worked out on restore";
}>;
type ArchiveLocation = keyof FrontMatter | "the file's body" | "worked out on restore";
type EveryColumn<Locations extends Record<keyof MessageRow, ArchiveLocation>> = Locations;

/** All that the archive keeps of a message beside its body. Fields without a value are left out. */
export function frontMatterOf(message: MessageRow): Complete<FrontMatter> {
  const { to, cc, bcc }: Addresses = JSON.parse(message.addresses);
  return {
    id: message.id,
    created: microsToTimestamp(message.createdAtUs),
    from: message.sender,
    to,
    cc: cc.length > 0 ? cc : undefined,
    bcc: bcc.length > 0 ? bcc : undefined,
    subject: message.subject,
    importance: importanceOf(message),
    thread_id: message.threadId ?? undefined,
    reply_to: message.replyTo ?? undefined,
    topic: message.topic ?? undefined,
    ack_required: message.ackRequired === 1 || undefined,
    verified_sender: message.verified === 1 || undefined,
    origin_id: message.originId ?? undefined,
    foreign_id: message.foreignId ?? undefined,
    error: message.error ?? undefined,
    message_type: message.messageType ?? undefined,
    type_version: message.typeVersion ?? undefined,
    attachments: message.attachments === null ? undefined : attachmentsOf(message),
    payload: payloadOf(message),
  };
}
