import { and, asc, desc, eq, gt, isNull, lt, sql } from "drizzle-orm";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { type Params, type Statement, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { isNotDraft } from "./delayed.ts";
import { headColumns, type MessageHead } from "./messages.ts";
import type { DeliveryRow } from "./schema.ts";
import { deliveries, messages } from "./schema.ts";

export interface Filter {
  withContent: boolean;
  ascending: boolean;
  afterId: number;
  beforeId: number;
  threadId?: string | undefined;
  topic?: string | undefined;
  messageType?: string | undefined;
  /** Only mail delivered to this agent, with its read state. */
  agentId?: number | undefined;
  unreadOnly?: boolean | undefined;
  urgentOnly?: boolean | undefined;
  unacknowledgedOnly?: boolean | undefined;
}

export type Delivered = MessageHead & Pick<DeliveryRow, "kind" | "readAtMs" | "acknowledgedAtMs">;

/** Which index leads the query. SQLite has no statistics here, so it is told. */
type Lead = "thread" | "root" | "topic" | "flagged" | "unread" | "inbox";

const LEADS: Record<Lead, { table: typeof messages | typeof deliveries; index?: string }> = {
  thread: { table: messages, index: "messages_by_thread" },
  root: { table: messages },
  topic: { table: messages, index: "messages_by_topic" },
  flagged: { table: deliveries, index: "deliveries_flagged" },
  unread: { table: deliveries, index: "deliveries_unread" },
  inbox: { table: deliveries },
};

const readState = {
  kind: deliveries.kind,
  readAtMs: deliveries.readAtMs,
  acknowledgedAtMs: deliveries.acknowledgedAtMs,
};

/** A filter that is not in use is null, and its statement does not read it. */
interface Values {
  afterId: number;
  beforeId: number;
  threadId: string | null;
  rootId: number;
  topic: string | null;
  messageType: string | null;
  agentId: number | null;
}

/** Its rows have a read state only if the filter names an agent. */
type Listing = Statement<MessageHead & Partial<Delivered>, Values>;

function build(lead: Lead, filter: Filter): Listing {
  const delivered = filter.agentId !== undefined;
  const { table, index } = LEADS[lead];
  const [id, other] =
    table === messages ? [messages.id, deliveries] : [deliveries.messageId, messages];
  const first = index ? indexedBy(table, index) : table;
  const columns = headColumns(filter.withContent);
  return statement((p: Params<Values>) => {
    const conditions = [
      gt(id, p.afterId),
      lt(id, p.beforeId),
      delivered && and(eq(deliveries.agentId, p.agentId), eq(deliveries.messageId, messages.id)),
      !delivered && isNotDraft,
      lead === "thread" && eq(messages.threadId, p.threadId),
      lead === "root" &&
        and(eq(messages.id, p.rootId), sql`${messages.threadId} is not ${p.threadId}`),
      filter.topic !== undefined && sql`${messages.topic} = ${p.topic} collate nocase`,
      filter.messageType !== undefined &&
        sql`${messages.messageType} = ${p.messageType} collate nocase`,
      filter.unreadOnly && isNull(deliveries.readAtMs),
      filter.urgentOnly && eq(deliveries.urgent, 1),
      filter.unacknowledgedOnly && eq(deliveries.owesAck, 1),
    ];
    return selectRaw(
      delivered ? { ...columns, ...readState } : columns,
      sql`from ${delivered ? sql`${first} cross join ${other}` : first}
        where ${and(...conditions.map((condition) => condition || undefined))}
        order by ${filter.ascending ? asc(id) : desc(id)}`,
    );
  });
}

const statements = new Map<string, Listing>();

function rows(tx: Tx, lead: Lead, filter: Filter): Generator<MessageHead, void> {
  const { withContent, ascending, afterId, beforeId } = filter;
  const { threadId = null, topic = null, messageType = null, agentId = null } = filter;
  const flags = [
    withContent,
    ascending,
    topic,
    messageType,
    agentId,
    filter.unreadOnly,
    filter.urgentOnly,
    filter.unacknowledgedOnly,
  ];
  const shape = lead + flags.map((flag) => (flag ? 1 : 0)).join("");
  let query = statements.get(shape);
  if (!query) {
    query = build(lead, filter);
    statements.set(shape, query);
  }
  const rootId = Number(threadId);
  return query.stream(tx, { afterId, beforeId, threadId, topic, messageType, agentId, rootId });
}

/** Thread T is the mail with that thread id and, if T is a number, message T itself. */
function* threadRows(tx: Tx, filter: Filter): Generator<MessageHead, void> {
  let [root] = /^[1-9]\d{0,14}$/.test(filter.threadId ?? "") ? [...rows(tx, "root", filter)] : [];
  for (const row of rows(tx, "thread", filter)) {
    if (root && root.id < row.id === filter.ascending) {
      yield root;
      root = undefined;
    }
    yield row;
  }
  if (root) yield root;
}

/** The messages that pass a filter, read only as far as the caller goes. */
export function listMessages(tx: Tx, filter: Filter & { agentId: number }): Iterable<Delivered>;
export function listMessages(tx: Tx, filter: Filter): Iterable<MessageHead>;
export function listMessages(tx: Tx, filter: Filter): Iterable<MessageHead> {
  if (filter.threadId !== undefined) return threadRows(tx, filter);
  if (filter.urgentOnly || filter.unacknowledgedOnly) return rows(tx, "flagged", filter);
  if (filter.unreadOnly) return rows(tx, "unread", filter);
  return rows(tx, filter.topic === undefined ? "inbox" : "topic", filter);
}
