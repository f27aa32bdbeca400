import type { Searchable } from "../../../history/write.ts";
import { type Addresses, attachmentsOf, importanceOf } from "../mail/messages.ts";
import type { MessageRow } from "../mail/schema.ts";

/** The work of indexing or removing a message of this size. Its row costs as much as 1,000 bytes. */
export function indexingBytes(size: number): number {
  return 1000 + size;
}

/** A message's error and payload as words. JSON's own text would glue `\n` to the next word. */
export function dataText({ payload, error }: Pick<MessageRow, "payload" | "error">): string {
  const words = error === null ? [] : [error];
  const gather = (value: unknown): void => {
    if (typeof value !== "object" || value === null) words.push(String(value));
    else if (Array.isArray(value)) value.forEach(gather);
    else for (const [key, inner] of Object.entries(value)) gather([`${key}:`, inner]);
  };
  if (payload !== null) gather(JSON.parse(payload));
  return words.join(" ");
}

/** What the history keeps of a message. Every reader can search it, so it has no bcc. */
export function searchableOf(message: MessageRow): Searchable {
  const { id, createdAtUs, threadId, topic, messageType, sender, ackRequired } = message;
  const { to, cc }: Addresses = JSON.parse(message.addresses);
  return {
    id,
    createdAtUs,
    threadId,
    topic,
    messageType,
    sender,
    ackRequired,
    importance: importanceOf(message),
    subject: message.subject,
    recipients: [...to, ...cc],
    attachments: attachmentsOf(message).map(({ name }) => name),
    payload: dataText(message),
    body: message.body,
  };
}
