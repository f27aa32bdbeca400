import { and, eq, gt, inArray, lte, ne, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { itemsOf } from "../../../common/sql.ts";
import { nameKey } from "../../../contract/access.ts";
import { REDACTED } from "../../../contract/erasure.ts";
import { REQUEST_SUBJECT } from "../../../contract/mail-brief.ts";
import { links } from "../consent/schema.ts";
import { eventField, lastSeqOf } from "../core/log.ts";
import { deleteBy, insertInto, upsertInto } from "../core/queries.ts";
import { events } from "../core/schema.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { messages } from "../mail/schema.ts";
import { attempts, tasks } from "../queues/schema.ts";
import { erasedAttempt, erasedTask, eventsQuoting, type Quote } from "./fields.ts";
import { scrubReceipts } from "./receipts.ts";
import { type ErasureRow, erasures } from "./schema.ts";

// No index leads from a message to the events and receipts that repeat its words, since every send
// would pay for it. They are read through instead, a slice at a time, so that other calls go on.

const EVENTS_PER_SLICE = 20_000;

type Erasure = Params<ErasureRow>;

/** Replaces `field` in the events of a slice that have it and meet `where`. */
function scrubEvents(p: Erasure, field: Quote, value: SQL | string, where: SQL): SQLWrapper {
  // A task's events quote its worker in two fields.
  const progress = field === "last_error" ? sql`, '$.progress', ${value}` : sql``;
  const scrubbed = sql`json_replace(${events.data}, ${`$.${field}`}, ${value}${progress})`;
  return db
    .update(events)
    .set({ data: scrubbed })
    .where(
      and(
        gt(events.seq, p.afterSeq),
        lte(events.seq, p.lastSeq),
        inArray(events.type, eventsQuoting(field)),
        where,
        ne(events.data, scrubbed),
      ),
    );
}

function isAbout({ messageIds }: Erasure): SQL {
  return inArray(eventField("id"), itemsOf(messageIds));
}

/** Whether one of the messages is a contact request with this sender and body. */
function isRequest(fromKey: SQLWrapper, reason: SQLWrapper, { requests }: Erasure): SQL {
  return sql`(${fromKey}, ${reason}) in (select value ->> 0, value ->> 1 from json_each(${requests}))`;
}

const subjectNow = db
  .select({ subject: messages.subject })
  .from(messages)
  .where(eq(messages.id, eventField("id")));
const eventScrubs = [
  statement((p: Erasure) =>
    scrubEvents(p, "subject", sql`coalesce(${subjectNow}, ${REDACTED})`, isAbout(p)),
  ),
  statement((p: Erasure) => scrubEvents(p, "last_error", REDACTED, isAbout(p))),
  statement((p: Erasure) => {
    const fromKey = sql`lower(${eventField("from")})`;
    return scrubEvents(p, "reason", REDACTED, isRequest(fromKey, eventField("reason"), p));
  }),
];
const rowScrubs = [
  statement((p: Erasure) =>
    db
      .update(attempts)
      .set(erasedAttempt)
      .where(inArray(attempts.taskId, itemsOf(p.messageIds))),
  ),
  statement((p: Erasure) =>
    db
      .update(tasks)
      .set(erasedTask)
      .where(inArray(tasks.id, itemsOf(p.messageIds))),
  ),
  statement((p: Erasure) =>
    db
      .update(links)
      .set({ reason: REDACTED })
      .where(isRequest(links.fromKey, links.reason, p)),
  ),
];
const requestsAmong = statement((p: Params<{ ids: string }>) =>
  db
    .select({ sender: messages.sender, body: messages.body })
    .from(messages)
    .where(
      and(
        inArray(messages.id, itemsOf(p.ids)),
        sql`instr(${messages.subject}, ${REQUEST_SUBJECT}) = 1`,
        ne(messages.body, ""),
      ),
    ),
);
const oldest = statement(() => db.select().from(erasures).orderBy(erasures.id).limit(1));
const insert = insertInto(erasures);
const save = upsertInto(erasures);
const remove = deleteBy(erasures, "id");

/** A contact request's body is also its link's reason. Call it while the messages still have their text. */
export function contactRequestsAmong(tx: Tx, ids: readonly number[]): string {
  const found = requestsAmong.all(tx, { ids: JSON.stringify(ids) });
  return JSON.stringify(found.map(({ sender, body }) => [nameKey(sender), body]));
}

/** After messages are blanked or deleted, begins to remove the copies of their words. */
export function scrubCopies(tx: Tx, ids: readonly number[], requests: string): void {
  const erasure = {
    messageIds: JSON.stringify(ids),
    requests,
    afterSeq: 0,
    lastSeq: lastSeqOf(tx),
    afterReceipt: "",
  };
  for (const scrub of rowScrubs) scrub.run(tx, { ...erasure, id: 0 });
  insert.run(tx, { ...erasure, id: null });
  tx.changed.push("erasure:begun");
}

export function isErasing(database: Database): boolean {
  return oldest.get(database) !== undefined;
}

/** Does one slice of the oldest erasure, and says whether that finished it. */
export function scrubSlice(tx: Tx): boolean {
  const erasure = oldest.get(tx);
  if (!erasure) return false;
  const { afterSeq, lastSeq, afterReceipt, messageIds } = erasure;
  if (afterSeq < lastSeq) {
    const untilSeq = Math.min(lastSeq, afterSeq + EVENTS_PER_SLICE);
    for (const scrub of eventScrubs) scrub.run(tx, { ...erasure, lastSeq: untilSeq });
    save.run(tx, { ...erasure, afterSeq: untilSeq });
    return false;
  }
  const next = scrubReceipts(tx, new Set(JSON.parse(messageIds)), afterReceipt);
  if (next === undefined) remove.run(tx, erasure);
  else save.run(tx, { ...erasure, afterReceipt: next });
  return next === undefined;
}
