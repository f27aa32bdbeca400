import { and, asc, count, desc, eq, gt, lt, lte, type SQL } from "drizzle-orm";
import { boundOf, takePage } from "../../../common/page.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/threads.ts";
import { microsToTimestamp } from "../../../contract/time.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { findDelayed, isNotDraft } from "./delayed.ts";
import {
  addressesOf,
  findHead,
  importanceOf,
  type MessageHead,
  newestMessage,
  requireHead,
  rootIdIn,
  threadOf,
} from "./messages.ts";
import { messages } from "./schema.ts";

// A table of threads would cost every send a row, so a page finds them by reading mail backwards.
const MESSAGES_READ = 5000;
const MOST_THREADS = 100;
const RECENT_MESSAGES = 20;
const MOST_PARTICIPANTS = 20;

/** A thread as it was when `newestId` was the last message, so that new mail can't shift the pages. */
type AsOf = { threadId: string; newestId: number };

function inThread(p: Params<AsOf>): SQL | undefined {
  return and(eq(messages.threadId, p.threadId), lte(messages.id, p.newestId));
}

const backwards = statement((p: Params<{ beforeId: number }>) =>
  db
    .select({ id: messages.id, threadId: messages.threadId })
    .from(messages)
    .where(and(lt(messages.id, p.beforeId), isNotDraft))
    .orderBy(desc(messages.id))
    .limit(MESSAGES_READ),
);
const ends = (order: SQL, limit: number) =>
  statement((p: Params<AsOf & { afterId: number }>) =>
    db
      .select({ id: messages.id })
      .from(messages)
      .where(and(inThread(p), gt(messages.id, p.afterId), isNotDraft))
      .orderBy(order)
      .limit(limit),
  );
const earliest = ends(asc(messages.id), 1);
const recent = ends(desc(messages.id), RECENT_MESSAGES);
const size = statement((p: Params<AsOf>) =>
  db
    .select({ size: count() })
    .from(messages)
    .where(and(inThread(p), isNotDraft)),
);

/** Message T is in thread T too, unless it names a thread itself and is listed under that. */
function rootOf(tx: Tx, { threadId, newestId }: AsOf): MessageHead | undefined {
  const id = rootIdIn(threadId);
  const root = id === undefined ? undefined : findHead(tx, id);
  const isListed = root && root.id <= newestId && !findDelayed(tx, root.id);
  return isListed && root.threadId === null ? root : undefined;
}

function threadView(tx: Tx, last: MessageHead, newestId: number): contract.Thread {
  const thread = { threadId: threadOf(last), newestId, afterId: 0 };
  const root = rootOf(tx, thread);
  const first = requireHead(
    tx,
    Math.min(root?.id ?? last.id, earliest.get(tx, thread)?.id ?? last.id),
  );
  const heads = [first, ...recent.all(tx, thread).map(({ id }) => requireHead(tx, id))];
  const participants = new Set(heads.map(({ sender }) => sender));
  for (const { id } of heads) {
    if (participants.size >= MOST_PARTICIPANTS) break;
    const { to, cc } = addressesOf(tx, id);
    for (const name of [...to, ...cc]) participants.add(name);
  }
  return {
    thread_id: thread.threadId,
    subject: first.subject,
    message_count: size.one(tx, thread).size + Number(root !== undefined),
    participants: [...participants].slice(0, MOST_PARTICIPANTS),
    last_id: last.id,
    last_from: last.sender,
    last_importance: importanceOf(last),
    last_ts: microsToTimestamp(last.createdAtUs),
  };
}

export function listThreads(
  tx: Tx,
  { limit, cursor }: InputOf<typeof contract.listThreads>,
): ResultOf<typeof contract.listThreads> {
  const [newestId = newestMessage(tx).id, beforeId = newestId + 1] =
    cursor?.split("-").map(Number) ?? [];
  const next = (id: number) => ({ cursor: `${newestId}-${id}` });
  const seen = new Set<string>();
  let [read, lastReadId] = [0, beforeId];
  function* lastMessages(): Generator<number> {
    for (const message of backwards.stream(tx, { beforeId })) {
      [read, lastReadId] = [read + 1, message.id];
      const thread = { threadId: threadOf(message), newestId, afterId: message.id };
      if (seen.has(thread.threadId)) continue;
      seen.add(thread.threadId);
      // A thread with later mail was on an earlier page.
      const isLast = !earliest.get(tx, thread) && (rootOf(tx, thread)?.id ?? 0) <= message.id;
      if (isLast) yield message.id;
    }
  }
  const page = takePage(lastMessages(), {
    limit: Math.min(limit, MOST_THREADS),
    view: (id) => threadView(tx, requireHead(tx, id), newestId),
    bytes: () => boundOf(),
    next,
  });
  if (page.has_more || read < MESSAGES_READ) return page;
  return { ...page, has_more: true, next: next(lastReadId) };
}
