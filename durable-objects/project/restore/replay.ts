import { sql } from "drizzle-orm";
import { nameKey } from "../../../contract/access.ts";
import { isForeign } from "../../../contract/address.ts";
import { MailError } from "../../../contract/errors.ts";
import type { EventData, EventType } from "../../../contract/events.ts";
import { plainName } from "../../../contract/fields.ts";
import { QUEUE_PREFIX, recipientKinds } from "../../../contract/mail.ts";
import { frontMatter, type RestoreEntry } from "../../../contract/restore.ts";
import { timestampToMicros } from "../../../contract/time.ts";
import { findAgent, requireAgent, saveAgent } from "../agents/records.ts";
import { insertAgent } from "../agents/registration.ts";
import { attachmentFor } from "../attachments/blobs.ts";
import { saveLink } from "../contacts/links.ts";
import type { Tx } from "../core/tx.ts";
import { statement } from "../core/untyped.ts";
import { saveBounce } from "../cross-project/queue.ts";
import { parsePattern } from "../glob/pattern.ts";
import { deliverHeldMail, dropHold } from "../mail/holds.ts";
import { storeType } from "../mail/message-types.ts";
import { findMessage, newestMessage } from "../mail/messages.ts";
import { post, type Recipient } from "../mail/post.ts";
import { mark } from "../mail/read-state.ts";
import { compileSchema } from "../payload-schema/compile.ts";
import {
  addReservation,
  endReservation,
  extendReservation,
  findReservation,
} from "../reservations/records.ts";
import { addRoot } from "../reservations/roots.ts";
import type { ReservationRow } from "../schema.ts";
import { findTask, recordWorker, storeTask } from "../tasks/records.ts";

type Replay<Data> = (tx: Tx, data: Data, entry: RestoreEntry) => void;

export function damaged(problem: string): MailError {
  return new MailError("INVALID_ARGUMENT", problem);
}

function msOf(timestamp: string): number {
  const micros = timestampToMicros(timestamp);
  if (Number.isNaN(micros)) throw damaged("A time in it is not ISO-8601.");
  return Math.floor(micros / 1000);
}

const lastSent = statement(sql<{ id: number }>`select data ->> 'id' as id from events
  where type = 'message.sent' order by seq desc limit 1`);

/** Counts purged messages too. An id with two lines would put one file in a pack twice. */
export function lastSentId(tx: Tx): number {
  return lastSent.get(tx)?.id ?? 0;
}

function replaySend(
  tx: Tx,
  { id, held_until_ts }: EventData["message.sent"],
  entry: RestoreEntry,
): void {
  if (id <= lastSentId(tx)) throw damaged(`Message ${id} is out of order.`);
  // A purged message has its line in the log, and no file.
  if (!entry.front_matter) return;
  const file = frontMatter.parse(entry.front_matter);
  const stamp = { id, createdAtUs: timestampToMicros(file.created) };
  // Later mail is stamped a microsecond on from this.
  if (!Number.isSafeInteger(stamp.createdAtUs)) throw damaged("Its time is centuries away.");
  const newest = newestMessage(tx);
  if (file.id !== id || stamp.createdAtUs <= newest.createdAtUs) {
    throw damaged(`Message ${file.id} is out of order.`);
  }
  const addressed = recipientKinds.flatMap((kind) =>
    (file[kind] ?? []).map((name): Recipient => ({ name, kind, id: findAgent(tx, name)?.id })),
  );
  // Tasks have events of their own, and other projects have their copies.
  const isElsewhere = ({ name }: Recipient): boolean =>
    isForeign(name) || nameKey(name).startsWith(QUEUE_PREFIX);
  const recipients = addressed.filter((recipient) => !isElsewhere(recipient));
  // Mail is held under a name. One that SQLite would respell could never be found to lapse.
  for (const { name } of recipients) plainName.parse(name);
  const sender = isForeign(file.from) ? undefined : requireAgent(tx, file.from);
  if (sender) saveAgent(tx, { ...sender, activeAtMs: tx.nowMs });
  post(tx, {
    stamp,
    sender: { id: sender?.id ?? 0, name: file.from },
    verified: file.verified_sender ?? false,
    recipients,
    addresses: { to: file.to, cc: file.cc ?? [], bcc: file.bcc ?? [] },
    subject: file.subject,
    body: entry.body_md ?? "",
    payload: file.payload,
    type:
      file.message_type === undefined
        ? undefined
        : { name: file.message_type, version: file.type_version },
    error: file.error,
    attachments: file.attachments?.map((attachment) => attachmentFor(tx, attachment)),
    importance: file.importance,
    ackRequired: file.ack_required ?? false,
    threadId: file.thread_id,
    replyTo: file.reply_to,
    topic: file.topic,
    originId: file.origin_id,
    foreignId: file.foreign_id,
    holdSeconds: held_until_ts === undefined ? 0 : (msOf(held_until_ts) - tx.nowMs) / 1000,
  });
}

function marking(as: "read" | "acknowledged"): Replay<{ id: number; agent: string }> {
  return (tx, { id, agent }) => {
    if (findMessage(tx, id)) mark(tx, requireAgent(tx, agent), id, as);
  };
}

function liveReservation(tx: Tx, id: number): ReservationRow {
  const held = findReservation(tx, id);
  if (held?.ending === null) return held;
  throw damaged(`Reservation ${id} is not held at that point.`);
}

function ending(how: NonNullable<ReservationRow["ending"]>): Replay<{ id: number }> {
  return (tx, { id }) => void endReservation(tx, liveReservation(tx, id), how);
}

const replayTask: Replay<EventData["task.queued"]> = (tx, task) => {
  const message = findMessage(tx, task.id);
  if (!message) return;
  const worker = task.worker === undefined ? undefined : requireAgent(tx, task.worker);
  if (task.state === "claimed") recordWorker(tx, task.queue);
  storeTask(tx, message, findTask(tx, task.id)?.state, {
    id: task.id,
    queue: task.queue,
    state: task.state,
    attempt: task.attempt,
    maxAttempts: task.max_attempts,
    claims: task.claims,
    workerId: worker?.id ?? null,
    worker: worker?.name ?? null,
    dueAtMs: task.due_ts === undefined ? null : msOf(task.due_ts),
    nextId: task.next_id ?? null,
    lastError: task.last_error ?? null,
  });
};

/** Its effect is already in the message files or in a neighbouring event, or did not outlive its call. */
const nothing = (): void => {};

/** Redoes each type of event with the functions that did it the first time. */
export const replays: { [Type in EventType]: Replay<EventData[Type]> } = {
  "project.created": nothing,
  "project.restored": nothing,
  "project.path_added": (tx, { path }) => addRoot(tx, path),
  "agent.registered"(tx, { agent, program, model, task_description: task }, { audience: [id] }) {
    if (id === undefined || id < 1) throw damaged("It lacks the agent's id.");
    deliverHeldMail(
      tx,
      insertAgent(tx, { id, name: plainName.parse(agent), program, model, task }),
    );
  },
  "agent.updated"(tx, { agent, program, model, task_description: task }) {
    saveAgent(tx, {
      ...requireAgent(tx, agent),
      program,
      model,
      task,
      activeAtMs: tx.nowMs,
      deregisteredAtMs: null,
    });
  },
  "agent.deregistered": (tx, { agent }) =>
    saveAgent(tx, { ...requireAgent(tx, agent), deregisteredAtMs: tx.nowMs }),
  "contact.policy_set": (tx, { agent, policy }) =>
    saveAgent(tx, { ...requireAgent(tx, agent), policy }),
  "contact.changed": (tx, { expires_ts, ...link }) =>
    saveLink(tx, { ...link, expiresAtMs: expires_ts === null ? null : msOf(expires_ts) }),
  "message.sent": replaySend,
  "message.delivered": nothing,
  "message.lapsed": (tx, { id, agent }) => dropHold(tx, agent, id),
  "message.bounced": (tx, { id, agent, error }) => saveBounce(tx, id, agent, error),
  "message.read": marking("read"),
  "message.acknowledged": marking("acknowledged"),
  "message.redacted": nothing,
  "message.purged": nothing,
  "reservation.granted"(tx, { id, agent, path_pattern, exclusive, reason, expires_ts }) {
    const terms = { id, exclusive, reason, expiresAtMs: msOf(expires_ts) };
    addReservation(tx, requireAgent(tx, agent), parsePattern(path_pattern), terms);
  },
  "reservation.renewed": (tx, { id, reason, expires_ts }) =>
    void extendReservation(tx, liveReservation(tx, id), { reason, expiresAtMs: msOf(expires_ts) }),
  "reservation.released": ending("released"),
  "reservation.expired": ending("expired"),
  "reservation.upgraded": ending("upgraded"),
  "reservation.transferred": ending("transferred"),
  "reservation.forced": ending("forced"),
  "reservation.wait_started": nothing,
  "reservation.wait_ended": nothing,
  "type.defined"(tx, type) {
    compileSchema(type.schema, "schema");
    if (type.reply_schema) compileSchema(type.reply_schema, "reply_schema");
    storeType(tx, type);
  },
  "task.queued": replayTask,
  "task.claimed": replayTask,
  "task.extended": replayTask,
  "task.failed": replayTask,
  "task.offered": replayTask,
  "task.done": replayTask,
  "task.forwarded": replayTask,
  "task.died": replayTask,
  "task.cancelled": replayTask,
};
