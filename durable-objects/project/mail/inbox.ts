import { takePage } from "../../../common/page.ts";
import { hasRole } from "../../../contract/access.ts";
import type * as contract from "../../../contract/mail.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { timestampToMicros, toTimestampOrNull } from "../../../contract/time.ts";
import { actorOf, overseer, registeredAgents } from "../agents/records.ts";
import type { AgentRow } from "../agents/schema.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { type Delivered, type Filter, listMessages } from "./listing.ts";
import { bytesOf, lastIdAt, messageView } from "./messages.ts";
import { unreadCountsOf } from "./unread.ts";

const NO_BOUND = Number.MAX_SAFE_INTEGER;
const SUBJECT_IN_A_NOTICE = 60;

export type InboxQuery = Partial<InputOf<typeof contract.fetchInbox>> & { limit: number };
type Cursors = Pick<InboxQuery, "after_id" | "before_id" | "since_ts">;
export type Span = Pick<Filter, "ascending" | "afterId" | "beforeId">;

function inboxView(tx: Tx, row: Delivered): contract.InboxMessage {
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
    beforeId: before_id ?? NO_BOUND,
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
    withContent: query.include_bodies ?? false,
    threadId: query.thread_id,
    topic: query.topic,
    messageType: query.message_type,
    unreadOnly: query.unread_only,
    urgentOnly: query.urgent_only,
    unacknowledgedOnly: query.unacknowledged_only,
  });
  return takePage<Delivered, contract.InboxMessage>(rows, {
    ...cursorsOf(span),
    limit: query.limit,
    view: (row) => inboxView(tx, row),
    bytes: bytesOf,
  });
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
  { older_than_seconds, limit, cursor }: InputOf<typeof contract.listUnacknowledged>,
): ResultOf<typeof contract.listUnacknowledged> {
  const [fromAgentId = overseer.id, fromId = 0] = cursor?.split(":").map(Number) ?? [];
  const beforeId = lastIdAt(tx, (tx.nowMs - older_than_seconds * 1000) * 1000 + 999) + 1;
  const filter = { withContent: false, ascending: true, beforeId, unacknowledgedOnly: true };
  const admin = hasRole(tx.caller, "admin");
  const owed = Iterator.from(registeredAgents(tx, fromAgentId - 1)).flatMap((agent) => {
    const afterId = agent.id === fromAgentId ? fromId : 0;
    return Iterator.from(listMessages(tx, { ...filter, agentId: agent.id, afterId }))
      .filter(({ kind }) => admin || kind !== "bcc")
      .map((row) => ({ agent, row }));
  });
  return takePage(owed, {
    limit,
    view: ({ agent, row }) => ({ ...inboxView(tx, row), agent: agent.name }),
    bytes: ({ row }) => bytesOf(row),
    next: ({ agent, row }) => ({ cursor: `${agent.id}:${row.id}` }),
  });
}

export function getThread(
  tx: Tx,
  input: InputOf<typeof contract.getThread>,
): ResultOf<typeof contract.getThread> {
  const rows = listMessages(tx, {
    threadId: input.thread_id,
    withContent: input.include_bodies,
    ascending: true,
    afterId: input.after_id ?? 0,
    beforeId: NO_BOUND,
  });
  return takePage(rows, {
    limit: input.limit,
    view: (row) => messageView(tx, row),
    bytes: bytesOf,
    next: ({ id }) => ({ after_id: id }),
  });
}

/** The line that rides on every result for an agent with unread mail. */
export function unreadNotice(tx: Tx, agent: AgentRow): string | undefined {
  const { unread, unreadUrgent } = unreadCountsOf(tx, agent.id);
  if (unread === 0) return undefined;
  const count = `${agent.name} has ${unread} unread message${unread === 1 ? "" : "s"}`;
  if (unreadUrgent === 0) return `${count}.`;
  const [newest] = listMessages(tx, {
    agentId: agent.id,
    withContent: false,
    ascending: false,
    afterId: 0,
    beforeId: NO_BOUND,
    unreadOnly: true,
    urgentOnly: true,
  });
  // Quoted as JSON, so that the sender's words can't pass for the server's.
  const subject = JSON.stringify(newest?.subject.slice(0, SUBJECT_IN_A_NOTICE));
  return `${count}, ${unreadUrgent} urgent (newest: id ${newest?.id} from ${newest?.sender}, subject ${subject}). Read it now.`;
}
