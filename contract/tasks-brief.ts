import { count, type Lines, left, words } from "./brief.ts";
import { type Message, messageLines } from "./mail-brief.ts";

/** Of those who failed, and of those who have not answered. */
const OWED_SHOWN = 10;

interface Owed {
  message_id: number;
  agent: string;
}

interface Collected {
  replies: Message[];
  failed: (Owed & { error: string })[];
  missing: (Owed & { state: string })[];
}

function firstOf<Row>(all: Row[], show: (row: Row) => string): Lines {
  const more = all.length - OWED_SHOWN;
  return [all.slice(0, OWED_SHOWN).map(show), more > 0 && `And ${more} more like that.`];
}

export function collectedLines({ replies, failed, missing }: Collected, nowMs: number): Lines {
  return [
    `${count(replies.length, "reply", "replies")}, ${failed.length} failed, ${missing.length} still to come.`,
    firstOf(failed, (row) => `#${row.message_id} failed at ${row.agent}: ${words(row.error)}`),
    firstOf(missing, (row) => `#${row.message_id} waits for ${row.agent} (${row.state})`),
    replies.map((reply) => messageLines(reply, nowMs)),
  ];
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
  return `Task #${task_id} is ${state}.${message_id === undefined ? "" : ` Sent #${message_id}.`}`;
}
