import {
  bytesIn,
  cursorLine,
  facts,
  type Lines,
  left,
  oneLineJson,
  some,
  textOf,
  words,
} from "./brief.ts";
import type { JsonObject } from "./fields.ts";
import { blockers, type Message, messageLines, stateInWords } from "./mail-brief.ts";
import { MAIL_QUEUE, type WaitingFor } from "./task-record.ts";

/** Of those who failed, and of those who have not answered. */
const OWED_SHOWN = 10;

/** Who owes the answer to mail that has not been sent yet. */
const MAIL_DELAY = `queue:${MAIL_QUEUE}`;

interface Owed {
  message_id: number;
  agent: string;
}

interface Collected {
  replies: Message[];
  failed: (Owed & { error: string; reply_id?: number })[];
  next?: { after_id: number };
  missing: (Owed & { state: string; progress?: string; waiting_for?: WaitingFor })[];
}

function firstOf<Row>(all: Row[], show: (row: Row) => string): Lines {
  const more = all.length - OWED_SHOWN;
  return [all.slice(0, OWED_SHOWN).map(show), more > 0 && `And ${more} more like that.`];
}

/** Those who failed or have not answered. */
export function owedLines({ failed, missing }: Pick<Collected, "failed" | "missing">): Lines {
  return [
    firstOf(
      failed,
      ({ message_id, agent, error, reply_id }) =>
        `${agent} failed #${message_id}: ${reply_id ? `see #${reply_id}` : words(error)}`,
    ),
    firstOf(
      missing,
      ({ message_id, agent, state, progress, waiting_for }) =>
        `Waiting on ${agent === MAIL_DELAY ? "its delay" : agent} for #${message_id}: ${facts(stateInWords(state), progress && words(progress), waiting_for && `waiting ${blockers(waiting_for)}`)}`,
    ),
  ];
}

/** With `afterId`, the caller has been told the rest already. */
export function collectedLines(
  collected: Collected,
  afterId: number | undefined,
  nowMs: number,
): Lines {
  const { replies, failed, missing, next } = collected;
  const tally = facts(
    failed.length > 0 && `${failed.length} failed`,
    `${missing.length || "none"} still to come`,
  );
  return [
    `Replies: ${tally}.`,
    afterId === undefined && owedLines(collected),
    replies.map((reply) => messageLines(reply, nowMs)),
    next && cursorLine(next),
  ];
}

interface Claimed extends Message {
  claim_id: string;
  lease_expires_ts: string;
  attempt: number;
  max_attempts: number;
  last_error?: string;
  reply_schema?: JsonObject;
  results?: (Message & { task_id: number })[];
}

/** A claim can't be asked for again, so what does not fit in this is named, with the call that reads it. */
const CLAIM_BYTES = 29_000;
const RESULTS_NAMED = 100;

export function claimLines(task: Claimed, nowMs: number): Lines {
  const { attempt, last_error, reply_schema, results = [] } = task;
  const terms = facts(
    `claim_id ${task.claim_id}`,
    `lease ${left(task.lease_expires_ts, nowMs)}`,
    attempt > 1 && `attempt ${attempt} of ${task.max_attempts}`,
    last_error && `last error ${words(last_error)}`,
  );
  const head = textOf([`Claimed task #${task.id}: ${terms}.`, messageLines(task, nowMs)]);
  let room = CLAIM_BYTES - bytesIn(head);
  function ifRoom(lines: Lines): string | undefined {
    const text = textOf(lines);
    const bytes = bytesIn(text) + 1;
    if (bytes > room) return undefined;
    room -= bytes;
    return text;
  }
  const schema =
    reply_schema &&
    (ifRoom(`The result's payload must fit: ${oneLineJson(reply_schema)}`) ??
      "The result's payload must fit the reply_schema of its type. Read it with get_message_type.");
  const leftOut: string[] = [];
  const shown = results.map((result) => {
    const hasContent = result.body_md !== undefined;
    const text =
      hasContent && ifRoom([`Result of #${result.task_id}:`, messageLines(result, nowMs)]);
    if (!text) leftOut.push(`#${result.id}`);
    return text;
  });
  const rest =
    leftOut.length > 0 &&
    `Read the other results with get_message: ${some(leftOut, RESULTS_NAMED)}.`;
  return [head, schema, shown, rest];
}

interface Finished {
  task_id: number;
  state: string;
  message_id?: number;
  retry_ts?: string;
}

export function finishedLine(
  { task_id, state, message_id, retry_ts }: Finished,
  nowMs: number,
): string {
  if (retry_ts) return `Task #${task_id} will be offered again in ${left(retry_ts, nowMs)}.`;
  if (state === "forwarded") return `Task #${task_id} is passed on as #${message_id}.`;
  const told =
    state === "dead"
      ? ", and its sender is told"
      : message_id && `, and #${message_id} is its result`;
  return `Task #${task_id} is ${state}${told ?? ""}.`;
}
