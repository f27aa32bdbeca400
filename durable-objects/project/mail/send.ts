import { some } from "../../../contract/brief.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import { enforceLimit } from "../../../contract/limits.ts";
import { SUBJECT_CHARACTERS } from "../../../contract/mail.ts";
import type * as contract from "../../../contract/mail-sending.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import {
  actorOf,
  type Named,
  recordActivity,
  requireAgent,
  requireRegistered,
} from "../agents/records.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { notConfirmed } from "../peers/lookups.ts";
import { findTask, warningsAbout } from "../queues/records.ts";
import { postLater } from "./delayed.ts";
import { checkAnswer, contentOf } from "./message-types.ts";
import {
  importanceOf,
  type MessageHead,
  messageView,
  originOf,
  requireHead,
  threadOf,
} from "./messages.ts";
import { pin } from "./pins.ts";
import { type Content, type Letter, otherProjectsOf, post } from "./post.ts";
import { mark } from "./read-state.ts";
import {
  broadcastAudience,
  countOf,
  noteForeignAddresses,
  resolveRecipients,
} from "./recipients.ts";
import { type Refs, timingOf } from "./timing.ts";

type Entry = InputOf<typeof contract.sendMessageBatch>["messages"][number];
type Draft = Entry | InputOf<typeof contract.sendMessage>;
type Sent = ResultOf<typeof contract.sendMessage>;
type Reply = ResultOf<typeof contract.replyMessage>;

/** Short of the object's 10 GB, so that reading, releasing and purging still have room. */
const DEFAULT_PROJECT_BYTES = 9_500_000_000;

export function refuseWhenFull(tx: Tx, env: Env): void {
  const max = Number(env.AGENT_MAIL_PROJECT_BYTES ?? DEFAULT_PROJECT_BYTES);
  if (tx.sql.databaseSize < max) return;
  throw new MailError(
    "PROJECT_FULL",
    `Project '${tx.project.slug}' has reached its ${max} bytes and takes no new mail. An admin can make room by purging old mail.`,
    { max },
  );
}

type Delivery = Pick<Reply, "deliveries" | "count" | "held" | "warnings"> & {
  sent: Reply["deliveries"][number]["payload"];
};

/** Posts an agent's letter, and describes it without echoing its content. */
export function send(tx: CallTx, letter: Letter): Delivery {
  const isLater = letter.notBeforeMs !== undefined && !letter.recipients.some(({ queue }) => queue);
  const signed = { ...letter, verified: tx.caller.verified };
  const { message, addresses } = isLater ? postLater(tx, signed) : post(tx, signed);
  const { body: _body, payload: _payload, ...head } = message;
  const sent = Object.assign(messageView(tx, { ...head, error: null }), addresses);
  const held: string[] = [];
  const warnings: string[] = [];
  for (const { id, name, queue, project, unconfirmed } of letter.recipients) {
    if (queue !== undefined) warnings.push(...warningsAbout(tx, queue));
    else if (unconfirmed) warnings.push(notConfirmed(name));
    else if (id === undefined && !project) held.push(name);
  }
  const offline = letter.recipients.filter((each) => each.offline).map(({ name }) => name);
  if (offline.length > 0)
    warnings.push(`Offline, so the mail is kept until they return: ${some(offline, 5)}.`);
  const reached = otherProjectsOf(letter.recipients);
  if (letter.recipients.some(({ project }) => !project)) reached.unshift(tx.project);
  if (message.subject !== letter.subject) {
    warnings.push(`The subject was cut to ${SUBJECT_CHARACTERS} characters.`);
  }
  return {
    sent,
    deliveries: reached.map(({ humanKey }) => ({ project: humanKey, payload: sent })),
    count: reached.length,
    held: held.length > 0 ? held : undefined,
    warnings: warnings.length > 0 ? warnings : undefined,
  };
}

function required(field: string): MailError {
  return new MailError("INVALID_ARGUMENT", `${field} is required, unless there is a payload.`);
}

/** A subject alone is a message, as in mcp_agent_mail. A reply has no subject of its own. */
function refuseIfBlank({ body, payload, error, attachments }: Content, subject = ""): void {
  if (/\S/.test(subject) || /\S/.test(body) || payload || error || attachments?.length) return;
  throw new MailError("INVALID_ARGUMENT", "The message cannot be empty, or only spaces.");
}

function sendDraft(tx: CallTx, sender: Named, draft: Draft, refs: Refs = new Map()): Sent {
  if (draft.broadcast && draft.to?.length) {
    throw new MailError("INVALID_ARGUMENT", "broadcast and to are mutually exclusive. Drop one.");
  }
  const content = contentOf(tx, draft);
  if (draft.payload === undefined) {
    if (draft.subject === undefined) throw required("subject");
    if (draft.body_md === undefined) throw required("body_md");
  }
  refuseIfBlank(content, draft.subject);
  const everyone = draft.broadcast ? broadcastAudience(tx, sender) : undefined;
  const addressing = { to: everyone?.to ?? draft.to, cc: draft.cc, bcc: draft.bcc };
  const hold = draft.hold_seconds !== undefined;
  const recipients = resolveRecipients(tx, sender, addressing, { hold });
  const timing = timingOf(tx, draft, recipients, refs);
  const { sent, ...delivery } = send(tx, {
    sender,
    recipients,
    subject: draft.subject ?? content.type?.name ?? "",
    ...content,
    importance: draft.importance,
    ackRequired: draft.ack_required,
    threadId: draft.thread_id,
    topic: draft.topic,
    ...timing,
    maxAttempts: draft.max_attempts,
  });
  if (draft.pinned) pin(tx, sent.id, sender);
  return {
    id: sent.id,
    due_ts: timing.notBeforeMs === undefined ? undefined : toTimestamp(timing.notBeforeMs),
    ...delivery,
    skipped: everyone?.skipped,
    verified_sender: sent.verified_sender ?? false,
    attachments: sent.attachments,
  };
}

export function sendMessage(tx: CallTx, input: InputOf<typeof contract.sendMessage>): Sent {
  refuseWhenFull(tx, tx.services.env);
  return sendDraft(tx, actorOf(tx), input);
}

export function sendMessageBatch(
  tx: CallTx,
  { messages }: InputOf<typeof contract.sendMessageBatch>,
): ResultOf<typeof contract.sendMessageBatch> {
  refuseWhenFull(tx, tx.services.env);
  // A name costs a lookup each time that it is given, though it gets one copy.
  const named = messages.reduce((count, draft) => count + countOf(draft), 0);
  enforceLimit("batch_recipients", named, "The batch");
  const dependencies = messages.reduce(
    (count, { depends_on = [] }) => count + depends_on.length,
    0,
  );
  enforceLimit("batch_dependencies", dependencies, "The batch");
  for (const draft of messages)
    noteForeignAddresses(tx, draft.sender_name ?? tx.actorName ?? "", draft);
  tx.lookups.requireAll();
  let recipients = 0;
  const refs = new Map<string, number>();
  const result = messages.map((draft, index) => {
    try {
      if (draft.ref !== undefined && refs.has(draft.ref))
        throw new MailError(
          "INVALID_ARGUMENT",
          `An earlier entry has the ref ${quoted(draft.ref)}.`,
        );
      const sent = sendDraft(tx, senderOf(tx, draft), draft, refs);
      if (draft.ref !== undefined) refs.set(draft.ref, sent.id);
      recipients += countOf(sent.deliveries[0]?.payload ?? {}) + (sent.skipped?.length ?? 0);
      enforceLimit("batch_recipients", recipients, "The batch");
      return sent;
    } catch (error) {
      if (!(error instanceof MailError)) throw error;
      const details = { ...error.details, index };
      throw new MailError(error.code, `messages[${index}]: ${error.message}`, details);
    }
  });
  return { result, count: result.length };
}

function senderOf(tx: CallTx, { sender_name }: Entry): Named {
  if (sender_name !== undefined) {
    const sender = requireRegistered(tx, requireAgent(tx, sender_name));
    recordActivity(tx, sender);
    return sender;
  }
  if (tx.actorName !== undefined) return actorOf(tx);
  throw new MailError("INVALID_ARGUMENT", "sender_name is required, here or for the whole batch.");
}

/** The parts of a letter that make it an answer to `request`. */
export function answering(
  request: MessageHead,
  prefix = "Re:",
): Pick<Letter, "subject" | "importance" | "threadId" | "replyTo" | "topic"> {
  const prefixed = request.subject.toLowerCase().startsWith(prefix.toLowerCase());
  return {
    subject: prefixed ? request.subject : `${prefix} ${request.subject}`,
    importance: importanceOf(request),
    threadId: threadOf(request),
    replyTo: request.id,
    topic: request.topic,
  };
}

export function replyMessage(tx: CallTx, input: InputOf<typeof contract.replyMessage>): Reply {
  refuseWhenFull(tx, tx.services.env);
  const sender = actorOf(tx);
  const original = requireHead(tx, input.message_id);
  // An agent that a task was forwarded to is the last stage, and answers the first sender.
  const isStage = !input.to?.length && !findTask(tx, original.id);
  const request = isStage ? originOf(tx, original) : original;
  const content = { ...contentOf(tx, input), interim: input.final === false };
  // A sender following up on its own request is not answering it.
  if (sender.id !== original.senderId) checkAnswer(tx, content, [original, request]);
  if (input.body_md === undefined && !input.payload && !input.error) throw required("body_md");
  if (!content.interim) refuseIfBlank(content);
  const to = input.to?.length ? input.to : [request.sender];
  const { sent, ...delivery } = send(tx, {
    ...answering(request, input.subject_prefix),
    ...content,
    sender,
    recipients: resolveRecipients(
      tx,
      sender,
      { to, cc: input.cc, bcc: input.bcc },
      { answering: request.sender },
    ),
    importance: input.importance ?? importanceOf(original),
    ackRequired: input.ack_required,
  });
  if (input.pinned) pin(tx, sent.id, sender);
  const marked = input.mark_read ? mark(tx, sender, original.id, "read") : undefined;
  const slips = [
    original.ackRequired === 1 &&
      !!marked?.read_at &&
      marked.acknowledged_at === null &&
      `Message ${original.id} still needs acknowledge_message.`,
    !input.to?.length &&
      request.senderId === sender.id &&
      `Message ${request.id} is your own, so this reply went to you. Give to, to reach others.`,
    findTask(tx, original.id)?.state === "claimed" &&
      original.senderId !== sender.id &&
      !content.interim &&
      `A reply does not end task ${original.id}. Its worker calls finish_task for that.`,
  ].filter((slip) => slip !== false);
  if (slips.length > 0) delivery.warnings = [...(delivery.warnings ?? []), ...slips];
  return { ...sent, ...delivery };
}
