import { count, senderOf, words } from "../../../contract/brief.ts";
import type { AgentRow } from "../agents/schema.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { listMessages } from "./listing.ts";
import { type MessageHead, requireHead } from "./messages.ts";
import { newestFromOverseer, unreadCountsOf } from "./unread.ts";

const SUBJECT_CHARACTERS = 60;

function newestUrgent(tx: Tx, agent: AgentRow): MessageHead | undefined {
  const [newest] = listMessages(tx, {
    agentId: agent.id,
    withContent: false,
    ascending: false,
    unreadOnly: true,
    urgentOnly: true,
  });
  return newest;
}

function mention({ id, sender, subject }: MessageHead): string {
  return `id ${id} from ${senderOf({ from: sender })}, subject ${words(subject, SUBJECT_CHARACTERS)}`;
}

/** The line that rides on every result for an agent with unread mail. */
export function unreadNotice(tx: CallTx, agent: AgentRow): string | undefined {
  const { unread, unreadUrgent } = unreadCountsOf(tx, agent.id);
  // A brief answer that shows all of the unread mail need not also count it.
  if (unread <= ((tx.fit === "brief" && tx.unreadShown) || 0)) return undefined;
  const urgent = unreadUrgent > 0 ? newestUrgent(tx, agent) : undefined;
  const personal = newestFromOverseer(tx, agent.id);
  const pressing = [
    urgent && `, ${unreadUrgent} urgent (newest: ${mention(urgent)})`,
    personal &&
      personal.id !== urgent?.id &&
      `, including ${mention(requireHead(tx, personal.id))}`,
  ].filter(Boolean);
  const advice = pressing.length > 0 ? " Read it now." : "";
  return `${agent.name} has ${count(unread, "unread message")}${pressing.join("")}.${advice}`;
}
