import { type SQL, sql } from "drizzle-orm";
import type { Tx } from "../core/tx.ts";
import { param, type Statement, statement } from "../core/untyped.ts";
import { headColumns, type MessageHead } from "./messages.ts";
import type { DeliveryRow } from "./schema.ts";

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

const FROM: Record<Lead, string> = {
  thread: "messages m indexed by messages_by_thread",
  root: "messages m",
  topic: "messages m indexed by messages_by_topic",
  flagged: "deliveries d indexed by deliveries_flagged",
  unread: "deliveries d indexed by deliveries_unread",
  inbox: "deliveries d",
};

/** In the order in which `readRow` takes them. */
function columnsOf(delivered: boolean, withContent: boolean): string {
  const state = delivered ? "d.kind, d.readAtMs, d.acknowledgedAtMs" : "null, null, null";
  return `${headColumns(false)}, ${state}${withContent ? ", m.payload, m.body" : ""}`;
}

function readRow(values: SqlStorageValue[]): Delivered {
  const row: Record<keyof Delivered, unknown> = {
    id: values[0],
    senderId: values[1],
    sender: values[2],
    verified: values[3],
    createdAtUs: values[4],
    threadId: values[5],
    replyTo: values[6],
    topic: values[7],
    importance: values[8],
    ackRequired: values[9],
    subject: values[10],
    messageType: values[11],
    typeVersion: values[12],
    originId: values[13],
    foreignId: values[14],
    error: values[15],
    attachments: values[16],
    size: values[17],
    kind: values[18],
    readAtMs: values[19],
    acknowledgedAtMs: values[20],
    payload: values[21],
    body: values[22],
  };
  return row as Delivered;
}

function build(lead: Lead, filter: Filter): Statement<Delivered> {
  const delivered = filter.agentId !== undefined;
  const fromMessages = FROM[lead].startsWith("messages");
  const id = sql.raw(fromMessages ? "m.id" : "d.messageId");
  const other = fromMessages ? "deliveries d" : "messages m";
  const conditions: (SQL | false | undefined)[] = [
    sql`${id} > ${param("afterId")} and ${id} < ${param("beforeId")}`,
    delivered && sql`d.agentId = ${param("agentId")} and d.messageId = m.id`,
    lead === "thread" && sql`m.threadId = ${param("threadId")}`,
    lead === "root" && sql`m.id = ${param("rootId")} and m.threadId is not ${param("threadId")}`,
    filter.topic !== undefined && sql`m.topic = ${param("topic")} collate nocase`,
    filter.messageType !== undefined && sql`m.messageType = ${param("messageType")} collate nocase`,
    filter.unreadOnly && sql`d.readAtMs is null`,
    filter.urgentOnly && sql`d.urgent = 1`,
    filter.unacknowledgedOnly && sql`d.owesAck = 1`,
  ];
  const query = sql<Delivered>`
    select ${sql.raw(columnsOf(delivered, filter.withContent))}
    from ${sql.raw(delivered ? `${FROM[lead]} cross join ${other}` : FROM[lead])}
    where ${sql.join(
      conditions.filter((condition) => !!condition),
      sql` and `,
    )}
    order by ${id} ${sql.raw(filter.ascending ? "asc" : "desc")}`;
  return statement(query, readRow);
}

const statements = new Map<string, Statement<Delivered>>();

function rows(tx: Tx, lead: Lead, filter: Filter): Generator<Delivered, void> {
  const { withContent, ascending, afterId, beforeId, threadId, topic, messageType, agentId } =
    filter;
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
function* threadRows(tx: Tx, filter: Filter): Generator<Delivered, void> {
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
export function listMessages(tx: Tx, filter: Filter): Iterable<Delivered> {
  if (filter.threadId !== undefined) return threadRows(tx, filter);
  if (filter.urgentOnly || filter.unacknowledgedOnly) return rows(tx, "flagged", filter);
  if (filter.unreadOnly) return rows(tx, "unread", filter);
  return rows(tx, filter.topic === undefined ? "inbox" : "topic", filter);
}
