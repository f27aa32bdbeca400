import { backOffMs } from "../core/back-off.ts";
import type { EventRow } from "../core/schema.ts";
import type { Tx } from "../core/tx.ts";
import { EVENTS_PER_SCAN } from "../events/events.ts";
import type { Outcome } from "./request.ts";
import type { WebhookRow } from "./schema.ts";
import { eventsOf } from "./selection.ts";
import { forgetSkip, nextResend, skip } from "./skipped.ts";

const DAY_MS = 24 * 3600_000;
const RETRIES = { firstMs: 2000, longestMs: 5 * 60_000 };
/** For a receiver that has had enough. ntfy.sh bans an address that keeps asking. */
const SLOW_RETRIES = { firstMs: 60_000, longestMs: 3600_000 };
/** An event that the receiver calls bad is tried this often, while it holds up the others. */
const TRIES_OF_A_BAD_EVENT = 3;

/** The `notBeforeMs` of a webhook whose receiver has asked for no more. */
export const STOPPED = Number.MAX_SAFE_INTEGER;

/** What a webhook that starts afresh has in its row. */
export const NO_BACK_OFF = { failures: 0, failingSinceMs: null, notBeforeMs: 0 };

/**
 * Moves a webhook on to its first event from `firstSeq`, and skips those from before `oldestMs`.
 * One call looks at a bounded part of the log, and may stop short of an event.
 */
function movedTo(tx: Tx, hook: WebhookRow, firstSeq: number, oldestMs = 0): WebhookRow {
  const lastSeq = Math.min(tx.afterSeq, firstSeq + EVENTS_PER_SCAN);
  let moved = hook;
  for (const { seq, atMs } of eventsOf(tx, hook, firstSeq, lastSeq)) {
    if (atMs >= oldestMs) return { ...moved, nextSeq: seq };
    moved = skip(tx, moved, seq);
  }
  return { ...moved, nextSeq: lastSeq < tx.afterSeq ? lastSeq + 1 : null };
}

/** Goes on to the next event that is to be sent again, and after the last of those to the log. */
function movedPast(tx: Tx, hook: WebhookRow, seq: number): WebhookRow {
  if (hook.resumeSeq === null) return movedTo(tx, hook, seq + 1);
  const nextSeq = nextResend(tx, hook, seq + 1);
  if (nextSeq !== null) return { ...hook, nextSeq };
  return movedTo(tx, { ...hook, resumeSeq: null }, hook.resumeSeq);
}

/** Where a webhook stands once an event has been delivered, or has nothing left to deliver. */
export function doneWith(tx: Tx, hook: WebhookRow, seq: number): WebhookRow {
  if (hook.resumeSeq !== null) forgetSkip.run(tx, { webhookId: hook.id, seq });
  return movedPast(tx, hook, seq);
}

/** Where a webhook stands after one try of an event. */
export function afterTry(
  tx: Tx,
  hook: WebhookRow,
  { seq }: EventRow,
  outcome: Outcome,
): WebhookRow {
  const { nowMs } = tx;
  const answered = { ...NO_BACK_OFF, notBeforeMs: nowMs + Math.min(outcome.pauseMs, DAY_MS) };
  if (outcome.error === undefined) {
    return doneWith(tx, { ...hook, ...answered, failing: 0, deliveredAtMs: nowMs }, seq);
  }
  const failed = { ...hook, failing: 1, failedAtMs: nowMs, failure: outcome.error };
  if (outcome.cause === "gone") return { ...failed, notBeforeMs: STOPPED };
  const failures = hook.failures + 1;
  if (outcome.cause === "bad event" && failures >= TRIES_OF_A_BAD_EVENT) {
    return movedPast(tx, skip(tx, { ...failed, ...answered }, seq), seq);
  }
  const pauseMs = backOffMs(failures, outcome.cause === "overloaded" ? SLOW_RETRIES : RETRIES);
  const retrying = {
    ...failed,
    failures,
    failingSinceMs: hook.failingSinceMs ?? nowMs,
    notBeforeMs: Math.max(answered.notBeforeMs, nowMs + pauseMs),
  };
  // An event is given up once it is a day old and the receiver has been away for as long.
  const dayAgoMs = nowMs - DAY_MS;
  const givesUp = retrying.failingSinceMs < dayAgoMs && hook.resumeSeq === null;
  return givesUp ? movedTo(tx, retrying, seq, dayAgoMs) : retrying;
}
