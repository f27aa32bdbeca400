import { nameKey } from "../../../contract/access.ts";
import { isForeign } from "../../../contract/address.ts";
import { bytesIn } from "../../../contract/brief.ts";
import { MailError } from "../../../contract/errors.ts";
import { ANSWER_ROWS_BYTES, enforceLimit, limits } from "../../../contract/limits.ts";
import { type Message, QUEUE_PREFIX } from "../../../contract/mail.ts";
import { briefBytesOf } from "../../../contract/mail-brief.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/tasks.ts";
import { owedLines } from "../../../contract/tasks-brief.ts";
import { actorOf } from "../agents/records.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { findDelayed } from "../mail/delayed.ts";
import {
  addressesOf,
  findMessage,
  type MessageHead,
  messageView,
  originOf,
  requireHead,
  requireMessage,
} from "../mail/messages.ts";
import { markShown, recipientState } from "../mail/read-state.ts";
import { latestReplies, waitingFor } from "../mail/results.ts";
import { foreignState } from "../peers/queue.ts";
import { findTask, lastStageOf } from "../queues/records.ts";
import type { TaskRow } from "../queues/schema.ts";

type Collected = ResultOf<typeof contract.collectReplies>;

/** What has become of one answer that a message is owed. */
type Owed = { message_id: number; agent: string } & (
  | { replyId: number }
  | { error: string; reply_id?: number | undefined }
  | Omit<Collected["missing"][number], "message_id" | "agent">
);

function owedByAgents(tx: Tx, request: MessageHead, addressedIn: number): Owed[] {
  const { to, cc, bcc } = addressesOf(tx, addressedIn);
  const expected = to.filter((name) => !name.startsWith(QUEUE_PREFIX));
  // Those in copy owe nothing, unless nobody else was asked, but what they say is collected.
  const owing = new Set(to.length > 0 ? expected : [...cc, ...bcc]);
  const names = [...expected, ...cc, ...bcc];
  if (names.length === 0) return [];
  const latest = latestReplies(tx, request);
  return names.flatMap((agent): Owed[] => {
    const about = { message_id: request.id, agent };
    const reply = latest.get(nameKey(agent));
    if (reply?.error) return [{ ...about, error: reply.error, reply_id: reply.id }];
    if (reply) return [{ ...about, replyId: reply.id }];
    if (!owing.has(agent)) return [];
    const bounce = isForeign(agent) ? foreignState(tx, addressedIn, agent).error : undefined;
    if (bounce !== undefined) return [{ ...about, error: bounce }];
    const { state } = recipientState(tx, agent, addressedIn);
    return [
      state === "lapsed"
        ? { ...about, error: "The agent did not register in time." }
        : { ...about, state },
    ];
  });
}

function owedByTask(tx: Tx, request: MessageHead, first: TaskRow): Owed[] {
  const { state, queue, nextId, lastError, progress } = lastStageOf(tx, first);
  const about = { message_id: request.id, agent: QUEUE_PREFIX + queue };
  if (state === "cancelled") return [{ ...about, error: "The task was cancelled." }];
  if (nextId === null) return [{ ...about, state, progress: progress ?? undefined }];
  if (state === "forwarded") return owedByAgents(tx, request, nextId);
  return [
    state === "dead"
      ? { ...about, error: lastError ?? "", reply_id: nextId }
      : { ...about, replyId: nextId },
  ];
}

function owedFor(tx: CallTx, id: number): Owed[] {
  const request = requireHead(tx, id);
  const actor = actorOf(tx);
  // It would show the state of bcc recipients, and the answers are not this agent's mail.
  if (request.senderId !== actor.id || originOf(tx, request) !== request) {
    throw new MailError(
      "INVALID_ARGUMENT",
      `The answers to message ${id} go to ${originOf(tx, request).sender}, not to ${actor.name}. Read them with get_thread.`,
    );
  }
  const task = findTask(tx, id);
  const draft = task && findDelayed(tx, id);
  if (draft?.sentId) {
    const owed = owedByAgents(tx, requireHead(tx, draft.sentId), draft.sentId);
    return owed.map((each) => ({ ...each, message_id: id }));
  }
  if (draft) return owedByTask(tx, request, task);
  return [...(task ? owedByTask(tx, request, task) : []), ...owedByAgents(tx, request, id)];
}

/** Replies past the page's bytes come without their content. */
function replyViews(tx: Tx, ids: number[]): { replies: Message[]; warnings?: string[] } {
  let room: number = limits.page_bytes.max;
  const heads = ids.map((id) => requireHead(tx, id));
  const replies = heads.map((head) => {
    room -= head.size;
    return messageView(tx, (room >= 0 && findMessage(tx, head.id)) || head);
  });
  if (room >= 0) return { replies };
  return {
    replies,
    warnings: ["Replies past 4 MB have no body_md or payload here. Read them with get_message."],
  };
}

/** The replies that a brief answer has room for, after what it says of the others. */
function repliesThatFit(
  tx: Tx,
  ids: number[],
  told: Pick<Collected, "failed" | "missing">,
): Pick<Collected, "replies" | "next"> {
  const replies: Message[] = [];
  let room = ANSWER_ROWS_BYTES - bytesIn(owedLines(told));
  for (const id of ids) {
    const reply = messageView(tx, requireMessage(tx, id));
    room -= briefBytesOf(reply);
    if (room < 0) return { replies, next: { after_id: replies.at(-1)?.id ?? id - 1 } };
    replies.push(reply);
  }
  return { replies };
}

/** Looking again costs as much as all the answers, so a wait sleeps through those that can't end it. */
function awaitAnswers(
  tx: CallTx,
  missing: Collected["missing"],
  repliesShort: number | undefined,
): void {
  if (repliesShort !== undefined) {
    tx.awaits = `mail:${actorOf(tx).id}`;
    // One notice can stand for several agents that never registered.
    const sure = missing.filter(({ state }) => state !== "held").length;
    tx.awaitsChanges = Math.min(repliesShort, sure);
    return;
  }
  // Picked at random, it is answered halfway through the rest, in whatever order they come.
  const { message_id } = missing[Math.floor(Math.random() * missing.length)] as Owed;
  const owing = missing.filter((each) => each.message_id === message_id && each.state !== "held");
  tx.awaits = `answers:${findDelayed(tx, message_id)?.sentId ?? message_id}`;
  tx.awaitsChanges = new Set(owing.map(({ agent }) => agent)).size;
}

/** Each of 1,000 tasks can wait for 1,000 others, so only the first are explained. get_message has the rest. */
function explainBlocked(tx: Tx, missing: Collected["missing"]): void {
  let room: number = limits.batch_dependencies.max;
  for (const owed of missing) {
    const task = owed.state === "blocked" && room > 0 && findTask(tx, owed.message_id);
    if (!task) continue;
    owed.waiting_for = waitingFor(tx, task);
    room -= owed.waiting_for?.length ?? 0;
  }
}

export function collectReplies(
  tx: CallTx,
  { message_ids, min_replies, after_id, mark_read }: InputOf<typeof contract.collectReplies>,
): Collected {
  const replyIds: number[] = [];
  const failed: Collected["failed"] = [];
  const missing: Collected["missing"] = [];
  for (const id of new Set(message_ids)) {
    for (const owed of owedFor(tx, id)) {
      if ("replyId" in owed) replyIds.push(owed.replyId);
      else if ("error" in owed) failed.push(owed);
      else missing.push(owed);
    }
    enforceLimit(
      "batch_recipients",
      replyIds.length + failed.length + missing.length,
      "message_ids",
    );
  }
  const repliesShort = min_replies === undefined ? undefined : min_replies - replyIds.length;
  if (missing.length > 0 && (repliesShort ?? 1) > 0) awaitAnswers(tx, missing, repliesShort);
  // Nobody reads the result of a try that goes back to sleep.
  if (tx.awaits !== undefined && tx.mayWait && tx.wait?.step !== "last") {
    return { replies: [], failed, missing };
  }
  explainBlocked(tx, missing);
  // A brief answer gives a failure's message whole, so that the model need not fetch it.
  const failures = tx.fit === "brief" ? failed.flatMap(({ reply_id }) => reply_id ?? []) : [];
  const ids = [...replyIds, ...failures].filter((id) => id > (after_id ?? 0)).sort((a, b) => a - b);
  const told = after_id === undefined ? { failed, missing } : { failed: [], missing: [] };
  const shown = tx.fit === "brief" ? repliesThatFit(tx, ids, told) : replyViews(tx, ids);
  const whole = shown.replies.filter((reply) => reply.body_md !== undefined);
  if (mark_read) markShown(tx, whole);
  return { ...shown, failed, missing };
}
