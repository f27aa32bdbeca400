import { nameKey } from "../../../contract/access.ts";
import type { Importance } from "../../../contract/mail.ts";
import { toTimestamp } from "../../../contract/time.ts";
import type { EventRow } from "../core/schema.ts";
import type { Tx } from "../core/tx.ts";
import { findHead, findMessage, messageView } from "../mail/messages.ts";
import type { WebhookRow } from "./schema.ts";
import { MAIL_EVENTS } from "./selection.ts";

/** What the `standard` format sends, and what the chat formats are made from. */
export interface Payload {
  type: string;
  timestamp: string;
  /** The event's own fields, of which these are the ones that the chat formats read. */
  data: Record<string, unknown> & {
    project: string;
    url: string;
    id?: number;
    from?: string;
    to?: string | string[];
    bcc?: string[];
    agent?: string;
    subject?: string;
    importance?: Importance;
    body_md?: string;
  };
}

function pageOf(tx: Tx, { pageUrl }: WebhookRow, view: string): Payload["data"] {
  const project = tx.project.slug;
  return { project, url: `${pageUrl}/#/p/${encodeURIComponent(project)}/${view}` };
}

export function testPayload(tx: Tx, hook: WebhookRow): Payload {
  const data = { ...pageOf(tx, hook, "webhooks"), subject: "This webhook works." };
  return { type: "webhook.test", timestamp: toTimestamp(tx.nowMs), data };
}

/** It is made anew for each try, so what has been erased since is not sent. Purged mail has none. */
export function payloadOf(tx: Tx, hook: WebhookRow, event: EventRow): Payload | undefined {
  const { seq, type, atMs } = event;
  const own = JSON.parse(event.data);
  const isAboutMessage = /^(message|task)\./.test(type) && "id" in own;
  const view = isAboutMessage ? `messages/${own.id}` : "activity";
  const data: Payload["data"] = { ...own, seq, ...pageOf(tx, hook, view) };
  if (MAIL_EVENTS.includes(type)) {
    const message = (hook.includeBodies ? findMessage : findHead)(tx, own.id);
    if (!message) return undefined;
    const { subject, body_md, payload, error, attachments } = messageView(tx, message);
    Object.assign(
      data,
      { subject },
      hook.includeBodies && { body_md, payload, error, attachments },
    );
    data.bcc &&= data.bcc.filter((name) => nameKey(name) === nameKey(hook.agent ?? ""));
  }
  // The reason for a contact request is also the body of its message.
  if (type === "contact.changed" && !hook.includeBodies) delete data.reason;
  return { type, timestamp: toTimestamp(atMs), data };
}
