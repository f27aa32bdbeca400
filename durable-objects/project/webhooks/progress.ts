import { backOffMs } from "../core/back-off.ts";
import type { EventRow } from "../core/schema.ts";
import type { Tx } from "../core/tx.ts";
import { EVENTS_PER_SCAN } from "../events/events.ts";
import type { Outcome } from "./request.ts";
import type { WebhookRow } from "./schema.ts";
import { eventsOf } from "./selection.ts";

const DAY_MS = 24 * 3600_000;
const LONGEST_RETRY_MS = 5 * 60_000;

/**
 * Moves a webhook on to its first event from `firstSeq`, and counts as skipped those from before
 * `oldestMs`. One call looks at a bounded part of the log, and may stop short of an event.
 */
export function movedTo(tx: Tx, hook: WebhookRow, firstSeq: number, oldestMs = 0): WebhookRow {
  const lastSeq = Math.min(tx.afterSeq, firstSeq + EVENTS_PER_SCAN);
  let { skipped } = hook;
  for (const { seq, atMs } of eventsOf(tx, hook, firstSeq, lastSeq)) {
    if (atMs >= oldestMs) return { ...hook, skipped, nextSeq: seq };
    skipped += 1;
  }
  return { ...hook, skipped, nextSeq: lastSeq < tx.afterSeq ? lastSeq + 1 : null };
}

/** Where a webhook stands after one try of an event. */
export function afterTry(tx: Tx, hook: WebhookRow, event: EventRow, outcome: Outcome): WebhookRow {
  const { nowMs } = tx;
  const notBeforeMs = nowMs + Math.min(outcome.pauseMs, DAY_MS);
  const answered = { notBeforeMs, failures: 0, failingSinceMs: null };
  if (outcome.error === undefined) {
    return movedTo(tx, { ...hook, ...answered, failing: 0, deliveredAtMs: nowMs }, event.seq + 1);
  }
  const failed = { ...hook, failing: 1, failedAtMs: nowMs, failure: outcome.error };
  if (outcome.refused) {
    return movedTo(tx, { ...failed, ...answered, skipped: hook.skipped + 1 }, event.seq + 1);
  }
  const failures = hook.failures + 1;
  const retrying = {
    ...failed,
    failures,
    failingSinceMs: hook.failingSinceMs ?? nowMs,
    notBeforeMs: Math.max(notBeforeMs, nowMs + backOffMs(failures, LONGEST_RETRY_MS)),
  };
  // An event is given up once it is a day old and the receiver has been away for as long.
  const dayAgoMs = nowMs - DAY_MS;
  return retrying.failingSinceMs < dayAgoMs ? movedTo(tx, retrying, event.seq, dayAgoMs) : retrying;
}
