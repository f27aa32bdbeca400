import { isFromOverseer } from "../../../contract/brief.ts";
import { onlineLines } from "../../../contract/briefing-text.ts";
import type * as contract from "../../../contract/news.ts";
import type { News } from "../../../contract/news.ts";
import type { InputOf } from "../../../contract/operation.ts";
import { microsToTimestamp, timestampToMicros } from "../../../contract/time.ts";
import { namesOf, ownerIdsOf, readerIdsOf, requireSession } from "../agents/families.ts";
import { saveSession } from "../agents/presence.ts";
import { agentById } from "../agents/records.ts";
import type { AgentRow, SessionRow } from "../agents/schema.ts";
import { acknowledgeLineNotices, lineNotices } from "../arbitration/line/turns.ts";
import { defineCache } from "../core/cache.ts";
import type { Notice } from "../core/notice.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { isToldWhole } from "../mail/file-notices.ts";
import { listMessages } from "../mail/listing.ts";
import {
  findHead,
  importanceOf,
  lastIdAt,
  type MessageHead,
  requireMessage,
} from "../mail/messages.ts";
import { mark } from "../mail/read-state.ts";
import { unreadCountsOf } from "../mail/unread.ts";
import { acknowledgeQueueNotices, queueNews } from "../queues/serving.ts";
import { whoIsOnline } from "./briefing.ts";
import { othersOnline } from "./work.ts";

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

function wholeNotice(tx: Tx, { agent, message }: Unread): Notice {
  const { body: text } = requireMessage(tx, message.id);
  return { id: `mail ${agent.id} ${message.id}`, text, wakes: importanceOf(message) !== "low" };
}

/** Its briefing said that nobody else was online, and that is no longer so. */
export function hasNewCompany(tx: Tx, session: SessionRow): boolean {
  return session.alone === 1 && othersOnline(tx, session).length > 0;
}

function companyNotices(tx: Tx, session: SessionRow): Notice[] {
  if (!hasNewCompany(tx, session)) return [];
  const others = whoIsOnline(tx, [...ownerIdsOf(tx, session)], session);
  const who =
    others.online_count > 0 ? onlineLines(others).join("\n") : "Another session has your name.";
  return [
    {
      id: "company",
      text: `Someone has joined, so you are no longer alone in this project. ${who}`,
      wakes: false,
    },
  ];
}

/** The model has been given these notices. Until then, each call of `takeNews` repeats them. */
export function acknowledgeNotices(
  tx: Tx,
  session: SessionRow,
  ids: readonly string[],
): SessionRow {
  if (ids.length === 0) return session;
  acknowledgeLineNotices(tx, session, new Set(ids));
  acknowledgeQueueNotices(tx, session, new Set(ids));
  for (const [kind, agentId, messageId] of ids.map((id) => id.split(" "))) {
    const isOwn = kind === "mail" && readerIdsOf(tx, session).includes(Number(agentId));
    const message = isOwn ? findHead(tx, Number(messageId) || 0) : undefined;
    if (message && isToldWhole(message))
      mark(tx, agentById(tx, Number(agentId)), message.id, "read");
  }
  return ids.includes("company") ? saveSession(tx, { ...session, alone: 0 }) : session;
}

export function takeNews(tx: CallTx, input: InputOf<typeof contract.takeNews>): News {
  const session = acknowledgeNotices(tx, requireSession(tx, input.session_id), input.heard);
  const since = new Map(input.told.map(({ agent, ts }) => [agent, ts]));
  const inboxes = readerIdsOf(tx, session)
    .map((id) => agentById(tx, id))
    .map((agent) => unreadSince(tx, agent, since.get(agent.name)));
  const shown = shownTo(tx).get(session.id);
  const unread = inboxes.flat().filter(({ message }) => !shown?.has(message.id));
  const freed = lineNotices(tx, session);

  const worthATurn = unread.filter(({ message }) => importanceOf(message) !== "low");
  const isWaking = input.only === "waking";
  const work = queueNews(
    tx,
    session,
    isWaking ? "waking" : input.starts_turn && !input.only ? "turn" : undefined,
  );
  const wakes = worthATurn.length > 0 || [...freed, ...work.notices].some((notice) => notice.wakes);
  const names = namesOf(tx, session);
  const taken = input.only === "overseer" ? worthATurn.some(isOverseers) : wakes || !input.only;
  if (!taken)
    return {
      mail: [],
      more_mail: 0,
      notices: [],
      notice_ids: [],
      wakes,
      has_queues: work.hasQueues,
      left: unread.length + freed.length > 0,
      told: {},
      names,
    };

  const whole = unread.filter(({ message }) => isToldWhole(message)).slice(0, MOST_LISTED);
  const notices = [
    ...freed,
    ...whole.toReversed().map((each) => wholeNotice(tx, each)),
    ...work.notices,
    ...(input.starts_turn ? companyNotices(tx, session) : []),
  ];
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
    notices: notices.map(({ text }) => text),
    notice_ids: notices.map(({ id }) => id),
    wakes,
    has_queues: work.hasQueues,
    left: false,
    told: Object.fromEntries(
      newest.map(({ agent, message }) => [agent.name, microsToTimestamp(message.createdAtUs)]),
    ),
    names,
  };
}
