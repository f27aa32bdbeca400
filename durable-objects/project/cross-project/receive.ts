import { attachmentKey, written } from "../../../common/bucket.ts";
import { nameKey, POSTMASTER } from "../../../contract/access.ts";
import { isForeign, readdress } from "../../../contract/address.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { MailError } from "../../../contract/errors.ts";
import { recipientKinds } from "../../../contract/mail.ts";
import { findAgent } from "../agents/records.ts";
import type { AgentRow } from "../agents/schema.ts";
import { registerBlob } from "../attachments/blobs.ts";
import { type Link, type Purpose, refusalBy, saveLink } from "../consent/links.ts";
import { takeRequest } from "../contacts/contacts.ts";
import type { Complete } from "../core/complete.ts";
import { emit } from "../core/log.ts";
import { selectBy, upsertInto } from "../core/queries.ts";
import type { Store } from "../core/store.ts";
import type { Services, Tx } from "../core/tx.ts";
import { checkAnswer, checkForeignPayload } from "../mail/message-types.ts";
import {
  type Addresses,
  addressesOf,
  attachmentsOf,
  findMessage,
  importanceOf,
  type MessageHead,
  payloadOf,
  threadOf,
} from "../mail/messages.ts";
import {
  byKind,
  type Content,
  type Letter,
  notDelivered,
  notify,
  post,
  type Recipient,
} from "../mail/post.ts";
import { unknownRecipients } from "../mail/recipients.ts";
import { refuseWhenFull } from "../mail/send.ts";
import type { PeerReply, Question, RecipientAnswer } from "../peers/protocol.ts";
import { queueNote, saveBounce } from "../peers/queue.ts";
import { inbound } from "../peers/schema.ts";
import type { Envelope, Parcel, PeerRequest } from "./envelope.ts";

/** The sender id of mail from another project. No stand-in agent is made for its sender. */
const FOREIGN_ID = 0;

const taken = selectBy(inbound, "projectUid");
const saveTaken = upsertInto(inbound);

function accepting(
  tx: Tx,
  sender: string,
  name: string,
  purpose: Purpose,
  suggest = false,
): AgentRow | MailError {
  const agent = findAgent(tx, name);
  if (!agent || agent.name === POSTMASTER)
    return unknownRecipients(tx, [name], { suggest, suffix: `@${tx.project.slug}` });
  return refusalBy(tx, agent, sender, purpose) ?? agent;
}

function verdictOn(
  tx: Tx,
  source: ProjectRecord,
  { sender, name, purpose, mayRead }: Question,
): RecipientAnswer {
  const agent = accepting(tx, `${sender}@${source.slug}`, name, purpose, mayRead);
  return agent instanceof MailError ? { error: agent.toJSON() } : { name: agent.name };
}

/** Tells the sender that its message will not reach `address`. */
export function takeBounce(tx: Tx, messageId: number, address: string, error: string): void {
  const message = findMessage(tx, messageId);
  if (!message) return;
  const hidden = addressesOf(tx, messageId).bcc.some((name) => nameKey(name) === nameKey(address));
  saveBounce(tx, messageId, address, error);
  const audience = { agents: [message.senderId], confidential: hidden };
  emit(tx, "message.bounced", { id: messageId, agent: address, error }, audience);
  notify(
    tx,
    { id: message.senderId, name: message.sender },
    {
      subject: notDelivered(message.subject),
      // Anyone in the project can read this notice, so it must not name a bcc recipient.
      body: hidden
        ? `Message ${messageId} did not reach a bcc recipient. get_message shows which.`
        : `Message ${messageId} did not reach ${address}. ${error}`,
      importance: "high",
      threadId: threadOf(message),
      replyTo: messageId,
    },
  );
}

/** The request that a parcel answers, if its sender was really asked. */
function requestOf(tx: Tx, sender: string, { answers }: Parcel): MessageHead | undefined {
  const request = answers === undefined ? undefined : findMessage(tx, answers);
  const asked = request && Object.values(addressesOf(tx, request.id)).flat();
  const project = sender.slice(sender.indexOf("@"));
  return asked?.some((address) => address.endsWith(project)) ? request : undefined;
}

/** A reply's thread may be named after a message id, which means another message here. */
function threadHere(source: ProjectRecord, { threadId, replyTo }: MessageHead): string | null {
  const isLocalId = replyTo !== null && /^\d+$/.test(threadId ?? "");
  return isLocalId ? `${source.slug.slice(0, 100)}.${threadId}`.slice(0, 128) : threadId;
}

function problemWith(
  tx: Tx,
  env: Env,
  content: Content,
  request: MessageHead | undefined,
): MailError | undefined {
  try {
    refuseWhenFull(tx, env);
    checkForeignPayload(tx, content);
    if (request) checkAnswer(tx, content, [request]);
    return undefined;
  } catch (error) {
    if (error instanceof MailError) return error;
    throw error;
  }
}

function takeParcel(tx: Tx, env: Env, source: ProjectRecord, parcel: Parcel): void {
  const { message } = parcel;
  const sender = `${message.sender}@${source.slug}`;
  const request = requestOf(tx, sender, parcel);
  const content: Complete<Content> = {
    body: message.body,
    payload: payloadOf(message),
    type:
      message.messageType === null ? undefined : { name: message.messageType, version: undefined },
    error: message.error ?? undefined,
    attachments: attachmentsOf(message),
    interim: parcel.interim,
  };
  const problem = problemWith(tx, env, content, request);
  const addresses: Addresses = JSON.parse(message.addresses);
  const recipients: Recipient[] = [];
  const alsoAddressed: Recipient[] = [];
  for (const kind of recipientKinds) {
    for (const address of addresses[kind]) {
      const name = readdress(address, source.slug, tx.project.slug);
      const agent = isForeign(name) ? undefined : (problem ?? accepting(tx, sender, name, "mail"));
      if (agent instanceof MailError) {
        queueNote(tx, source, {
          kind: "bounce",
          messageId: message.id,
          address,
          error: agent.message,
        });
      } else if (agent) recipients.push({ id: agent.id, name: agent.name, kind });
      else alsoAddressed.push({ name, kind });
    }
  }
  if (recipients.length === 0) return;
  post(tx, {
    ...content,
    sender: { id: FOREIGN_ID, name: sender },
    verified: message.verified === 1,
    recipients,
    addresses: byKind([...recipients, ...alsoAddressed]),
    subject: message.subject,
    importance: importanceOf(message),
    ackRequired: message.ackRequired === 1,
    threadId: request ? threadOf(request) : threadHere(source, message),
    replyTo: request?.id,
    topic: message.topic,
    foreignId: message.id,
    // Holds, queues and pipelines stay within a project, and the copy is numbered here.
    holdSeconds: undefined,
    maxAttempts: undefined,
    notBeforeMs: undefined,
    dependencies: undefined,
    originId: undefined,
    stamp: undefined,
  } satisfies Complete<Letter>);
}

/** A project decides only for its own agents: from outside it takes a request, or word of an answer. */
function takeLink(tx: Tx, source: ProjectRecord, theirs: Link): void {
  const here = (address: string): string => readdress(address, source.slug, tx.project.slug);
  const link = { ...theirs, from: here(theirs.from), to: here(theirs.to) };
  if (isForeign(link.to)) {
    saveLink(tx, link);
    return;
  }
  const target = accepting(tx, link.from, link.to, "request");
  const standing: Link =
    target instanceof MailError
      ? { ...link, status: "blocked" }
      : takeRequest(tx, { id: FOREIGN_ID, name: link.from }, target, {
          ...link,
          status: "pending",
        });
  if (standing.status !== "pending") queueNote(tx, source, { kind: "link", link: standing });
}

/** Attachments are scoped to a project, so each gets its own copy. */
async function copyAttachments(
  store: Store,
  { env, blobs }: Services,
  source: ProjectRecord,
  envelopes: Envelope[],
): Promise<void> {
  for (const envelope of envelopes) {
    if (envelope.kind !== "message") continue;
    for (const { sha256, bytes } of attachmentsOf(envelope.message)) {
      store.write((tx) => registerBlob(tx, blobs.sweeping, { sha256, bytes }));
      const key = attachmentKey(store.project, sha256);
      if (await env.ARCHIVE.head(key)) continue;
      const original = await env.ARCHIVE.get(attachmentKey(source, sha256));
      // It was erased in the meantime, so the sender's next try comes without it.
      if (!original) throw new Error(`Attachment ${sha256} is gone.`);
      await written(bytes, env.ARCHIVE.put(key, original.body));
    }
  }
}

/** Answers another project. Taking an envelope twice, as after a lost answer, changes nothing. */
export async function servePeer(
  store: Store,
  services: Services,
  request: PeerRequest,
): Promise<PeerReply> {
  if (store.restoring) throw new Error("The project is being restored.");
  store.runDueJobs();
  const { source } = request;
  if ("questions" in request) {
    const tx = store.begin();
    return { verdicts: request.questions.map((question) => verdictOn(tx, source, question)) };
  }
  const fresh = (): Envelope[] => {
    const lastId = taken.get(store, { projectUid: source.uid })?.lastId ?? 0;
    return request.envelopes.filter(({ id }) => id > lastId);
  };
  await copyAttachments(store, services, source, fresh());
  for (const envelope of fresh()) {
    store.write((tx) => {
      if (envelope.kind === "message") takeParcel(tx, services.env, source, envelope);
      else if (envelope.kind === "link") takeLink(tx, source, envelope.link);
      else takeBounce(tx, envelope.messageId, envelope.address, envelope.error);
      saveTaken.run(tx, { projectUid: source.uid, lastId: envelope.id });
    });
  }
  return { verdicts: [] };
}
