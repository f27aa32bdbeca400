import { desc, inArray } from "drizzle-orm";
import { nameKey } from "../../../contract/access.ts";
import { isForeign } from "../../../contract/address.ts";
import { plainName } from "../../../contract/fields.ts";
import { QUEUE_PREFIX, recipientKinds } from "../../../contract/mail.ts";
import { frontMatter, type RestoreEntry } from "../../../contract/restore.ts";
import { timestampToMicros } from "../../../contract/time.ts";
import { findAgent, requireAgent, saveAgent } from "../agents/records.ts";
import { attachmentFor } from "../attachments/blobs.ts";
import type { Complete } from "../core/complete.ts";
import { damaged, msOf, nothingToReplay, type Replay, type Replays } from "../core/feature.ts";
import { eventField } from "../core/log.ts";
import { events } from "../core/schema.ts";
import { db, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { compileSchema } from "../payload-schema/compile.ts";
import { slugsAmong, storeDraft } from "./delayed.ts";
import { dropHold } from "./holds.ts";
import { storeType } from "./message-types.ts";
import { findMessage, newestMessage } from "./messages.ts";
import { pin, unpin } from "./pins.ts";
import { type Letter, post, type Recipient } from "./post.ts";
import { mark } from "./read-state.ts";

const lastSent = statement(() =>
  db
    .select({ id: eventField<number>("id") })
    .from(events)
    .where(inArray(events.type, ["message.sent", "message.delayed"]))
    .orderBy(desc(events.seq))
    .limit(1),
);

/** Counts purged messages too. An id with two lines would put one file in a pack twice. */
export function lastSentId(tx: Tx): number {
  return lastSent.get(tx)?.id ?? 0;
}

/** The letter in an entry's file, with what only its event says. */
function letterOf(
  tx: Tx,
  id: number,
  entry: RestoreEntry,
  { holdSeconds, interim }: Pick<Letter, "holdSeconds" | "interim">,
): Letter | undefined {
  if (id <= lastSentId(tx)) throw damaged(`Message ${id} is out of order.`);
  // A purged message has its line in the log, and no file.
  if (!entry.front_matter) return undefined;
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
  return {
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
    holdSeconds,
    interim,
    // The task's own events bring these.
    maxAttempts: undefined,
    notBeforeMs: undefined,
    dependencies: undefined,
  } satisfies Complete<Letter>;
}

const replaySend: Replays["message.sent"] = (tx, { id, held_until_ts, final }, entry) => {
  const holdSeconds = held_until_ts === undefined ? 0 : (msOf(held_until_ts) - tx.nowMs) / 1000;
  const letter = letterOf(tx, id, entry, { holdSeconds, interim: final === false });
  if (letter) post(tx, letter);
};

const replayDelay: Replays["message.delayed"] = (tx, { id, hold_seconds }, entry) => {
  const letter = letterOf(tx, id, entry, { holdSeconds: hold_seconds });
  if (!letter) return;
  // A key that is limited to one project can't start mail to another, by a restore either.
  const addresses =
    tx.caller.projectId === null ? Object.values(letter.addresses ?? {}).flat() : [];
  storeDraft(tx, letter, slugsAmong(addresses));
};

function marking(as: "read" | "acknowledged"): Replay<{ id: number; agent: string }> {
  return (tx, { id, agent }) => {
    if (findMessage(tx, id)) mark(tx, requireAgent(tx, agent), id, as);
  };
}

export const replays = {
  "message.sent": replaySend,
  "message.delayed": replayDelay,
  "message.delivered": nothingToReplay,
  "message.lapsed": (tx, { id, agent }) => dropHold(tx, agent, id),
  "message.pinned"(tx, { id, agent }) {
    if (findMessage(tx, id)) pin(tx, id, requireAgent(tx, agent));
  },
  "message.unpinned": (tx, { id, agent }) => unpin(tx, id, requireAgent(tx, agent)),
  "message.read": marking("read"),
  "message.acknowledged": marking("acknowledged"),
  "type.defined"(tx, type) {
    compileSchema(type.schema, "schema");
    if (type.reply_schema) compileSchema(type.reply_schema, "reply_schema");
    storeType(tx, type);
  },
} satisfies Partial<Replays>;
