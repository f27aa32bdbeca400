import { rootIdOf, sessionsOf } from "../agents/presence.ts";
import type { Tx } from "../core/tx.ts";
import { type MessageHead, requireHead } from "../mail/messages.ts";
import { changeTask } from "../queues/records.ts";
import type { TaskRow } from "../queues/schema.ts";
import { claimsOfSession, withdrawOffers } from "../queues/serving.ts";

// A model can't be relied on to extend its claim, so the claim follows its session instead.

const EXTENSION_MS = 300_000;
/** Long enough to come back from a short loss of the network. */
const AFTER_END_MS = 10_000;

/** Whether the session that made the claim, or one of its sub-agents, is at work. */
export function isAtWork(tx: Tx, { sessionId }: TaskRow): boolean {
  if (sessionId === null) return false;
  return Array.from(sessionsOf(tx).values()).some(
    (session) => rootIdOf(session) === sessionId && session.state === "working",
  );
}

/** Says whether it extended a claim that would lapse now. */
export function keepIfAtWork(tx: Tx, message: MessageHead, task: TaskRow): boolean {
  if (!isAtWork(tx, task)) return false;
  changeTask(tx, message, task, "task.extended", { dueAtMs: tx.nowMs + EXTENSION_MS });
  return true;
}

/** The session has gone offline, so its tasks are soon offered to others. */
export function giveUpTasks(tx: Tx, sessionId: string): void {
  const dueAtMs = tx.nowMs + AFTER_END_MS;
  for (const task of claimsOfSession.all(tx, { sessionId })) {
    if ((task.dueAtMs ?? 0) > dueAtMs)
      changeTask(tx, requireHead(tx, task.id), task, "task.extended", { dueAtMs });
  }
  withdrawOffers(tx, sessionId);
}
