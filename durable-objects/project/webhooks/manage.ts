import { randomBytes } from "node:crypto";
import { boundOf, takePage } from "../../../common/page.ts";
import { MailError } from "../../../contract/errors.ts";
import { limits } from "../../../contract/limits.ts";
import { SUBJECT_CHARACTERS } from "../../../contract/mail.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import type * as contract from "../../../contract/webhooks.ts";
import { requireAgent } from "../agents/records.ts";
import { markUsed } from "../agents/unused.ts";
import { eventAt } from "../core/log.ts";
import { deleteBy, insertInto, selectBy } from "../core/queries.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { checkAddress, parseHttpUrl } from "./address.ts";
import { formatFor } from "./formats.ts";
import { payloadOf } from "./payload.ts";
import { NO_BACK_OFF } from "./progress.ts";
import { allWebhooks, saveProgress, stateOf } from "./records.ts";
import { type WebhookRow, webhooks } from "./schema.ts";
import { checkEvents, MAIL_EVENTS } from "./selection.ts";
import { forgetSkips, markForResend, nextResend, skipsAfter } from "./skipped.ts";

const insert = insertInto(webhooks);
const byId = selectBy(webhooks, "id");
const remove = deleteBy(webhooks, "id");

function webhookView(tx: Tx, hook: WebhookRow): ResultOf<typeof contract.deleteWebhook> {
  return {
    ...stateOf(tx, hook),
    host: new URL(hook.url).host,
    agent: hook.agent,
    events: JSON.parse(hook.events),
    include_bodies: hook.includeBodies === 1,
    created_ts: toTimestamp(hook.createdAtMs),
    key_id: hook.keyId,
  };
}

function requireWebhook(tx: Tx, id: string): WebhookRow {
  const hook = byId.get(tx, { id });
  if (hook) return hook;
  // The id is not repeated, in case an address or a secret was given in its place.
  throw new MailError(
    "NOT_FOUND",
    `Project '${tx.project.slug}' has no webhook with that id. List its webhooks to see their ids.`,
  );
}

export function createWebhook(
  tx: CallTx,
  input: InputOf<typeof contract.createWebhook>,
): ResultOf<typeof contract.createWebhook> {
  const url = checkAddress(input.url, { isLocal: tx.services.env.LOCAL_NETWORK !== undefined });
  const page = parseHttpUrl("page_url", input.page_url ?? "");
  const agent = input.agent === undefined ? undefined : requireAgent(tx, input.agent);
  const format = input.format ?? formatFor(url);
  const byDefault = agent ? MAIL_EVENTS : [format === "standard" ? "*" : "message.sent"];
  const events = [...new Set(input.events ?? byDefault)];
  checkEvents(events);
  const { max } = limits.webhooks;
  if (allWebhooks(tx).length >= max) {
    const message = `A project can have ${max} webhooks (webhooks). Remove one first.`;
    throw new MailError("LIMIT_EXCEEDED", message, { limit: "webhooks", max });
  }
  const hook: WebhookRow = {
    id: `wh_${randomBytes(6).toString("hex")}`,
    url: url.href,
    secret: `whsec_${randomBytes(32).toString("base64")}`,
    format,
    agentId: agent?.id ?? null,
    agent: agent?.name ?? null,
    events: JSON.stringify(events),
    includeBodies: Number(input.include_bodies),
    pageUrl: page.origin,
    keyId: tx.caller.keyId,
    createdAtMs: tx.nowMs,
    nextSeq: null,
    resumeSeq: null,
    ...NO_BACK_OFF,
    deliveredAtMs: null,
    skipped: 0,
    failing: 0,
    failedAtMs: null,
    failure: null,
  };
  if (agent) markUsed(tx, agent.id);
  insert.run(tx, hook);
  tx.changedWebhooks = true;
  return { ...webhookView(tx, hook), secret: hook.secret };
}

export function listWebhooks(tx: Tx): ResultOf<typeof contract.listWebhooks> {
  return { result: allWebhooks(tx).map((hook) => webhookView(tx, hook)), has_more: false };
}

export async function testWebhook(
  tx: CallTx,
  { id }: InputOf<typeof contract.testWebhook>,
): Promise<ResultOf<typeof contract.testWebhook>> {
  const { error } = await tx.services.webhooks.test(tx, requireWebhook(tx, id));
  return { delivered: error === undefined, error };
}

export function listSkippedEvents(
  tx: Tx,
  { id, after, limit }: InputOf<typeof contract.listSkippedEvents>,
): ResultOf<typeof contract.listSkippedEvents> {
  const withoutBodies = { ...requireWebhook(tx, id), includeBodies: 0 };
  const rows = skipsAfter.stream(tx, { webhookId: id, seq: after ?? 0 });
  return takePage(
    rows.filter(({ resend }) => resend === 0),
    {
      limit,
      view({ seq, error }) {
        const event = eventAt.one(tx, { seq });
        const { subject } = payloadOf(tx, withoutBodies, event)?.data ?? {};
        return { seq, type: event.type, ts: toTimestamp(event.atMs), subject, error };
      },
      bytes: ({ error }) => boundOf(error) + 6 * SUBJECT_CHARACTERS,
      next: ({ seq }) => ({ after: seq }),
    },
  );
}

export function resendSkippedEvents(
  tx: Tx,
  { id, seq }: InputOf<typeof contract.resendSkippedEvents>,
): ResultOf<typeof contract.resendSkippedEvents> {
  const hook = requireWebhook(tx, id);
  const queued = markForResend.all(tx, { webhookId: id, seq: seq ?? null }).length;
  // The count may include events from before skipped ones were kept.
  const skipped = seq === undefined ? 0 : hook.skipped - queued;
  const resending = queued > 0 && {
    ...NO_BACK_OFF,
    nextSeq: nextResend(tx, hook, 1),
    resumeSeq: hook.resumeSeq ?? hook.nextSeq ?? tx.afterSeq + 1,
  };
  saveProgress(tx, { ...hook, skipped, ...resending });
  tx.changedWebhooks = true;
  return { queued };
}

export function deleteWebhook(
  tx: Tx,
  { id }: InputOf<typeof contract.deleteWebhook>,
): ResultOf<typeof contract.deleteWebhook> {
  const hook = requireWebhook(tx, id);
  remove.run(tx, { id });
  forgetSkips.run(tx, { webhookId: id });
  tx.changedWebhooks = true;
  return webhookView(tx, hook);
}
