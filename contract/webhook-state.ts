import { z } from "zod";
import { timestamp } from "./fields.ts";

export const webhookFormats = ["standard", "slack", "discord", "ntfy"] as const;
export type WebhookFormat = (typeof webhookFormats)[number];

/**
 * How a webhook is doing. Any key may see this, so it has no part of the address. Nor does it name
 * the agent, since the time of a delivery could show who was in bcc.
 */
export const webhookState = z.object({
  id: z.string(),
  format: z.enum(webhookFormats),
  failing: z.boolean().describe("Whether its last request failed."),
  waiting_since_ts: timestamp.nullable().describe("The time of the oldest event still to send."),
  delivered_ts: timestamp.nullable(),
  skipped: z.int().describe("How many events were given up, and not sent again since."),
  last_failure: z.object({ ts: timestamp, error: z.string() }).nullable(),
});
export type WebhookState = z.output<typeof webhookState>;
