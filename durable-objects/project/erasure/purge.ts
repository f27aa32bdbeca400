import { sql } from "drizzle-orm";
import type * as contract from "../../../contract/erasure.ts";
import { CLONES_KEEP_IT } from "../../../contract/erasure.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { findAgent, overseer } from "../agents/records.ts";
import { releaseBlob } from "../attachments/blobs.ts";
import { emit } from "../core/log.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { param, statement } from "../core/untyped.ts";
import { addressesOf, attachmentsOf, lastIdAt, requireHead } from "../mail/messages.ts";
import { notify } from "../mail/post.ts";
import type { DeliveryRow } from "../mail/schema.ts";
import { countUnread } from "../mail/unread.ts";
import { findTask, storeTask } from "../queues/records.ts";
import { amongIds, scrubCopies, scrubReasons } from "./scrub.ts";

const DAY_MS = 24 * 3600 * 1000;
/** About a second's work. A message with many recipients counts for more. */
const ROWS_PER_CALL = 40_000;
const IDS_PER_EVENT = 1000;

// An unfinished task keeps its whole pipeline, through which its result finds the first sender.
const purgeable = sql`from messages where id <= ${param("lastId")}
  and coalesce(originId, id) not in (select coalesce(m.originId, m.id) from queues q cross join tasks t cross join messages m
    where t.queue = q.name and t.state in ('ready', 'claimed', 'retrying') and m.id = t.id)
  and id not in (select messageId from holds)
  and id not in (select messageId from outbox where messageId is not null)`;
const countOld = statement(sql<{ count: number }>`select count(*) as count ${purgeable}`);
const oldest = statement(
  sql<{ id: number }>`select id ${purgeable} order by id limit ${ROWS_PER_CALL}`,
);
const dropDelivery = statement(sql<DeliveryRow>`delete from deliveries
  where agentId = ${param("agentId")} and messageId = ${param("id")} returning *`);
const drops = [
  statement(sql`delete from bounces where messageId in ${amongIds}`),
  statement(sql`delete from tasks where id in ${amongIds}`),
  statement(sql`delete from messages where id in ${amongIds}`),
];

/** Takes a message out of inboxes and counts, and says how many rows it stands for. */
function withdraw(tx: Tx, id: number): number {
  const message = requireHead(tx, id);
  const names = Object.values(addressesOf(tx, id)).flat();
  for (const name of names) {
    const delivery = dropDelivery.get(tx, { agentId: findAgent(tx, name)?.id, id });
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
  const { count } = countOld.one(tx, { lastId });
  const terms = { cutoff_date: toTimestamp(cutoffMs), max_age_days };
  if (dry_run || count === 0) {
    return {
      status: dry_run ? "dry_run" : "purged",
      messages_affected: count,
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
  const ids: number[] = [];
  let rows = 0;
  for (const { id } of oldest.all(tx, { lastId })) {
    if (rows >= ROWS_PER_CALL) break;
    rows += withdraw(tx, id);
    ids.push(id);
  }
  scrubReasons(tx, ids);
  for (const drop of drops) drop.run(tx, { ids: JSON.stringify(ids) });
  scrubCopies(tx, ids);
  for (let from = 0; from < ids.length; from += IDS_PER_EVENT) {
    emit(tx, "message.purged", {
      ids: ids.slice(from, from + IDS_PER_EVENT),
      key_id: tx.caller.keyId,
    });
  }
  const remaining = count - ids.length;
  const warnings = [
    CLONES_KEEP_IT,
    ...(remaining > 0 ? [`${remaining} old messages remain. Call again.`] : []),
  ];
  return { status: "purged", messages_affected: ids.length, remaining, ...terms, warnings };
}
