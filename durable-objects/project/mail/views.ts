import { and, asc, desc, eq, gt, lt, type SQL } from "drizzle-orm";
import { hasRole, visibleBcc } from "../../../contract/access.ts";
import type { Page } from "../../../contract/fields.ts";
import type { Message } from "../../../contract/mail.ts";
import type * as contract from "../../../contract/mail-views.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { actorOf } from "../agents/records.ts";
import { leastOf } from "../core/queries.ts";
import { db, type Params, type Statement, statement } from "../core/statement.ts";
import type { CallTx } from "../core/tx.ts";
import { isNotDraft } from "./delayed.ts";
import { cursorsOf, type Span, spanOf } from "./inbox.ts";
import { listMessages } from "./listing.ts";
import {
  type Addresses,
  bytesOf,
  headColumns,
  type MessageHead,
  messageView,
  newestMessage,
} from "./messages.ts";
import { takeMail } from "./paging.ts";
import { messages } from "./schema.ts";

/** An index by sender would cost every send a row, so a page of the outbox scans this many ids. */
const IDS_SCANNED = 10_000;

type Sent = MessageHead & { addresses: string };

type Between = { afterId: number; beforeId: number };

/** The messages between two ids that meet a condition, in either order. */
function sentWhere<Values>(
  condition: (p: Params<Values>) => SQL | undefined,
  withContent: boolean,
): Record<"asc" | "desc", Statement<Sent, Between & Values>> {
  const ordered = (order: SQL): Statement<Sent, Between & Values> =>
    statement((p: Params<Between & Values>) =>
      db
        .select({ ...headColumns(withContent), addresses: messages.addresses })
        .from(messages)
        .where(
          and(gt(messages.id, p.afterId), lt(messages.id, p.beforeId), condition(p), isNotDraft),
        )
        .orderBy(order),
    );
  return { asc: ordered(asc(messages.id)), desc: ordered(desc(messages.id)) };
}

const bySender = (p: Params<{ senderId: number }>): SQL => eq(messages.senderId, p.senderId);
const sentHeads = sentWhere(bySender, false);
const sentWhole = sentWhere(bySender, true);
const allHeads = sentWhere(() => undefined, false);
const oldestId = leastOf(messages.id);

export function fetchTopic(
  tx: CallTx,
  input: InputOf<typeof contract.fetchTopic>,
): ResultOf<typeof contract.fetchTopic> {
  const span = spanOf(tx, input);
  const filter = { ...span, topic: input.topic_name, withContent: input.include_bodies };
  return takeMail<MessageHead, Message>(tx, listMessages(tx, filter), {
    ...cursorsOf(span),
    limit: Math.max(1, input.limit),
    view: (row) => messageView(tx, row),
  });
}

function addressedPage(
  tx: CallTx,
  rows: Iterable<Sent>,
  span: Span,
  limit: number,
): Page<Message & Addresses> {
  const viewer = { admin: hasRole(tx.caller, "admin"), name: tx.actorName };
  return takeMail<Sent, Message & Addresses>(tx, rows, {
    ...cursorsOf(span),
    limit,
    view(row) {
      const { to, cc, bcc }: Addresses = JSON.parse(row.addresses);
      return { ...messageView(tx, row), to, cc, bcc: visibleBcc(bcc, row.sender, viewer) };
    },
    bytes: (row) => bytesOf(row) + Buffer.byteLength(row.addresses),
  });
}

export function listMail(
  tx: CallTx,
  input: InputOf<typeof contract.listMail>,
): ResultOf<typeof contract.listMail> {
  const span = spanOf(tx, input);
  const { ascending, afterId, beforeId } = span;
  const rows = allHeads[ascending ? "asc" : "desc"].stream(tx, { afterId, beforeId });
  return addressedPage(tx, rows, span, input.limit);
}

export function fetchOutbox(
  tx: CallTx,
  input: InputOf<typeof contract.fetchOutbox>,
): ResultOf<typeof contract.fetchOutbox> {
  const span = spanOf(tx, input);
  const { ascending } = span;
  const low = Math.max(span.afterId, (oldestId(tx) ?? 1) - 1);
  const high = Math.min(span.beforeId, newestMessage(tx).id + 1);
  const afterId = ascending ? low : Math.max(low, high - IDS_SCANNED - 1);
  const beforeId = ascending ? Math.min(high, low + IDS_SCANNED + 1) : high;
  const query = (input.include_bodies ? sentWhole : sentHeads)[ascending ? "asc" : "desc"];
  const rows = query.stream(tx, { afterId, beforeId, senderId: actorOf(tx).id });
  const page = addressedPage(tx, rows, span, input.limit);
  if (page.has_more || (afterId === low && beforeId === high)) return page;
  const lastScanned = { id: ascending ? beforeId - 1 : afterId + 1 };
  return { ...page, has_more: true, next: cursorsOf(span).next(lastScanned) };
}
