import { term, words } from "../../../contract/brief.ts";
import { type Importance, SUBJECT_CHARACTERS } from "../../../contract/mail.ts";
import { type Named, postmaster } from "../agents/records.ts";
import type { Tx } from "../core/tx.ts";
import type { MessageHead } from "./messages.ts";
import { notify } from "./post.ts";

const TOPICS = ["files", "tasks", "landing"] as const;

/** Cut before any quotation that would not fit, since half of one reads as the postmaster's own words. */
function subjectOf(sentence: string): string {
  if (sentence.length <= SUBJECT_CHARACTERS) return sentence;
  const start = sentence.slice(0, SUBJECT_CHARACTERS - 1);
  return `${/^(?:[^"]|"(?:[^"\\]|\\.)*")*/.exec(start)?.[0].toWellFormed()}…`;
}

/**
 * Tells an agent one sentence about its files or its task. It is mail, so that an agent with no hooks gets it
 * too. A session's hooks pass it on whole and mark it read, which spares the model two calls.
 */
export function tell(
  tx: Tx,
  agent: Named,
  sentence: string,
  importance: Importance,
  topic: (typeof TOPICS)[number] = "files",
): void {
  notify(tx, agent, { subject: subjectOf(sentence), body: sentence, importance, topic });
}

/** A path or pattern in a subject. It is short enough that cutting the subject never opens its quotes. */
export function nameInNotice(name: string): string {
  return term(name) === name ? name : words(name, 80);
}

export function isToldWhole({ senderId, topic }: MessageHead): boolean {
  return senderId === postmaster.id && TOPICS.some((each) => each === topic);
}
