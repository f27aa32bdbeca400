import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { WebhookFormat } from "../../../contract/webhook-state.ts";

/** No event records a webhook, which keeps its address and secret out of the archive. */
export const webhooks = sqliteTable("webhooks", {
  id: text().primaryKey(),
  url: text().notNull(),
  secret: text().notNull(),
  format: text().$type<WebhookFormat>().notNull(),
  agentId: integer(),
  agent: text(),
  /** A JSON list of event types. One that ends in `*` stands for all that begin like it. */
  events: text().notNull(),
  includeBodies: integer().notNull(),
  pageUrl: text().notNull(),
  keyId: text().notNull(),
  createdAtMs: integer().notNull(),
  /** Where in the log it goes on. Null while nothing waits, so events for others write no row. */
  nextSeq: integer(),
  /** While skipped events are sent again, where in the log it goes on afterwards. */
  resumeSeq: integer(),
  notBeforeMs: integer().notNull(),
  /** Failures in a row, and the time of the first. */
  failures: integer().notNull(),
  failingSinceMs: integer(),
  deliveredAtMs: integer(),
  skipped: integer().notNull(),
  /** Whether the last request failed. The last failure itself is kept after a success. */
  failing: integer().notNull(),
  failedAtMs: integer(),
  failure: text(),
});

export type WebhookRow = typeof webhooks.$inferSelect;

/** The events that a webhook gave up. Their content stays in the log, where erasure finds it. */
export const skippedEvents = sqliteTable(
  "skipped_events",
  {
    webhookId: text().notNull(),
    seq: integer().notNull(),
    error: text().notNull(),
    /** Whether it is waiting to be sent again. */
    resend: integer().notNull(),
  },
  (table) => [primaryKey({ columns: [table.webhookId, table.seq] })],
);
