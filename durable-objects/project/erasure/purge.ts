import {
  and,
  count,
  eq,
  inArray,
  isNotNull,
  lte,
  not,
  notInArray,
  or,
  type SQL,
  sql,
} from "drizzle-orm";
import { itemsOf } from "../../../common/sql.ts";
import type * as contract from "../../../contract/erasure.ts";
import { CLONES_KEEP_IT } from "../../../contract/erasure.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { findAgent, overseer } from "../agents/records.ts";
import { releaseBlob } from "../attachments/blobs.ts";
import { emit } from "../core/log.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { isNotDraft } from "../mail/delayed.ts";
import {
  addressesOf,
  attachmentsOf,
  lastIdAt,
  type MessageHead,
  requireHead,
} from "../mail/messages.ts";
import { notify } from "../mail/post.ts";
import { delayedMail, deliveries, holds, interimReplies, messages, pins } from "../mail/schema.ts";
import { countUnread } from "../mail/unread.ts";
import { bounces, outbox } from "../peers/schema.ts";
import { findTask, storeTask, UNFINISHED } from "../queues/records.ts";
import { attempts, dependencies, queues, tasks } from "../queues/schema.ts";
import { groupsOf } from "./groups.ts";
import { contactRequestsAmong, scrubCopies } from "./scrub.ts";

const DAY_MS = 24 * 3600 * 1000;
/** Other calls wait for this much. A message with many recipients counts for more. */
const ROWS_PER_CALL = 6000;

// An unfinished task keeps its whole pipeline, through which its result finds the first sender.
function purgeable(lastId: SQL<number>): SQL | undefined {
  const pipeline = sql`coalesce(${messages.originId}, ${messages.id})`;
  const unfinished = db
    .select({ pipeline })
    .from(queues)
    .crossJoin(tasks)
    .crossJoin(messages)
    .where(
      and(
        eq(tasks.queue, queues.name),
        inArray(tasks.state, UNFINISHED),
        eq(messages.id, tasks.id),
      ),
    );
  // It also keeps the tasks that it depends on, and the replies that are their results.
  const needed = db
    .select({ id: dependencies.onId })
    .from(dependencies)
    .where(inArray(dependencies.taskId, unfinished));
  const held = db.select({ id: holds.messageId }).from(holds);
  const unsent = db
    .select({ id: outbox.messageId })
    .from(outbox)
    .where(isNotNull(outbox.messageId));
  const pinned = db.select({ id: pins.messageId }).from(pins);
  return and(
    lte(messages.id, lastId),
    or(notInArray(messages.id, pinned), not(isNotDraft)),
    notInArray(pipeline, unfinished),
    notInArray(pipeline, needed),
    notInArray(sql`coalesce(${messages.replyTo}, 0)`, needed),
    notInArray(messages.id, held),
    notInArray(messages.id, unsent),
  );
}

const countOld = statement((p: Params<{ lastId: number }>) =>
  db.select({ old: count() }).from(messages).where(purgeable(p.lastId)),
);
const oldest = statement((p: Params<{ lastId: number }>) =>
  db
    .select({ id: messages.id })
    .from(messages)
    .where(purgeable(p.lastId))
    .orderBy(messages.id)
    .limit(ROWS_PER_CALL),
);
const dropDelivery = statement((p: Params<{ agentId: number | null; id: number }>) =>
  db
    .delete(deliveries)
    .where(and(eq(deliveries.agentId, p.agentId), eq(deliveries.messageId, p.id)))
    .returning(),
);
const drops = [
  bounces.messageId,
  attempts.taskId,
  dependencies.taskId,
  delayedMail.id,
  interimReplies.id,
  pins.messageId,
  tasks.id,
  messages.id,
].map((id) =>
  statement((p: Params<{ ids: string }>) => db.delete(id.table).where(inArray(id, itemsOf(p.ids)))),
);

/** Takes a message out of inboxes and counts, and says how many rows it stands for. */
function withdraw(tx: Tx, message: MessageHead): number {
  const { id } = message;
  const names = Object.values(addressesOf(tx, id)).flat();
  for (const name of names) {
    const delivery = dropDelivery.get(tx, { agentId: findAgent(tx, name)?.id ?? null, id });
    if (delivery?.readAtMs === null) countUnread(tx, delivery.agentId, -1, delivery.urgent);
  }
  for (const { sha256 } of attachmentsOf(message)) releaseBlob(tx, sha256);
  const task = findTask(tx, id);
  // Takes it out of its queue's count of the dead.
  if (task?.state === "dead") storeTask(tx, message, task.state, { ...task, state: "cancelled" });
  return 1 + names.length;
}

export function purgeOldMessages(
  tx: CallTx,
  { max_age_days, dry_run }: InputOf<typeof contract.purgeOldMessages>,
): ResultOf<typeof contract.purgeOldMessages> {
  const cutoffMs = tx.nowMs - max_age_days * DAY_MS;
  const lastId = lastIdAt(tx, cutoffMs * 1000 + 999);
  const { old } = countOld.one(tx, { lastId });
  const terms = { cutoff_date: toTimestamp(cutoffMs), max_age_days };
  if (dry_run || old === 0) {
    return {
      status: dry_run ? "dry_run" : "purged",
      messages_affected: old,
      remaining: 0,
      ...terms,
    };
  }
  // Posted first: the newest message is then never a purged one, so no id is used twice.
  notify(tx, overseer, {
    subject: "Old mail was purged",
    body: `Key ${tx.caller.keyId} purged mail from before ${terms.cutoff_date}. ${CLONES_KEEP_IT}`,
    importance: "low",
  });
  const purged: MessageHead[] = [];
  let rows = 0;
  for (const { id } of oldest.all(tx, { lastId })) {
    if (rows >= ROWS_PER_CALL) break;
    const message = requireHead(tx, id);
    rows += withdraw(tx, message);
    purged.push(message);
  }
  const ids = purged.map(({ id }) => id);
  const requests = contactRequestsAmong(tx, ids);
  for (const drop of drops) drop.run(tx, { ids: JSON.stringify(ids) });
  scrubCopies(tx, ids, requests);
  for (const group of groupsOf(purged))
    emit(tx, "message.purged", { ids: group, key_id: tx.caller.keyId });
  const remaining = old - ids.length;
  const warnings = [
    CLONES_KEEP_IT,
    ...(remaining > 0 ? [`${remaining} old messages remain. Call again.`] : []),
  ];
  return { status: "purged", messages_affected: ids.length, remaining, ...terms, warnings };
}
