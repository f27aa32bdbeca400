import { sql } from "drizzle-orm";
import { count, senderOf, words } from "../../../contract/brief.ts";
import { overseer } from "../agents/records.ts";
import type { AgentRow } from "../agents/schema.ts";
import { selectRaw } from "../core/queries.ts";
import { type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { listMessages } from "./listing.ts";
import { type MessageHead, requireHead } from "./messages.ts";
import { unreadCountsOf } from "./unread.ts";

const SUBJECT_CHARACTERS = 60;
/** Every call looks, so it looks no further back than this many unread messages. */
const SEARCHED_FOR_OVERSEER = 20;

const newestFromOverseer = statement((p: Params<{ agentId: number }>) =>
  selectRaw(
    { id: sql<number>`m.id` },
    sql`from (select messageId from deliveries indexed by deliveries_unread
        where agentId = ${p.agentId} and readAtMs is null
        order by messageId desc limit ${SEARCHED_FOR_OVERSEER}) d
      cross join messages m where m.id = d.messageId and m.senderId = ${overseer.id} limit 1`,
  ),
);

function newestUrgent(tx: Tx, agent: AgentRow): MessageHead | undefined {
  const [newest] = listMessages(tx, {
    agentId: agent.id,
    withContent: false,
    ascending: false,
    afterId: 0,
    beforeId: Number.MAX_SAFE_INTEGER,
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
  const personal = newestFromOverseer.get(tx, { agentId: agent.id });
  const pressing = [
    urgent && `, ${unreadUrgent} urgent (newest: ${mention(urgent)})`,
    personal &&
      personal.id !== urgent?.id &&
      `, including ${mention(requireHead(tx, personal.id))}`,
  ].filter(Boolean);
  const advice = pressing.length > 0 ? " Read it now." : "";
  return `${agent.name} has ${count(unread, "unread message")}${pressing.join("")}.${advice}`;
}
