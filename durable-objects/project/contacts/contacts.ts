import { boundOf, takePage } from "../../../common/page.ts";
import { splitAddress } from "../../../contract/address.ts";
import type * as contract from "../../../contract/contacts.ts";
import { REQUEST_SUBJECT } from "../../../contract/mail-brief.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp, toTimestampOrNull } from "../../../contract/time.ts";
import { actorOf, type Named, saveAgent } from "../agents/records.ts";
import { findLink, type Link, linksFrom, saveLink } from "../consent/links.ts";
import { emit } from "../core/log.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { post, type Recipient } from "../mail/post.ts";
import { resolveAgent } from "../mail/recipients.ts";
import { notConfirmed } from "../peers/lookups.ts";
import { queueNote } from "../peers/queue.ts";

export function setContactPolicy(
  tx: CallTx,
  { policy }: InputOf<typeof contract.setContactPolicy>,
): ResultOf<typeof contract.setContactPolicy> {
  const agent = actorOf(tx);
  saveAgent(tx, { ...agent, policy });
  emit(tx, "contact.policy_set", { agent: agent.name, policy }, { agents: [agent.id] });
  return { agent: agent.name, policy };
}

/** Records a request at its target, and mails it, unless one is open or answered already. */
export function takeRequest(tx: Tx, requester: Named, target: Named, request: Link): Link {
  const known = findLink(tx, requester.name, target.name);
  if (known) return { ...known, from: known.fromName, to: known.toName };
  saveLink(tx, request);
  post(tx, {
    sender: requester,
    recipients: [{ id: target.id, name: target.name, kind: "to" }],
    subject: REQUEST_SUBJECT + requester.name,
    body: request.reason,
    importance: "normal",
    ackRequired: true,
  });
  return request;
}

export function addressIn(agent: string, project: string | undefined): string {
  return project === undefined ? agent : `${splitAddress(agent).name}@${project}`;
}

function askOtherProject(tx: Tx, target: Recipient, request: Link): Link {
  const known = findLink(tx, request.from, request.to);
  if (known?.status !== "approved") saveLink(tx, request);
  if (target.project) queueNote(tx, target.project, { kind: "link", link: request });
  return known?.status === "approved" ? { ...request, ...known } : request;
}

export function requestContact(
  tx: CallTx,
  { to_agent, to_project, reason, ttl_seconds }: InputOf<typeof contract.requestContact>,
): ResultOf<typeof contract.requestContact> {
  const requester = actorOf(tx);
  const target = resolveAgent(tx, requester, addressIn(to_agent, to_project), "request");
  const expiresAtMs = tx.nowMs + ttl_seconds * 1000;
  const request: Link = {
    from: requester.name,
    to: target.name,
    status: "pending",
    reason,
    expiresAtMs,
  };
  const link =
    target.id === undefined
      ? askOtherProject(tx, target, request)
      : takeRequest(tx, requester, { id: target.id, name: target.name }, request);
  return {
    from: requester.name,
    from_project: tx.project.humanKey,
    to: splitAddress(target.name).name,
    to_project: (target.project ?? tx.project).humanKey,
    status: link.status,
    expires_ts: toTimestampOrNull(link.expiresAtMs),
    warnings: target.unconfirmed ? [notConfirmed(target.name)] : undefined,
  };
}

export function respondContact(
  tx: CallTx,
  { from_agent, from_project, accept, ttl_seconds }: InputOf<typeof contract.respondContact>,
): ResultOf<typeof contract.respondContact> {
  const agent = actorOf(tx);
  const other = resolveAgent(tx, agent, addressIn(from_agent, from_project), "name");
  const link: Link = {
    from: other.name,
    to: agent.name,
    status: accept ? "approved" : "blocked",
    reason: findLink(tx, other.name, agent.name)?.reason ?? "",
    // A denial stands until it is taken back.
    expiresAtMs: accept ? tx.nowMs + ttl_seconds * 1000 : null,
  };
  saveLink(tx, link);
  if (other.project) queueNote(tx, other.project, { kind: "link", link });
  return {
    from: splitAddress(other.name).name,
    to: agent.name,
    approved: accept,
    expires_ts: toTimestampOrNull(link.expiresAtMs),
    updated: 1,
  };
}

export function listContacts(
  tx: CallTx,
  { limit, cursor }: InputOf<typeof contract.listContacts>,
): ResultOf<typeof contract.listContacts> {
  return takePage(linksFrom(tx, actorOf(tx).name, cursor), {
    limit,
    view: ({ toName: to, status, reason, updatedAtMs, expiresAtMs }) => ({
      to,
      status,
      reason,
      updated_ts: toTimestamp(updatedAtMs),
      expires_ts: toTimestampOrNull(expiresAtMs),
    }),
    bytes: ({ reason, toName }) => boundOf(reason, toName),
    next: ({ toKey }) => ({ cursor: toKey }),
  });
}
