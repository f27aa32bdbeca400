import { z } from "zod";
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
import { afterId, id, jsonObject, timestamp, warnings } from "./fields.ts";
import { message, task, waitingFor } from "./mail.ts";
import { blockers, messageLines, stateInWords } from "./mail-brief.ts";
import { MAIL_QUEUE } from "./task-record.ts";

/** Of those who failed, and of those who have not answered. */
const OWED_SHOWN = 10;

/** Who owes the answer to mail that has not been sent yet. */
const MAIL_DELAY = `queue:${MAIL_QUEUE}`;

export const collected = z.object({
  replies: z.array(message),
  failed: z.array(
    z.object({ message_id: id, agent: z.string(), error: z.string(), reply_id: id.optional() }),
  ),
  missing: z.array(
    z.object({
      message_id: id,
      agent: z.string(),
      state: z.string(),
      progress: task.shape.progress,
      waiting_for: waitingFor,
    }),
  ),
  next: z
    .object({ after_id: afterId })
    .optional()
    .describe("Set if a brief answer had no room for every reply."),
  warnings,
});
type Collected = z.output<typeof collected>;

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

export const lease = { claim_id: z.string(), lease_expires_ts: timestamp };

export const claimed = message.extend({
  ...lease,
  ...task.pick({ queue: true, attempt: true, max_attempts: true, last_error: true }).shape,
  reply_schema: jsonObject.optional().describe("What the result's payload must fit."),
  results: z
    .array(message.extend({ task_id: id }))
    .optional()
    .describe("Those of the tasks that it depends on. Past 1 MB they come without content."),
});

/** A claim can't be asked for again, so what does not fit in this is named, with the call that reads it. */
const CLAIM_BYTES = 29_000;
const RESULTS_NAMED = 100;

export function claimLines(task: z.output<typeof claimed>, nowMs: number): Lines {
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

export const finished = z.object({
  task_id: id,
  state: task.shape.state,
  message_id: id.optional().describe("The reply, or the next stage's message."),
  retry_ts: timestamp.optional(),
  warnings,
});

export function finishedLine(
  { task_id, state, message_id, retry_ts }: z.output<typeof finished>,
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
