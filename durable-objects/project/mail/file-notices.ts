import type { Importance } from "../../../contract/mail.ts";
import { type Named, postmaster } from "../agents/records.ts";
import type { Tx } from "../core/tx.ts";
import type { MessageHead } from "./messages.ts";
import { notify } from "./post.ts";

const TOPICS = ["files", "tasks"] as const;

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
  notify(tx, agent, { subject: sentence, body: sentence, importance, topic });
}

export function isToldWhole({ senderId, topic }: MessageHead): boolean {
  return senderId === postmaster.id && TOPICS.some((each) => each === topic);
}
