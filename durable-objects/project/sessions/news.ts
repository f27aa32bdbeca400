import { isFromOverseer, some, term } from "../../../contract/brief.ts";
import type * as contract from "../../../contract/news.ts";
import type { News } from "../../../contract/news.ts";
import type { InputOf } from "../../../contract/operation.ts";
import { microsToTimestamp, timestampToMicros } from "../../../contract/time.ts";
import { namesOf, readerIdsOf, requireSession } from "../agents/families.ts";
import { agentById } from "../agents/records.ts";
import type { AgentRow, SessionRow } from "../agents/schema.ts";
import { editAgainst } from "../arbitration/obstacles.ts";
import { dropRefusal, refusalsIn } from "../arbitration/refusals.ts";
import type { RefusalRow } from "../arbitration/schema.ts";
import { defineCache } from "../core/cache.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { isToldWhole } from "../mail/file-notices.ts";
import { listMessages } from "../mail/listing.ts";
import { importanceOf, lastIdAt, type MessageHead, requireMessage } from "../mail/messages.ts";
import { mark } from "../mail/read-state.ts";
import { unreadCountsOf } from "../mail/unread.ts";
import { queueNews } from "../queues/serving.ts";

const MOST_LISTED = 10;
/** How far back one call looks in an inbox. */
const MOST_READ = 1000;

/** By session, the messages that its own calls have shown it. Losing these only repeats a notice. */
const shownTo = defineCache<string, Set<number>>(256);

export function noteShown(tx: Tx, { id }: SessionRow, messageIds: readonly number[]): void {
  const earlier = [...(shownTo(tx).get(id) ?? [])];
  shownTo(tx).set(id, new Set([...earlier, ...messageIds].slice(-MOST_READ)));
}

interface Unread {
  agent: AgentRow;
  message: MessageHead;
}

/** Newest first. The cursor is a time, because ids go back when an older backup is restored. */
function unreadSince(tx: Tx, agent: AgentRow, since: string | undefined): Unread[] {
  const filter = {
    agentId: agent.id,
    unreadOnly: true,
    withContent: false,
    ascending: false,
    afterId: since === undefined ? 0 : lastIdAt(tx, timestampToMicros(since)),
    beforeId: Number.MAX_SAFE_INTEGER,
  };
  const rows = Iterator.from(listMessages(tx, filter)).take(MOST_READ).toArray();
  const oldest = rows[MOST_READ - 1];
  // A backlog must not bury urgent mail.
  const urgent = oldest
    ? listMessages(tx, { ...filter, urgentOnly: true, beforeId: oldest.id })
    : [];
  return [...rows, ...Iterator.from(urgent).take(MOST_LISTED)].map((message) => ({
    agent,
    message,
  }));
}

function isOverseers({ message }: Unread): boolean {
  return isFromOverseer({ from: message.sender });
}

function freedNotice(tx: Tx, session: SessionRow, { paths, checkout }: RefusalRow): string {
  const names: string[] = JSON.parse(paths);
  if (checkout === null) return `You can reserve ${some(names.map(term))} now.`;
  const path = names[0] ?? "";
  const edit = editAgainst(tx, session, { checkout, path });
  const left = edit && `, though ${agentById(tx, edit.agentId).name} has uncommitted changes in it`;
  return `${term(path)} is free now${left ?? ""}. Read it again before you edit it.`;
}

export function takeNews(tx: CallTx, input: InputOf<typeof contract.takeNews>): News {
  const session = requireSession(tx, input.session_id);
  const since = new Map(input.told.map(({ agent, ts }) => [agent, ts]));
  const inboxes = readerIdsOf(tx, session)
    .map((id) => agentById(tx, id))
    .map((agent) => unreadSince(tx, agent, since.get(agent.name)));
  const shown = shownTo(tx).get(session.id);
  const unread = inboxes.flat().filter(({ message }) => !shown?.has(message.id));
  const freed = refusalsIn(tx).filter((row) => row.sessionId === session.id && !row.blocker);

  const worthATurn = unread.filter(({ message }) => importanceOf(message) !== "low");
  const isWaking = input.only === "waking";
  const work = queueNews(
    tx,
    session,
    isWaking ? "waking" : input.starts_turn && !input.only ? "turn" : undefined,
  );
  const wakes =
    worthATurn.length > 0 ||
    freed.some((row) => row.wakes) ||
    (isWaking && work.notices.length > 0);
  const names = namesOf(tx, session);
  const taken = input.only === "overseer" ? worthATurn.some(isOverseers) : wakes || !input.only;
  if (!taken)
    return {
      mail: [],
      more_mail: 0,
      notices: [],
      wakes,
      has_queues: work.hasQueues,
      left: unread.length + freed.length > 0,
      told: {},
      names,
    };

  const whole = unread.filter(({ message }) => isToldWhole(message)).slice(0, MOST_LISTED);
  const notices = [
    ...freed.map((row) => freedNotice(tx, session, row)),
    ...whole.toReversed().map(({ message }) => requireMessage(tx, message.id).body),
    ...work.notices,
  ];
  for (const row of freed) dropRefusal(tx, row);
  for (const { agent, message } of whole) mark(tx, agent, message.id, "read");
  const mail = unread
    .filter((each) => !whole.includes(each))
    .sort(
      (a, b) =>
        Number(isOverseers(b)) - Number(isOverseers(a)) ||
        b.message.importance - a.message.importance ||
        a.message.id - b.message.id,
    );
  const unseen = inboxes
    .filter((inbox) => inbox.length >= MOST_READ)
    .reduce(
      (sum, inbox) => sum + unreadCountsOf(tx, inbox[0]?.agent.id ?? 0).unread - inbox.length,
      0,
    );
  const newest = inboxes.flatMap((inbox) => inbox.slice(0, 1));
  return {
    mail: mail.slice(0, MOST_LISTED).map(({ agent, message }) => ({
      id: message.id,
      to: agent.name,
      from: message.sender,
      subject: message.subject,
      importance: importanceOf(message),
      ack_required: message.ackRequired === 1,
    })),
    more_mail: Math.max(0, mail.length - MOST_LISTED) + unseen,
    notices,
    wakes,
    has_queues: work.hasQueues,
    left: false,
    told: Object.fromEntries(
      newest.map(({ agent, message }) => [agent.name, microsToTimestamp(message.createdAtUs)]),
    ),
    names,
  };
}
