import type { FrontMatter } from "../../../contract/restore.ts";
import { microsToTimestamp } from "../../../contract/time.ts";
import { type Addresses, attachmentsOf, importanceOf, payloadOf } from "./messages.ts";
import type { MessageRow } from "./schema.ts";

/** All that the archive keeps of a message beside its body. Fields without a value are left out. */
export function frontMatterOf(message: MessageRow): FrontMatter {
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
