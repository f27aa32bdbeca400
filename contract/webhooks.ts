import { z } from "zod";
import {
  afterId,
  id,
  inProject,
  label,
  limited,
  pageOf,
  pageSize,
  plainName,
  timestamp,
} from "./fields.ts";
import { defineOperation } from "./operation.ts";
import { webhookFormats, webhookState } from "./webhook-state.ts";

const webhook = webhookState.extend({
  host: z.string().describe("The rest of the address may be a secret, and is never shown."),
  agent: z.string().nullable(),
  events: z.array(z.string()),
  include_bodies: z.boolean(),
  created_ts: timestamp,
  key_id: z.string().describe("The key that made it."),
});

// Webhooks are REST only, because a secret must never be in a tool call or its result.
export const createWebhook = defineOperation({
  name: "create_webhook",
  description:
    "Send the project's events, or one agent's mail, to an address from now on. The signing secret is shown once.",
  listed: "never",
  role: "admin",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/webhooks"],
  input: {
    ...inProject,
    url: limited(z.string().trim().min(1), "url_characters"),
    agent: plainName.optional().describe("Only the mail to this agent."),
    events: limited(z.array(label).min(1), "webhook_events")
      .optional()
      .describe(
        "Event types, such as task.died or task.*. With agent, only those that concern it.",
      ),
    format: z
      .enum(webhookFormats)
      .optional()
      .describe("The default is standard, unless the address is Slack's, Discord's or ntfy.sh's."),
    include_bodies: z.boolean().default(false),
    page_url: label
      .optional()
      .describe("The server's address in links. The default is the one that this call used."),
  },
  output: webhook.extend({ secret: z.string() }),
});

export const listWebhooks = defineOperation({
  name: "list_webhooks",
  description: "List the project's webhooks, each with its last failure.",
  listed: "never",
  role: "admin",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/webhooks"],
  input: inProject,
  output: pageOf(webhook),
});

export const testWebhook = defineOperation({
  name: "test_webhook",
  description:
    "Send a webhook a test message now. If that arrives, what is waiting for it is sent at once.",
  listed: "never",
  role: "admin",
  effect: "read",
  route: ["POST", "/v1/projects/{project}/webhooks/{id}/test"],
  input: { ...inProject, id: label },
  output: z.object({ delivered: z.boolean(), error: z.string().optional() }),
});

export const listSkippedEvents = defineOperation({
  name: "list_skipped_events",
  description: "List the events that a webhook gave up, oldest first.",
  listed: "never",
  role: "admin",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/webhooks/{id}/skipped"],
  input: { ...inProject, id: label, after: afterId.optional(), limit: pageSize(50) },
  output: pageOf(
    z.object({
      seq: z.int(),
      type: z.string(),
      ts: timestamp,
      subject: z.string().optional(),
      error: z.string().describe("Why it was given up."),
    }),
  ),
});

export const resendSkippedEvents = defineOperation({
  name: "resend_skipped_events",
  description: "Send a webhook the events that it skipped, in order, before any that are waiting.",
  listed: "never",
  role: "admin",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/webhooks/{id}/resend"],
  input: { ...inProject, id: label, seq: id.optional().describe("Only this event.") },
  output: z.object({ queued: z.int() }),
});

export const deleteWebhook = defineOperation({
  name: "delete_webhook",
  description: "Remove a webhook. What is still waiting for it is not sent.",
  listed: "never",
  role: "admin",
  effect: "destroy",
  route: ["DELETE", "/v1/projects/{project}/webhooks/{id}"],
  input: { ...inProject, id: label },
  output: webhook,
});
