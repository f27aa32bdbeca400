import { and, asc, desc, eq, gt, isNull, lt, or, type SQL, sql } from "drizzle-orm";
import { cached } from "../../../common/cached.ts";
import { indexedBy, selectRaw } from "../core/queries.ts";
import { type Params, type Statement, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { isNotDraft } from "./delayed.ts";
import { headColumns, type MessageHead, rootIdIn } from "./messages.ts";
import { type DeliveryRow, deliveries, type MessageRow, messages } from "./schema.ts";

export interface Filter {
  withContent: boolean;
  ascending: boolean;
  afterId?: number | undefined;
  beforeId?: number | undefined;
  /** Only mail that this agent sent, or with null anyone's, with its addresses. */
  senderId?: number | null;
  threadId?: string | undefined;
  topic?: string | undefined;
  messageType?: string | undefined;
  /** Only mail delivered to this agent, with its read state. */
  agentId?: number | undefined;
  unreadOnly?: boolean | undefined;
  urgentOnly?: boolean | undefined;
  unacknowledgedOnly?: boolean | undefined;
}

export type Sent = MessageHead & Pick<MessageRow, "addresses">;
export type Delivered = MessageHead & Pick<DeliveryRow, "kind" | "readAtMs" | "acknowledgedAtMs">;

/** The indexes that can lead a query. SQLite has no statistics here, so it is told which. */
const LEADS = {
  thread: {
    table: messages,
    index: "messages_by_thread",
    holds: (p) => eq(messages.threadId, p.threadId),
  },
  root: {
    table: messages,
    holds: (p) => sql`${messages.id} = ${p.rootId} and ${messages.threadId} is not ${p.threadId}`,
  },
  topic: {
    table: messages,
    index: "messages_by_topic",
    holds: (p) => sql`${messages.topic} = ${p.topic} collate nocase`,
  },
  type: {
    table: messages,
    index: "messages_by_type",
    holds: (p) => sql`${messages.messageType} = ${p.messageType} collate nocase`,
  },
  sent: {
    table: messages,
    holds: (p) => or(isNull(p.senderId), eq(messages.senderId, p.senderId)),
  },
  urgentUnread: {
    table: deliveries,
    index: "deliveries_urgent_unread",
    holds: () => sql`${deliveries.urgent} = 1 and ${deliveries.readAtMs} is null`,
  },
  urgent: { table: deliveries, index: "deliveries_urgent", holds: () => eq(deliveries.urgent, 1) },
  unread: {
    table: deliveries,
    index: "deliveries_unread",
    holds: () => isNull(deliveries.readAtMs),
  },
  owed: { table: deliveries, index: "deliveries_owed", holds: () => eq(deliveries.owesAck, 1) },
  inbox: { table: deliveries, holds: () => undefined },
} satisfies Record<string, Index>;

type Lead = keyof typeof LEADS;

interface Index {
  table: typeof messages | typeof deliveries;
  index?: string;
  /** The condition that its entries meet. */
  holds(p: Params<Values>): SQL | undefined;
}

/** How many entries of each index are looked at first, to see which is the sparsest. */
const FIRST_STRETCH = 32;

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
  senderId: number | null;
}

/** Its rows have a read state only if the filter names an agent. */
type Listing = Statement<MessageHead & Partial<Delivered>, Values>;

/** The part of a query that walks one index, between the two ids. */
function walk(lead: Lead, p: Params<Values>, ascending: boolean) {
  const { table, index, holds }: Index = LEADS[lead];
  const id = table === messages ? messages.id : deliveries.messageId;
  const owner = table === deliveries ? eq(deliveries.agentId, p.agentId) : undefined;
  return {
    id,
    from: index ? indexedBy(table, index) : table,
    other: table === messages ? deliveries : messages,
    where: and(gt(id, p.afterId), lt(id, p.beforeId), owner, holds(p)),
    order: ascending ? asc(id) : desc(id),
  };
}

function build(lead: Lead, leads: readonly Lead[], filter: Filter): Listing {
  const delivered = filter.agentId !== undefined;
  const columns = {
    ...headColumns(filter.withContent),
    ...(delivered && readState),
    ...(lead === "sent" && { addresses: messages.addresses }),
  };
  return statement((p: Params<Values>) => {
    const { from, other, where, order } = walk(lead, p, filter.ascending);
    const conditions = [
      where,
      delivered
        ? and(eq(deliveries.agentId, p.agentId), eq(deliveries.messageId, messages.id))
        : isNotDraft,
      ...leads.filter((each) => each !== lead).map((each) => (LEADS[each] as Index).holds(p)),
    ];
    return selectRaw(
      columns,
      sql`from ${delivered ? sql`${from} cross join ${other}` : from}
        where ${and(...conditions)} order by ${order}`,
    );
  });
}

/** Finds the id that lies `entries` further along an index. */
type Reach = Statement<{ id: number }, Values & { entries: number }>;

function buildReach(lead: Lead, ascending: boolean): Reach {
  return statement((p: Params<Values & { entries: number }>) => {
    const { id, from, where, order } = walk(lead, p, ascending);
    return selectRaw(
      { id },
      sql`from ${from} where ${where} order by ${order} limit 1 offset ${p.entries}`,
    );
  });
}

const listings = new Map<string, Listing>();
const reaches = new Map<string, Reach>();

/** One index for each filter that is in use. */
function leadsOf(filter: Filter): Lead[] {
  const { urgentOnly, unreadOnly, unacknowledgedOnly, agentId } = filter;
  const leads: (Lead | false | undefined)[] = [
    urgentOnly ? (unreadOnly ? "urgentUnread" : "urgent") : unreadOnly && "unread",
    unacknowledgedOnly && "owed",
    agentId !== undefined && !(urgentOnly || unreadOnly || unacknowledgedOnly) && "inbox",
    filter.senderId !== undefined && "sent",
    filter.topic !== undefined && "topic",
    filter.messageType !== undefined && "type",
  ];
  return leads.filter((lead): lead is Lead => Boolean(lead));
}

function valuesOf(filter: Filter): Values {
  const { afterId = 0, beforeId = Number.MAX_SAFE_INTEGER, threadId = null, topic = null } = filter;
  const { messageType = null, agentId = null, senderId = null } = filter;
  const rootId = Number(threadId);
  return { afterId, beforeId, threadId, rootId, topic, messageType, agentId, senderId };
}

function rowsBy(tx: Tx, lead: Lead, leads: Lead[], filter: Filter): Generator<MessageHead, void> {
  const shape = `${lead} ${leads} ${filter.withContent} ${filter.ascending}`;
  return cached(listings, shape, () => build(lead, leads, filter)).stream(tx, valuesOf(filter));
}

/** Reads growing stretches of ids, each by the index that has the fewest entries there. */
function* bySparsest(tx: Tx, leads: Lead[], filter: Filter): Generator<MessageHead, void> {
  const { ascending } = filter;
  for (let left = filter, entries = FIRST_STRETCH; ; entries *= 4) {
    let farthest: { lead: Lead; id: number } | undefined;
    for (const lead of leads) {
      const reach = cached(reaches, `${lead} ${ascending}`, () => buildReach(lead, ascending));
      const id = reach.get(tx, { ...valuesOf(left), entries })?.id;
      if (id === undefined) return yield* rowsBy(tx, lead, leads, left);
      if (!farthest || id > farthest.id === ascending) farthest = { lead, id };
    }
    if (!farthest) return;
    const { lead, id } = farthest;
    yield* rowsBy(tx, lead, leads, {
      ...left,
      ...(ascending ? { beforeId: id } : { afterId: id }),
    });
    left = { ...left, ...(ascending ? { afterId: id - 1 } : { beforeId: id + 1 }) };
  }
}

function rows(tx: Tx, leads: Lead[], filter: Filter): Generator<MessageHead, void> {
  const [only] = leads;
  return only && leads.length === 1
    ? rowsBy(tx, only, leads, filter)
    : bySparsest(tx, leads, filter);
}

/** Thread T is the mail with that thread id and, if T is a number, message T itself. */
function* threadRows(tx: Tx, leads: Lead[], filter: Filter): Generator<MessageHead, void> {
  const isNumber = rootIdIn(filter.threadId ?? "") !== undefined;
  let [root] = isNumber ? [...rowsBy(tx, "root", leads, filter)] : [];
  for (const row of rows(tx, ["thread", ...leads], filter)) {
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
export function listMessages(tx: Tx, filter: Filter & { senderId: number | null }): Iterable<Sent>;
export function listMessages(tx: Tx, filter: Filter): Iterable<MessageHead>;
export function listMessages(tx: Tx, filter: Filter): Iterable<MessageHead> {
  return (filter.threadId === undefined ? rows : threadRows)(tx, leadsOf(filter), filter);
}
