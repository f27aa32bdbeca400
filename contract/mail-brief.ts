import { nameKey } from "./access.ts";
import {
  ago,
  bytesIn,
  count,
  facts,
  inParts,
  type Lines,
  left,
  oneLineJson,
  partsOf,
  quotation,
  rows,
  senderOf,
  some,
  term,
  textOf,
  words,
} from "./brief.ts";
import type { Page } from "./fields.ts";
import type { InboxMessage, Message, TaskDetail } from "./mail.ts";
import { MAIL_QUEUE, type WaitingFor } from "./task-record.ts";

/** A heading is also made for rows that have only part of a message, such as a search hit. */
type Head = Pick<Message, "id" | "from" | "subject" | "created_ts"> &
  Partial<Pick<Message, "importance" | "thread_id" | "topic" | "reply_to" | "message_type">>;
type Addresses = Record<"to" | "cc" | "bcc", string[]>;
type Fact = string | false | null | undefined;

/** How the subject of a contact request starts. Views and erasure know a request by it. */
export const REQUEST_SUBJECT = "Contact request from ";

/** Newer mail than this needs no age. */
const JUST_NOW_MS = 120_000;

/** A heading's age, and its words on whether the message is read and acknowledged. */
const CHANGING_FACTS_BYTES = 60;

/** Such as `#12 from Ada, urgent, 5 min ago: "Subject"`. The sender's own words come last. */
export function heading(message: Head, nowMs: number, ...more: Fact[]): string {
  const { id, importance = "normal", thread_id, topic, reply_to, message_type } = message;
  const about = facts(
    `#${id} from ${senderOf(message)}`,
    importance === "urgent" ? importance : importance !== "normal" && `${importance} importance`,
    ...more,
    reply_to !== undefined && `reply to #${reply_to}`,
    thread_id && thread_id !== String(reply_to) && `thread ${term(thread_id)}`,
    topic && `topic ${topic}`,
    message_type && `type ${message_type}`,
    nowMs - Date.parse(message.created_ts) >= JUST_NOW_MS && ago(message.created_ts, nowMs),
  );
  return message.subject ? `${about}: ${words(message.subject)}` : about;
}

/** All that never changes in a message, so that its parts are the same at every reading. */
function contentOf({ error, body_md, payload, attachments }: Message): string {
  return textOf([
    error && `error: ${oneLineJson(error)}`,
    body_md && quotation(body_md.trimEnd()),
    payload && `payload: ${oneLineJson(payload)}`,
    attachments.map(
      ({ name, bytes, sha256 }) => `attachment ${words(name)}, ${bytes} bytes, sha256 ${sha256}`,
    ),
  ]);
}

export function contentLines(message: Message, part = 1): Lines {
  return inParts(contentOf(message), part, `get_message message_id=${message.id}`);
}

/** Whether a brief answer has all of it, and not only the first part. */
export function isShownWhole(message: Message): boolean {
  return partsOf(contentOf(message)).length === 1;
}

/** An upper bound on what a message adds to a brief answer, whenever that is put into words. */
export function briefBytesOf(message: Message): number {
  return bytesIn(messageLines(message, 0)) + CHANGING_FACTS_BYTES;
}

export function messageLines(message: Message, nowMs: number, ...more: Fact[]): Lines {
  return [heading(message, nowMs, ...more), contentLines(message)];
}

export function addressees({ to, cc, bcc }: Addresses, most = 5): string {
  return facts(
    to.length > 0 && `to ${some(to, most)}`,
    cc.length > 0 && `cc ${some(cc, most)}`,
    bcc.length > 0 && `bcc ${some(bcc, most)}`,
  );
}

function inboxLines(message: InboxMessage, nowMs: number, readState?: Fact): Lines {
  const { kind, ack_required, acknowledged_at } = message;
  const isRequest = message.subject === REQUEST_SUBJECT + message.from;
  const owesAck = ack_required && acknowledged_at === null;
  return messageLines(
    message,
    nowMs,
    kind !== "to" && kind,
    readState,
    owesAck && `needs ${isRequest ? "respond_contact and " : ""}acknowledge_message`,
  );
}

/** The unread mail among what a session's start fetched. It comes without bodies. */
export function waitingMail(inbox: InboxMessage[], nowMs: number): Lines {
  const unread = inbox.filter(({ read_at }) => read_at === null);
  return (
    unread.length > 0 && [
      "Unread mail, to read with fetch_inbox:",
      unread.map((message) => inboxLines(message, nowMs)),
    ]
  );
}

interface InboxShown {
  none: string;
  unreadOnly: boolean;
  nowMs: number;
}

export function inboxPage(
  page: Page<InboxMessage> & { marked_read?: number[] },
  { none, unreadOnly, nowMs }: InboxShown,
): Lines {
  const marked = page.marked_read && new Set(page.marked_read);
  function readState({ id, read_at }: InboxMessage): Fact {
    if (read_at === null) return marked ? "left unread" : !unreadOnly && "unread";
    return marked && !marked.has(id) && "read before";
  }
  return [
    rows(page, none, (message) => inboxLines(message, nowMs, readState(message))),
    marked && marked.size > 0 && `Marked ${marked.size} read.`,
  ];
}

interface Sent {
  id: number;
  due_ts?: string;
  deliveries: { payload: Addresses }[];
  held?: string[];
  skipped?: string[];
}

export function sentLine({ id, due_ts, deliveries, held, skipped }: Sent): string {
  const reached = deliveries[0] && addressees(deliveries[0].payload);
  return [
    `${due_ts ? "Scheduled" : "Sent"} #${id} ${reached || "to nobody"}.`,
    held && `Held until they register: ${some(held)}.`,
    skipped?.length && `Skipped ${count(skipped.length, "agent")}, long idle or closed to it.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function stateInWords(state: string): string {
  return state === "delivered" ? "not read yet" : state;
}

/** Such as `read: Ada, Bo; delivered: Cy`. */
export function byState(recipients: { name: string; state: string }[]): string {
  return [...Map.groupBy(recipients, ({ state }) => state)]
    .map(([state, group]) => {
      const names = group.map(({ name }) => name);
      return `${stateInWords(state)}: ${some(names, 5)}`;
    })
    .join("; ");
}

/** Reading one message marks nothing, so a recipient is told what would. */
export function owedByReader(
  message: { ack_required: boolean; recipients: { name: string; state: string }[] },
  reader: string | undefined,
): Lines {
  const own = message.recipients.find(({ name }) => nameKey(name) === nameKey(reader ?? ""));
  if (!own || own.state === "acknowledged") return undefined;
  if (message.ack_required) return "It needs your acknowledge_message.";
  return own.state === "delivered" && "It stays unread until you reply or call mark_message_read.";
}

const ATTEMPTS_SHOWN = 5;

/** Such as `for #3 (dead), #4 (claimed)`. */
export function blockers(all: WaitingFor): string {
  return `for ${some(
    all.map(({ id, state }) => `#${id} (${state})`),
    5,
  )}`;
}

/** The latest attempts that gave no result. */
export function attemptLines({ attempts = [] }: TaskDetail): Lines {
  return attempts
    .filter(({ error }) => error !== undefined)
    .slice(-ATTEMPTS_SHOWN)
    .map(({ worker, outcome, error = "" }) => `Attempt by ${worker} ${outcome}: ${words(error)}`);
}

export function taskFacts(task: TaskDetail, nowMs: number): string {
  const { state, worker, due_ts, next_id, last_error } = task;
  return facts(
    state === "claimed" && worker ? `claimed by ${worker}` : state,
    task.waiting_for && `waiting ${blockers(task.waiting_for)}`,
    task.progress && `progress ${words(task.progress)}`,
    task.attempt > 0 && `attempt ${task.attempt} of ${task.max_attempts}`,
    due_ts && `${state === "claimed" ? "lease ends" : "ready"} in ${left(due_ts, nowMs)}`,
    next_id !== undefined && `${state === "done" ? "result" : "see"} #${next_id}`,
    !task.attempts && last_error && `last error ${words(last_error)}`,
  );
}

export function taskLine(task: TaskDetail, nowMs: number): string {
  const { id, queue } = task;
  const what = queue === MAIL_QUEUE ? `Delayed message #${id}` : `Task #${id} in queue ${queue}`;
  return `${what}: ${taskFacts(task, nowMs)}.`;
}
