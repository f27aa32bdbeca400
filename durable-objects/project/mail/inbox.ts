import { rowsToRead, takePage } from "../../../common/page.ts";
import { hasRole } from "../../../contract/access.ts";
import type { InboxMessage } from "../../../contract/mail.ts";
import type * as contract from "../../../contract/mail-reading.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { timestampToMicros, toTimestampOrNull } from "../../../contract/time.ts";
import { actorOf, overseer, registeredAgents } from "../agents/records.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { type Delivered, listMessages } from "./listing.ts";
import { bytesOf, lastIdAt, messageView } from "./messages.ts";
import { takeMail } from "./paging.ts";
import { markShown } from "./read-state.ts";

declare module "../core/tx.ts" {
  interface CallTx {
    /** How many messages in the result are still unread. */
    unreadShown?: number;
    /** The messages in the result, which its session need not be told of. */
    shownIds?: number[];
  }
}

export type InboxQuery = Partial<InputOf<typeof contract.fetchInbox>> & { limit: number };
type Cursors = Pick<InboxQuery, "after_id" | "before_id" | "since_ts">;
export type Span = { ascending: boolean; afterId: number; beforeId: number };

function inboxView(tx: Tx, row: Delivered): InboxMessage {
  return Object.assign(messageView(tx, row), {
    kind: row.kind,
    read_at: toTimestampOrNull(row.readAtMs),
    acknowledged_at: toTimestampOrNull(row.acknowledgedAtMs),
  });
}

/** The ids that a list of mail spans, and the end from which it is read. */
export function spanOf(tx: Tx, { after_id, since_ts, before_id }: Cursors): Span {
  const sinceId = since_ts === undefined ? 0 : lastIdAt(tx, timestampToMicros(since_ts));
  return {
    // A poller gets the oldest matches, so that moving its cursor skips nothing.
    ascending: after_id !== undefined || since_ts !== undefined,
    afterId: Math.max(after_id ?? 0, sinceId),
    beforeId: before_id ?? Number.MAX_SAFE_INTEGER,
  };
}

export function cursorsOf({ ascending, afterId }: Span): {
  next(last: { id: number }): Record<string, number>;
  resume: Record<string, number> | undefined;
} {
  return {
    next: ({ id }): Record<string, number> => (ascending ? { after_id: id } : { before_id: id }),
    resume: ascending ? { after_id: afterId } : undefined,
  };
}

export function readInbox(tx: CallTx, query: InboxQuery): ResultOf<typeof contract.fetchInbox> {
  const span = spanOf(tx, query);
  const rows = listMessages(tx, {
    ...span,
    agentId: actorOf(tx).id,
    withContent: query.include_bodies ?? query.mark_read ?? false,
    threadId: query.thread_id,
    topic: query.topic,
    messageType: query.message_type,
    unreadOnly: query.unread_only,
    urgentOnly: query.urgent_only,
    unacknowledgedOnly: query.unacknowledged_only,
  });
  const page = takeMail(tx, rows, {
    ...cursorsOf(span),
    limit: query.limit,
    view: (row) => inboxView(tx, row),
  });
  const unread = page.result.filter(({ read_at }) => read_at === null);
  const marked = query.mark_read ? markShown(tx, unread) : [];
  if (tx.sessionId) tx.shownIds = unread.map(({ id }) => id);
  tx.unreadShown = unread.length - marked.length;
  if (!query.mark_read) return page;
  // An empty poll is pending, so it leaves no receipt.
  if (page.result.length === 0) tx.awaits = `mail:${actorOf(tx).id}`;
  for (const message of marked) message.read_at = toTimestampOrNull(tx.nowMs);
  return { ...page, marked_read: marked.map(({ id }) => id) };
}

export function waitForMail(
  tx: CallTx,
  input: InputOf<typeof contract.waitForMail>,
): ResultOf<typeof contract.waitForMail> {
  const page = readInbox(tx, { ...input, unread_only: true });
  if (page.result.length === 0) tx.awaits = `mail:${actorOf(tx).id}`;
  return page;
}

/** Mail sent as bcc is left out for all but admins, as it would name its recipient. */
export function listUnacknowledged(
  tx: CallTx,
  { older_than_seconds, oldest_first, limit, cursor }: InputOf<typeof contract.listUnacknowledged>,
): ResultOf<typeof contract.listUnacknowledged> {
  const [fromAgentId = overseer.id, fromId = 0] = cursor?.split(":").map(Number) ?? [];
  const beforeId = lastIdAt(tx, (tx.nowMs - older_than_seconds * 1000) * 1000 + 999) + 1;
  const filter = { withContent: false, ascending: true, beforeId, unacknowledgedOnly: true };
  const admin = hasRole(tx.caller, "admin");
  const debtors = registeredAgents(tx, (oldest_first ? overseer.id : fromAgentId) - 1);
  const owed = Iterator.from(debtors).flatMap((agent) => {
    let afterId = agent.id === fromAgentId ? fromId : 0;
    // By age, agents later than the cursor's have yet to be listed for the cursor's own message.
    if (oldest_first) afterId = agent.id > fromAgentId ? fromId - 1 : fromId;
    return Iterator.from(listMessages(tx, { ...filter, agentId: agent.id, afterId }))
      .filter(({ kind }) => admin || kind !== "bcc")
      .take(rowsToRead(limit))
      .map((row) => ({ agent, row }));
  });
  return takePage(oldest_first ? owed.toArray().sort((a, b) => a.row.id - b.row.id) : owed, {
    limit,
    view: ({ agent, row }) => ({ ...inboxView(tx, row), agent: agent.name }),
    bytes: ({ row }) => bytesOf(row),
    next: ({ agent, row }) => ({ cursor: `${agent.id}:${row.id}` }),
  });
}

export function getThread(
  tx: CallTx,
  input: InputOf<typeof contract.getThread>,
): ResultOf<typeof contract.getThread> {
  const span = { ...spanOf(tx, input), ascending: input.before_id === undefined };
  const rows = listMessages(tx, {
    ...span,
    threadId: input.thread_id,
    withContent: input.include_bodies,
  });
  return takeMail(tx, rows, {
    limit: input.limit,
    view: (row) => messageView(tx, row),
    next: cursorsOf(span).next,
  });
}
