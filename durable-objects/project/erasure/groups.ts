import type { MessageHead } from "../mail/messages.ts";
import { indexingBytes } from "../search/searchable.ts";

const BYTES_PER_GROUP = 250_000;

/**
 * Splits erased messages into the ids for each event. The search index takes an event whole, and
 * holds up other work while it removes every word, which is far slower than adding it.
 */
export function groupsOf(messages: readonly Pick<MessageHead, "id" | "size">[]): number[][] {
  const groups: number[][] = [];
  let room = 0;
  for (const { id, size } of messages) {
    if (room <= 0) {
      groups.push([]);
      room = BYTES_PER_GROUP;
    }
    groups.at(-1)?.push(id);
    room -= indexingBytes(size);
  }
  return groups;
}
