import { and, eq } from "drizzle-orm";
import { splitAddress } from "../../../contract/address.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { MOST_POSTPONEMENTS } from "../../../contract/task-record.ts";
import type * as contract from "../../../contract/tasks.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { findSession, rootIdOf } from "../agents/presence.ts";
import { actorOf } from "../agents/records.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { checkAnswer, contentOf, firstReplySchema } from "../mail/message-types.ts";
import {
  attachmentsOf,
  findHead,
  importanceOf,
  type MessageHead,
  messageView,
  originOf,
  payloadOf,
  requireHead,
  requireMessage,
  threadOf,
} from "../mail/messages.ts";
import type { Content, Letter } from "../mail/post.ts";
import { resolveRecipients } from "../mail/recipients.ts";
import { resultIdOf } from "../mail/results.ts";
import { answering, refuseWhenFull, send } from "../mail/send.ts";
import { claimIdOf, partsOfClaimId } from "../queues/claim-id.ts";
import { dependenciesOf } from "../queues/dependencies.ts";
import { changeTask, findTask, recordWorker } from "../queues/records.ts";
import { type TaskRow, tasks } from "../queues/schema.ts";
import { noteClaim } from "../queues/serving.ts";
import { die, failTask, postponeTask } from "./retries.ts";

type Claimed = NonNullable<ResultOf<typeof contract.claimTask>["task"]>;
type Finished = ResultOf<typeof contract.finishTask>;
type Finish = InputOf<typeof contract.finishTask>;

const nextReady = statement((p: Params<{ queue: string }>) =>
  db
    .select()
    .from(tasks)
    .where(and(eq(tasks.queue, p.queue), eq(tasks.state, "ready")))
    .orderBy(tasks.rank, tasks.id)
    .limit(1),
);

/** The session that the call comes from, or for a sub-agent its parent. */
function sessionIdOf(tx: CallTx): string | null {
  const session = findSession(tx, tx.sessionId);
  return session ? rootIdOf(session) : null;
}

/** A claim's answer is kept in its receipt, whose row must hold it beside the task itself. */
const RESULT_BYTES = 1_000_000;

/** The results of the tasks that this one depends on. */
function resultsFor(tx: Tx, task: TaskRow): Claimed["results"] {
  let room = RESULT_BYTES;
  const results = dependenciesOf(tx, task.id).flatMap(({ onId: task_id }) => {
    const head = findHead(tx, resultIdOf(tx, task_id) ?? 0);
    if (!head) return [];
    const size = head.size + (head.attachments?.length ?? 0);
    const fits = size <= room;
    if (fits) room -= size;
    const result = fits ? requireMessage(tx, head.id) : { ...head, attachments: null };
    return Object.assign(messageView(tx, result), { task_id });
  });
  return results.length > 0 ? results : undefined;
}

export function claimTask(
  tx: CallTx,
  { queue, lease_seconds, serve }: InputOf<typeof contract.claimTask>,
): ResultOf<typeof contract.claimTask> {
  const worker = actorOf(tx);
  const sessionId = sessionIdOf(tx);
  if (sessionId !== null) noteClaim(tx, sessionId, queue, serve);
  else if (serve) {
    throw new MailError(
      "INVALID_ARGUMENT",
      "serve needs the hooks that agent-mail init sets up. Without them, call claim_task with wait_seconds in a loop.",
    );
  }
  recordWorker(tx, queue);
  const ready = nextReady.get(tx, { queue });
  if (!ready) {
    tx.awaits = `queue:${queue}`;
    return { task: null };
  }
  const message = requireMessage(tx, ready.id);
  const dueAtMs = tx.nowMs + lease_seconds * 1000;
  const task = changeTask(tx, message, ready, "task.claimed", {
    state: "claimed",
    attempt: ready.attempt + 1,
    claims: ready.claims + 1,
    workerId: worker.id,
    worker: worker.name,
    sessionId,
    dueAtMs,
  });
  return {
    task: Object.assign(messageView(tx, message), {
      claim_id: claimIdOf(task),
      lease_expires_ts: toTimestamp(dueAtMs),
      queue,
      attempt: task.attempt,
      max_attempts: task.maxAttempts,
      last_error: task.lastError ?? undefined,
      reply_schema: firstReplySchema(tx, [message, originOf(tx, message)]),
      results: resultsFor(tx, task),
    }),
  };
}

function requireClaim(tx: CallTx, claimId: string): TaskRow & { dueAtMs: number } {
  const worker = actorOf(tx);
  const [id, claims] = partsOfClaimId(claimId);
  const task = id === undefined ? undefined : findTask(tx, id);
  if (!task || !claims || claims > task.claims) {
    throw new MailError(
      "NOT_FOUND",
      `Claim ${quoted(claimId)} not found. Use the claim_id that claim_task gave.`,
    );
  }
  const { state, dueAtMs } = task;
  // The clock decides, whether or not the lapse has been recorded.
  if (state !== "claimed" || claims !== task.claims || dueAtMs === null || dueAtMs <= tx.nowMs) {
    throw new MailError(
      "CLAIM_LOST",
      `Claim '${claimId}' has lapsed or ended, and task ${task.id} is now ${state}. Drop the work, and claim again.`,
      { state },
    );
  }
  if (task.workerId !== worker.id) {
    throw new MailError("CLAIM_LOST", `Claim '${claimId}' is ${task.worker}'s, not yours.`, {
      state,
    });
  }
  return { ...task, dueAtMs };
}

export function extendClaim(
  tx: CallTx,
  { claim_id, lease_seconds, progress }: InputOf<typeof contract.extendClaim>,
): ResultOf<typeof contract.extendClaim> {
  const task = requireClaim(tx, claim_id);
  const dueAtMs = Math.max(task.dueAtMs, tx.nowMs + lease_seconds * 1000);
  changeTask(tx, requireHead(tx, task.id), task, "task.extended", {
    dueAtMs,
    progress: progress ?? task.progress,
    sessionId: sessionIdOf(tx) ?? task.sessionId,
  });
  return { claim_id, lease_expires_ts: toTimestamp(dueAtMs) };
}

export function watchClaim(
  tx: CallTx,
  { claim_id }: InputOf<typeof contract.watchClaim>,
): ResultOf<typeof contract.watchClaim> {
  const { id, dueAtMs } = requireClaim(tx, claim_id);
  tx.awaits = `claim:${id}`;
  return { claim_id, lease_expires_ts: toTimestamp(dueAtMs) };
}

function resultLetter(tx: CallTx, message: MessageHead, input: Finish): Letter {
  const origin = originOf(tx, message);
  const content = contentOf(tx, input);
  checkAnswer(tx, content, [message, origin]);
  const recipients = [{ id: origin.senderId, name: origin.sender, kind: "to" } as const];
  return { ...answering(origin), ...content, sender: actorOf(tx), recipients };
}

/** A stage that adds nothing passes on what it was given. */
function forwardedContent(tx: Tx, task: TaskRow, input: Finish): Content {
  if (input.payload !== undefined || input.body_md !== undefined) return contentOf(tx, input);
  const message = requireMessage(tx, task.id);
  const message_type = input.message_type ?? message.messageType ?? undefined;
  return contentOf(tx, {
    body_md: message.body,
    payload: payloadOf(message),
    message_type,
    attachments: input.attachments ?? attachmentsOf(message),
  });
}

function nextStageLetter(
  tx: CallTx,
  message: MessageHead,
  task: TaskRow,
  input: Finish,
  to: string,
): Letter {
  refuseWhenFull(tx, tx.services.env);
  if (splitAddress(to).project !== undefined) {
    throw new MailError(
      "INVALID_ARGUMENT",
      "forward_to must be in this project, where the first sender is.",
    );
  }
  return {
    ...forwardedContent(tx, task, input),
    sender: actorOf(tx),
    recipients: resolveRecipients(tx, actorOf(tx), { to: [to] }),
    subject: message.subject,
    importance: importanceOf(message),
    threadId: threadOf(message),
    topic: message.topic,
    originId: message.originId ?? message.id,
    maxAttempts: task.maxAttempts,
  };
}

function refuseMixedEndings({ error, forward_to, retry, retry_in_seconds }: Finish): void {
  const postpones = retry_in_seconds !== undefined;
  const problem = [
    error !== undefined &&
      forward_to !== undefined &&
      "error and forward_to are mutually exclusive. Drop one.",
    postpones &&
      forward_to !== undefined &&
      "retry_in_seconds and forward_to are mutually exclusive. Drop one.",
    postpones &&
      retry === false &&
      "retry_in_seconds and retry: false are mutually exclusive. Drop one.",
    retry === false &&
      error === undefined &&
      "retry: false needs error, to say why the task can't be done.",
    retry === true &&
      error === undefined &&
      !postpones &&
      "To have it retried, give error or retry_in_seconds.",
  ].find(Boolean);
  if (problem) throw new MailError("INVALID_ARGUMENT", problem);
}

/** Ends a claim that gave no result. */
function giveBack(tx: Tx, message: MessageHead, task: TaskRow, input: Finish): Finished {
  const { error, retry_in_seconds: seconds } = input;
  const fail = input.retry === false ? die : failTask;
  const { state, dueAtMs } =
    seconds === undefined
      ? fail(tx, message, task, error ?? "")
      : postponeTask(tx, message, task, seconds, error);
  const warnings = [
    (input.payload !== undefined || !!input.body_md) &&
      "A failure keeps only its error, not payload or body_md.",
    seconds !== undefined &&
      task.postponements >= MOST_POSTPONEMENTS &&
      `The task has been given back ${MOST_POSTPONEMENTS} times, so this used an attempt.`,
  ].filter((warning) => warning !== false);
  return {
    task_id: task.id,
    state,
    retry_ts: dueAtMs === null ? undefined : toTimestamp(dueAtMs),
    warnings: warnings.length > 0 ? warnings : undefined,
  };
}

/** One transaction ends the claim and posts what follows, so a crash can't separate the two. */
export function finishTask(tx: CallTx, input: Finish): Finished {
  refuseMixedEndings(input);
  const { forward_to } = input;
  const task = requireClaim(tx, input.claim_id);
  const message = requireHead(tx, task.id);
  if (input.error !== undefined || input.retry_in_seconds !== undefined)
    return giveBack(tx, message, task, input);
  const state = forward_to === undefined ? "done" : "forwarded";
  const { sent, warnings } = send(
    tx,
    forward_to === undefined
      ? resultLetter(tx, message, input)
      : nextStageLetter(tx, message, task, input, forward_to),
  );
  changeTask(tx, message, task, `task.${state}`, { state, dueAtMs: null, nextId: sent.id });
  return { task_id: task.id, state, message_id: sent.id, warnings };
}
