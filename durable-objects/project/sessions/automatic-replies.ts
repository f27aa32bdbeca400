import { MailError } from "../../../contract/errors.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/sessions.ts";
import { sessionsOfAgent } from "../agents/presence.ts";
import { actorOf, overseer } from "../agents/records.ts";
import { selectBy, upsertInto } from "../core/queries.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { findMessage, type MessageHead, requireHead, threadOf } from "../mail/messages.ts";
import { notify } from "../mail/post.ts";
import { replyMessage } from "../mail/send.ts";
import { automaticReplies } from "./schema.ts";

const MOST_IN_A_CHAIN = 20;
/** Between two automatic replies, a chain may pass through this many that others wrote. */
const MOST_BETWEEN = 3;

const find = selectBy(automaticReplies, "messageId");
const save = upsertInto(automaticReplies);

function hasEditedSince(tx: Tx, agentId: number, sinceMs: number): boolean {
  return sessionsOfAgent(tx, agentId).some(({ editedAtMs }) => (editedAtMs ?? 0) >= sinceMs);
}

/** How many automatic replies lead up to this message since a person wrote or a file changed. */
function countUpTo(tx: Tx, answered: MessageHead): number {
  let message: MessageHead | undefined = answered;
  for (let between = 0; message && between <= MOST_BETWEEN; between += 1) {
    if (message.senderId === overseer.id) return 0;
    const automatic = find.get(tx, { messageId: message.id });
    if (automatic) {
      const sinceMs = Math.floor(message.createdAtUs / 1000);
      return hasEditedSince(tx, answered.senderId, sinceMs) ? 0 : automatic.count;
    }
    message = message.replyTo === null ? undefined : findMessage(tx, message.replyTo);
  }
  return 0;
}

/** Two programs that answer each other would do so for ever, so a chain of their replies ends. */
export function replyAutomatically(
  tx: CallTx,
  { changed_files, ...reply }: InputOf<typeof contract.replyAutomatically>,
): ResultOf<typeof contract.replyAutomatically> {
  const answered = requireHead(tx, reply.message_id);
  const count = changed_files ? 0 : countUpTo(tx, answered) + 1;
  if (count > MOST_IN_A_CHAIN) {
    throw new MailError(
      "LOOP_STOPPED",
      `Message ${answered.id} follows ${MOST_IN_A_CHAIN} automatic replies in one chain, so it gets no more.`,
    );
  }
  const sent = replyMessage(tx, reply);
  save.run(tx, { messageId: sent.id, count });
  if (count === MOST_IN_A_CHAIN) {
    notify(tx, overseer, {
      subject: `${actorOf(tx).name} and ${answered.sender} are in a mail loop, which stops here`,
      body: `Message ${sent.id} is automatic reply ${count} in one chain, and no file has changed. Further mail in the chain is stored, and gets no automatic reply.`,
      importance: "high",
      threadId: threadOf(answered),
    });
  }
  return sent;
}
