import { toTimestamp, toTimestampOrNull } from "../../../contract/time.ts";
import type { WebhookState } from "../../../contract/webhook-state.ts";
import { eventAt } from "../core/log.ts";
import { updateBy } from "../core/queries.ts";
import { type Database, db, statement } from "../core/statement.ts";
import { type WebhookRow, webhooks } from "./schema.ts";

const all = statement(() => db.select().from(webhooks).orderBy(webhooks.createdAtMs, webhooks.id));
const update = updateBy(
  webhooks,
  ["id"],
  [
    "nextSeq",
    "resumeSeq",
    "notBeforeMs",
    "failures",
    "failingSinceMs",
    "deliveredAtMs",
    "skipped",
    "failing",
    "failedAtMs",
    "failure",
  ],
);

/** Oldest first. */
export function allWebhooks(database: Database): WebhookRow[] {
  return all.all(database);
}

export function saveProgress(database: Database, hook: WebhookRow): void {
  update.run(database, hook);
}

export function stateOf(database: Database, hook: WebhookRow): WebhookState {
  const { id, format, nextSeq, skipped, failedAtMs, failure } = hook;
  const next = nextSeq === null ? undefined : eventAt.get(database, { seq: nextSeq });
  return {
    id,
    format,
    failing: hook.failing === 1,
    waiting_since_ts: toTimestampOrNull(next?.atMs ?? null),
    delivered_ts: toTimestampOrNull(hook.deliveredAtMs),
    skipped,
    last_failure:
      failedAtMs === null || failure === null
        ? null
        : { ts: toTimestamp(failedAtMs), error: failure },
  };
}
