import { eq } from "drizzle-orm";
import { isForeign, splitAddress } from "../../../contract/address.ts";
import type * as contract from "../../../contract/erasure.ts";
import { CLONES_KEEP_IT, REDACTED } from "../../../contract/erasure.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { postmaster } from "../agents/records.ts";
import { releaseBlob } from "../attachments/blobs.ts";
import { emit, eventField } from "../core/log.ts";
import { updateBy } from "../core/queries.ts";
import { events } from "../core/schema.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { draftIdOf } from "../mail/delayed.ts";
import {
  addressesOf,
  attachmentsOf,
  findHead,
  findMessage,
  requireHead,
  requireMessage,
} from "../mail/messages.ts";
import { unpin } from "../mail/pins.ts";
import type { MessageRow } from "../mail/schema.ts";
import { messages } from "../mail/schema.ts";
import { findTask, UNFINISHED } from "../queues/records.ts";
import { cancelStage } from "../tasks/steering.ts";
import { quotingSubject } from "./descendants.ts";
import { erasedMessage } from "./fields.ts";
import { groupsOf } from "./groups.ts";
import { contactRequestsAmong, scrubCopies } from "./scrub.ts";

const blank = statement((p: Params<{ id: number }>) =>
  db.update(messages).set(erasedMessage).where(eq(messages.id, p.id)),
);
const retitle = updateBy(messages, ["id"], ["subject"]);
// From the log, because a task that was requeued no longer points to the notice of its death.
const deaths = statement(() =>
  db
    .select({ id: eventField<number>("id"), noticeId: eventField<number>("next_id") })
    .from(events)
    .where(eq(events.type, "task.died")),
);

/** The later stages that were handed this message's content unchanged. */
function* unchangedStages(tx: Tx, message: MessageRow): Generator<MessageRow> {
  for (
    let task = findTask(tx, message.id);
    task?.state === "forwarded";
    task = findTask(tx, task.nextId ?? 0)
  ) {
    const next = findMessage(tx, task.nextId ?? 0);
    if (next?.body === message.body && next.payload === message.payload) yield next;
  }
}

function otherProjectsWithIt(tx: Tx, message: MessageRow): string[] {
  const addresses = [message.sender, ...Object.values(addressesOf(tx, message.id)).flat()];
  return [
    ...new Set(addresses.filter(isForeign).map((address) => `'${splitAddress(address).project}'`)),
  ];
}

export function redactMessage(
  tx: CallTx,
  { message_id: id, reason }: InputOf<typeof contract.redactMessage>,
): ResultOf<typeof contract.redactMessage> {
  const message = requireMessage(tx, id);
  // Delayed mail is a copy of its draft.
  const draft = findMessage(tx, draftIdOf(tx, id) ?? 0);
  const requests = contactRequestsAmong(tx, [id]);
  const quoting = quotingSubject(tx, draft ? [draft, message] : [message], message.subject);
  const warnings = [CLONES_KEEP_IT];
  const changed = new Set<number>();
  const stillUsed = new Map<string, number>();
  for (const copy of [message, ...(draft ? [draft] : unchangedStages(tx, message))]) {
    for (const { sha256 } of attachmentsOf(copy)) stillUsed.set(sha256, releaseBlob(tx, sha256));
    blank.run(tx, { id: copy.id });
    unpin(tx, copy.id, postmaster);
    changed.add(copy.id);
    // No worker can do a task that says nothing.
    const task = findTask(tx, copy.id);
    if (task && UNFINISHED.includes(task.state)) cancelStage(tx, requireHead(tx, copy.id), task);
  }
  // A task's last error is also in the notice of its death.
  const blanked = new Set(changed);
  for (const death of deaths.all(tx)) {
    if (death.noticeId === id) changed.add(death.id);
    else if (blanked.has(death.id) && findMessage(tx, death.noticeId)) {
      blank.run(tx, { id: death.noticeId });
      changed.add(death.noticeId);
    }
  }
  for (const copyId of quoting) {
    retitle.run(tx, { id: copyId, subject: REDACTED });
    changed.add(copyId);
  }
  scrubCopies(tx, [...changed], requests);
  const sized = [...changed].map((each) => ({ id: each, size: findHead(tx, each)?.size ?? 0 }));
  for (const ids of groupsOf(sized))
    emit(tx, "message.redacted", { ids, reason, key_id: tx.caller.keyId });

  for (const [sha256, uses] of stillUsed) {
    if (uses > 0) warnings.push(`Attachment ${sha256} stays, because other messages have it too.`);
  }
  const others = otherProjectsWithIt(tx, message);
  if (others.length > 0) warnings.push(`Redact its copy in ${others.join(" and ")} as well.`);
  changed.delete(id);
  return { message_id: id, copies: [...changed].sort((a, b) => a - b), warnings };
}
