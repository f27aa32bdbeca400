import { hasRole, visibleBcc } from "../../../contract/access.ts";
import type { Page } from "../../../contract/fields.ts";
import type { Message } from "../../../contract/mail.ts";
import type * as contract from "../../../contract/mail-views.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { actorOf } from "../agents/records.ts";
import { leastOf } from "../core/queries.ts";
import type { CallTx } from "../core/tx.ts";
import { cursorsOf, type Span, spanOf } from "./inbox.ts";
import { listMessages, type Sent } from "./listing.ts";
import {
  type Addresses,
  bytesOf,
  type MessageHead,
  messageView,
  newestMessage,
} from "./messages.ts";
import { takeMail } from "./paging.ts";
import { messages } from "./schema.ts";

/** An index by sender would cost every send a row, so a page of the outbox scans this many ids. */
const IDS_SCANNED = 10_000;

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
  const rows = listMessages(tx, { ...span, senderId: null, withContent: false });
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
  const filter = { ascending, afterId, beforeId, withContent: input.include_bodies };
  const rows = listMessages(tx, { ...filter, senderId: actorOf(tx).id });
  const page = addressedPage(tx, rows, span, input.limit);
  if (page.has_more || (afterId === low && beforeId === high)) return page;
  const lastScanned = { id: ascending ? beforeId - 1 : afterId + 1 };
  return { ...page, has_more: true, next: cursorsOf(span).next(lastScanned) };
}
