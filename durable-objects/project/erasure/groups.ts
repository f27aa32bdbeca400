import { inGroups } from "../../../common/groups.ts";
import type { MessageHead } from "../mail/messages.ts";
import { indexingBytes } from "../search/searchable.ts";

const BYTES_PER_GROUP = 250_000;

/**
 * Splits erased messages into the ids for each event. The search index takes an event whole, and
 * holds up other work while it removes every word, which is far slower than adding it.
 */
export function groupsOf(messages: readonly Pick<MessageHead, "id" | "size">[]): number[][] {
  const groups = inGroups(messages, BYTES_PER_GROUP, ({ size }) => indexingBytes(size));
  return Array.from(groups, (group) => group.map(({ id }) => id));
}
