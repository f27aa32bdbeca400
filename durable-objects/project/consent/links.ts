import { and, eq, gt, isNull, or, type SQL } from "drizzle-orm";
import { nameKey, OVERSEER } from "../../../contract/access.ts";
import type { LinkStatus } from "../../../contract/contacts.ts";
import { MailError } from "../../../contract/errors.ts";
import { toTimestampOrNull } from "../../../contract/time.ts";
import { findAgent } from "../agents/records.ts";
import type { AgentRow } from "../agents/schema.ts";
import { defineCache } from "../core/cache.ts";
import { emit } from "../core/log.ts";
import { upsertInto } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { type LinkRow, links } from "./schema.ts";

export interface Link {
  /** Addresses as this project writes them. */
  from: string;
  to: string;
  status: LinkStatus;
  reason: string;
  expiresAtMs: number | null;
}

/** Why a project is asked about its agent: to mail it, to ask it for contact, or only to name it. */
export type Purpose = "mail" | "request" | "name";

type LiveFrom = { fromKey: string; nowMs: number };

function liveFrom(p: Params<LiveFrom>): SQL | undefined {
  return and(
    eq(links.fromKey, p.fromKey),
    or(isNull(links.expiresAtMs), gt(links.expiresAtMs, p.nowMs)),
  );
}

const find = statement((p: Params<LiveFrom & { toKey: string }>) =>
  db
    .select()
    .from(links)
    .where(and(liveFrom(p), eq(links.toKey, p.toKey))),
);
const outgoing = statement((p: Params<LiveFrom & { after: string }>) =>
  db
    .select()
    .from(links)
    .where(and(liveFrom(p), gt(links.toKey, p.after)))
    .orderBy(links.toKey),
);
const save = upsertInto(links);

/** Pairs of name keys that have no link. That is nearly all of them, and every send asks. */
const unlinked = defineCache<string, true>(1024);

/** A link that has expired is no link. */
export function findLink(tx: Tx, from: string, to: string): LinkRow | undefined {
  const [fromKey, toKey] = [nameKey(from), nameKey(to)];
  const pair = `${fromKey} ${toKey}`;
  if (unlinked(tx).get(pair)) return undefined;
  const link = find.get(tx, { fromKey, toKey, nowMs: tx.nowMs });
  if (!link) unlinked(tx).set(pair, true);
  return link;
}

export function linksFrom(tx: Tx, from: string, after = ""): Iterable<LinkRow> {
  return outgoing.stream(tx, { fromKey: nameKey(from), after, nowMs: tx.nowMs });
}

export function saveLink(tx: Tx, link: Link): void {
  const { from, to, status, reason, expiresAtMs } = link;
  unlinked(tx).clear();
  save.run(tx, {
    fromKey: nameKey(from),
    toKey: nameKey(to),
    fromName: from,
    toName: to,
    status,
    reason,
    updatedAtMs: tx.nowMs,
    expiresAtMs,
  });
  const agents = [from, to].flatMap((name) => findAgent(tx, name)?.id ?? []);
  emit(
    tx,
    "contact.changed",
    { from, to, status, reason, expires_ts: toTimestampOrNull(expiresAtMs) },
    { agents },
  );
}

/** The one check of consent, for every path that mail takes. Undefined if `recipient` takes it. */
export function refusalBy(
  tx: Tx,
  recipient: AgentRow,
  sender: string,
  purpose: Purpose = "mail",
): MailError | undefined {
  const { name, policy, deregisteredAtMs } = recipient;
  const blocked = (why: string): MailError =>
    new MailError(
      "CONTACT_BLOCKED",
      `${name} is not accepting messages: ${why}. Nothing was sent.`,
    );
  if (purpose === "name") return undefined;
  if (deregisteredAtMs !== null) return blocked("it has left the project");
  if (policy === "open" || sender === OVERSEER || sender === name) return undefined;
  if (policy === "block_all") return blocked("its contact policy is block_all");
  const status = findLink(tx, sender, name)?.status;
  if (status === "blocked") return blocked("it has denied you contact");
  if (policy === "auto" || purpose === "request" || status === "approved") return undefined;
  return new MailError(
    "CONTACT_REQUIRED",
    `Contact approval required for ${name}. Nothing was sent. Call request_contact, and wait for its answer.`,
  );
}
