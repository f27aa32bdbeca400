import { and, eq, isNull } from "drizzle-orm";
import { cached } from "../../../common/cached.ts";
import { REDACTED } from "../../../contract/erasure.ts";
import { postmaster } from "../agents/records.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { findHead, type MessageHead, threadOf } from "../mail/messages.ts";
import { notDelivered } from "../mail/post.ts";
import { messages } from "../mail/schema.ts";
import { findTask } from "../queues/records.ts";

/** Replies put prefixes before a subject and cut its end, so a copy is known by its start. */
const SUBJECT_PROBE = 100;

const repliesTo = statement((p: Params<{ id: number }>) =>
  db.select({ id: messages.id }).from(messages).where(eq(messages.replyTo, p.id)),
);
// A notice of held or delayed mail that missed someone is in its thread, and answers no message.
const noticesIn = statement((p: Params<{ threadId: string }>) =>
  db
    .select({ id: messages.id, subject: messages.subject })
    .from(messages)
    .where(
      and(
        eq(messages.threadId, p.threadId),
        eq(messages.senderId, postmaster.id),
        isNull(messages.replyTo),
      ),
    ),
);

/** These messages and the mail that comes of them: replies, later stages, notices, and theirs in turn. */
function* withDescendants(tx: Tx, roots: readonly MessageHead[]): Generator<MessageHead> {
  const found = new Set(roots.map(({ id }) => id));
  const noticesByThread = new Map<string, Map<string, { id: number }[]>>();
  for (const id of found) {
    const message = findHead(tx, id);
    if (!message) continue;
    yield message;
    const threadId = threadOf(message);
    const bySubject = cached(noticesByThread, threadId, () =>
      Map.groupBy(noticesIn.all(tx, { threadId }), ({ subject }) => subject),
    );
    const notices = bySubject.get(notDelivered(message.subject)) ?? [];
    for (const next of [...repliesTo.all(tx, { id }), ...notices]) found.add(next.id);
    found.add(findTask(tx, id)?.nextId ?? id);
  }
}

/** The ids of those among `roots` and their descendants whose subjects repeat `subject`. */
export function quotingSubject(tx: Tx, roots: readonly MessageHead[], subject: string): number[] {
  const probe = Array.from(subject).slice(0, SUBJECT_PROBE).join("");
  if (probe === "") return [];
  return withDescendants(tx, roots)
    .filter((each) => each.subject !== REDACTED && each.subject.includes(probe))
    .map(({ id }) => id)
    .toArray();
}
