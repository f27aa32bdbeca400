import { didYouMean, nearNames } from "../../../common/suggest.ts";
import { nameKey } from "../../../contract/access.ts";
import { splitAddress } from "../../../contract/address.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import { isPlainName, NAME } from "../../../contract/fields.ts";
import { enforceLimit } from "../../../contract/limits.ts";
import { QUEUE_PREFIX, type RecipientKind, recipientKinds } from "../../../contract/mail.ts";
import { presenceOf } from "../agents/presence.ts";
import {
  findAgent,
  knownNames,
  type Named,
  postmaster,
  registeredAgents,
} from "../agents/records.ts";
import { markUsed } from "../agents/unused.ts";
import { findLink, linksFrom, type Purpose, refusalBy } from "../consent/links.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import type { Wanted } from "../peers/lookups.ts";
import type { Recipient } from "./post.ts";

const BROADCAST_IDLE_MS = 30 * 24 * 3600 * 1000;
const NAMES_EXPLAINED = 5;

export type Addressing = { [Kind in RecipientKind]?: string[] | undefined };

interface Options {
  /** Mail for an unknown name is held, not refused. */
  hold?: boolean;
  /** The sender of the message being replied to. */
  answering?: string;
  purpose?: Purpose;
}

export function countOf({ to = [], cc = [], bcc = [] }: Addressing): number {
  return to.length + cc.length + bcc.length;
}

function wanted(
  tx: Tx,
  sender: string,
  address: string,
  { answering, purpose = "mail" }: Options,
): Wanted {
  const invited =
    nameKey(address) === nameKey(answering ?? "") ||
    (purpose === "name"
      ? findLink(tx, address, sender) !== undefined
      : findLink(tx, sender, address)?.status === "approved");
  return { sender, address, purpose, invited };
}

/** Lets a call ask about all its addresses in other projects at once. */
export function noteForeignAddresses(
  tx: CallTx,
  sender: string,
  addressing: Addressing,
  options: Options = {},
): void {
  for (const kind of recipientKinds) {
    for (const address of addressing[kind] ?? []) {
      if (splitAddress(address).project !== undefined)
        tx.lookups.want(wanted(tx, sender, address, options));
    }
  }
}

/** A bare name that no agent here has may be the one contact of that name in another project. */
function contactNamed(tx: Tx, sender: string, name: string): string | undefined {
  const prefix = `${nameKey(name)}@`;
  const [only, another] = Iterator.from(linksFrom(tx, sender, prefix))
    .filter(({ toKey, status }) => toKey.startsWith(prefix) && status === "approved")
    .take(2);
  return another ? undefined : only?.toName;
}

function resolve(
  tx: CallTx,
  sender: Named,
  address: string,
  kind: RecipientKind,
  options: Options,
): Recipient {
  let name = address;
  if (splitAddress(address).project !== undefined) {
    const { project, unconfirmed, ...found } = tx.lookups.get(
      wanted(tx, sender.name, address, options),
    );
    if (project) return { name: `${found.name}@${project.slug}`, kind, project, unconfirmed };
    name = found.name;
  }
  if (nameKey(name).startsWith(QUEUE_PREFIX)) return queueRecipient(nameKey(name), kind);
  const agent = findAgent(tx, name);
  if (!agent) {
    const contact =
      options.hold || name !== address ? undefined : contactNamed(tx, sender.name, name);
    return contact ? resolve(tx, sender, contact, kind, options) : { name, kind };
  }
  if (agent.id === postmaster.id) {
    throw new MailError(
      "INVALID_ARGUMENT",
      "Invalid recipient 'postmaster': it only sends notices. To reach the human, mail 'overseer'.",
    );
  }
  const refusal = refusalBy(tx, agent, sender.name, options.purpose);
  if (refusal) throw refusal;
  if (!tx.reads) markUsed(tx, agent.id);
  return { id: agent.id, name: agent.name, kind, offline: presenceOf(tx, agent) === "offline" };
}

/** Each recipient once, under the first kind that names it. One that can't be mailed fails them all. */
export function resolveRecipients(
  tx: CallTx,
  sender: Named,
  addressing: Addressing,
  options: Options = {},
): Recipient[] {
  enforceLimit("recipients", countOf(addressing), "The message");
  noteForeignAddresses(tx, sender.name, addressing, options);
  const named = new Map<string, Recipient>();
  for (const kind of recipientKinds) {
    for (const address of addressing[kind] ?? []) {
      const recipient = resolve(tx, sender, address, kind, options);
      if (!named.has(nameKey(recipient.name))) named.set(nameKey(recipient.name), recipient);
    }
  }
  const recipients = [...named.values()];
  if (recipients.length === 0) {
    throw new MailError("INVALID_ARGUMENT", "to cannot be empty. Name an agent, or set broadcast.");
  }
  if (recipients.filter(({ queue }) => queue).length > 1) {
    throw new MailError(
      "INVALID_ARGUMENT",
      "A task goes to one queue. Send each queue its own message.",
    );
  }
  const unknown = recipients
    .filter(
      ({ id, name, queue, project }) =>
        !(id || queue || project || (options.hold && isPlainName(name))),
    )
    .map(({ name }) => name);
  if (unknown.length > 0) throw unknownRecipients(tx, unknown);
  return recipients;
}

/** One agent, of this project or another. */
export function resolveAgent(
  tx: CallTx,
  sender: Named,
  address: string,
  purpose: Purpose,
): Recipient {
  const agent = resolve(tx, sender, address, "to", { purpose });
  if (agent.id || agent.project) return agent;
  throw unknownRecipients(tx, [agent.name]);
}

function queueRecipient(name: string, kind: RecipientKind): Recipient {
  const queue = name.slice(QUEUE_PREFIX.length);
  if (kind === "to" && NAME.test(queue)) return { name, kind, queue };
  throw new MailError(
    "INVALID_ARGUMENT",
    `Invalid recipient ${quoted(name)}: a queue goes in to, and is named like an agent, as in 'queue:review'.`,
  );
}

/** `suffix` is how the asker addresses this project, if it is another. */
export function unknownRecipients(
  tx: Tx,
  unknown: string[],
  { suggest = true, suffix = "" } = {},
): MailError {
  const known = suggest ? knownNames(tx) : [];
  const suggestions = unknown
    .slice(0, NAMES_EXPLAINED)
    .map((name) => [name + suffix, nearNames(name, known).map((near) => near + suffix)] as const);
  const sentences = suggestions.map(
    ([name, near]) => `Invalid recipient ${quoted(name)}: not registered.${didYouMean(near)}`,
  );
  const advice = suffix
    ? ""
    : " Take a name from list_agents, not a program, model, username or descriptive guess. Set broadcast to reach everyone, or hold_seconds for an agent that has not started yet.";
  return new MailError("RECIPIENT_NOT_FOUND", `${sentences.join(" ")} Nothing was sent.${advice}`, {
    unknown: unknown.map((name) => name + suffix),
    suggestions: Object.fromEntries(suggestions),
  });
}

/** Splits the other agents into those a broadcast reaches, and those too long idle or closed to it. */
export function broadcastAudience(tx: Tx, sender: Named): { to: string[]; skipped: string[] } {
  const to: string[] = [];
  const skipped: string[] = [];
  for (const agent of registeredAgents(tx)) {
    if (agent.id === sender.id) continue;
    const away =
      tx.nowMs - agent.activeAtMs > BROADCAST_IDLE_MS || refusalBy(tx, agent, sender.name);
    (away ? skipped : to).push(agent.name);
  }
  if (to.length > 0) return { to, skipped };
  throw new MailError(
    "RECIPIENT_NOT_FOUND",
    `No other agent is open to a broadcast and was active in the last 30 days (${skipped.length} skipped), so nothing was sent. Name recipients in to.`,
  );
}
