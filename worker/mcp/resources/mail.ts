import { whois } from "../../../contract/agents.ts";
import type { Arguments } from "../../../contract/call.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import type { Page } from "../../../contract/fields.ts";
import type { Message } from "../../../contract/mail.ts";
import { fetchInbox, getMessage, getThread } from "../../../contract/mail-reading.ts";
import { fetchOutbox } from "../../../contract/mail-views.ts";
import type { ResultOf } from "../../../contract/operation.ts";
import { locate } from "./locate.ts";
import { type Contents, call, LARGEST_PAGE, type Reading, type Resource } from "./resource.ts";

const PAGING = ["project", "limit", "after_id", "before_id"];

interface Box {
  owner: { project: string; agent: string };
  page: Page<Message>;
}

async function openBox(
  reading: Reading,
  operation: typeof fetchInbox | typeof fetchOutbox,
  given: Arguments,
): Promise<Box> {
  const { connection, subject: agent_name } = reading;
  const profileIn = (project_key: string): Promise<ResultOf<typeof whois>> =>
    call(connection, whois, { project_key, agent_name, include_recent_commits: false });
  const { slug, humanKey } = await locate(reading, `Agent ${quoted(agent_name)}`, profileIn);
  const page = await call(connection, operation, { ...given, project_key: slug, agent_name });
  return { owner: { project: humanKey, agent: (await profileIn(slug)).name }, page };
}

function contentsOf({ owner, page }: Box, messages: object[], extra: object = {}): Contents {
  return { body: { ...owner, ...extra, count: messages.length, messages }, page };
}

function box(
  name: string,
  description: string,
  operation: typeof fetchInbox | typeof fetchOutbox,
  filters: readonly string[] = [],
): Resource {
  return {
    name,
    subject: "agent",
    parameters: [...PAGING, ...filters],
    description,
    async read(reading) {
      const opened = await openBox(reading, operation, reading.query);
      // The archive commits batches, later and for admins, so a message has no commit of its own.
      return contentsOf(
        opened,
        opened.page.result.map((message) => ({ ...message, commit: null })),
      );
    },
  };
}

function view(name: string, description: string, filters: Arguments): Resource {
  return {
    name: `views/${name}`,
    subject: "agent",
    parameters: PAGING,
    description,
    async read(reading) {
      const opened = await openBox(reading, fetchInbox, { ...reading.query, ...filters });
      return contentsOf(opened, opened.page.result);
    },
  };
}

interface Lateness {
  parameter: string;
  secondsEach: number;
  fallback: number;
  least: number;
  limit: number;
}

function lateAcknowledgements(name: string, terms: Lateness): Resource {
  const { parameter, secondsEach, fallback, least, limit } = terms;
  return {
    name: `views/${name}`,
    subject: "agent",
    parameters: ["project", parameter, "limit", "after_id"],
    description: `Mail that an agent has left unacknowledged for ${parameter}, oldest first.`,
    async read(reading) {
      const { [parameter]: age = fallback, ...query } = reading.query;
      if (!/^\d{1,10}$/.test(String(age))) {
        throw new MailError("INVALID_ARGUMENT", `${parameter} must be a whole number.`);
      }
      const ttl_seconds = Math.max(least, Number(age)) * secondsEach;
      const given = { limit, after_id: 0, ...query, unacknowledged_only: true };
      const { owner, page } = await openBox(reading, fetchInbox, given);
      const late = page.result
        .map((message) => ({ ...message, age_seconds: secondsSince(message.created_ts) }))
        .filter(({ age_seconds }) => age_seconds >= ttl_seconds);
      // The oldest come first, so nothing after a message that is too young can be late.
      const has_more = page.has_more && late.length === page.result.length;
      return contentsOf({ owner, page: { ...page, has_more } }, late, { ttl_seconds });
    },
  };
}

function secondsSince(timestamp: string): number {
  return Math.max(0, Math.floor((Date.now() - Date.parse(timestamp)) / 1000));
}

export const mailResources: readonly Resource[] = [
  {
    name: "message",
    subject: "id",
    parameters: ["project"],
    description: "One message, with its body.",
    async read(reading) {
      const { connection, subject: message_id, query } = reading;
      const readIn = (project_key: string): Promise<Message> =>
        call(connection, getMessage, { ...query, project_key, message_id });
      const { slug } = await locate(reading, `Message ${quoted(message_id)}`, readIn);
      return { body: await readIn(slug) };
    },
  },
  {
    name: "thread",
    subject: "id",
    parameters: ["project", "include_bodies", "limit", "after_id"],
    description: "A thread's messages, oldest first.",
    async read(reading) {
      const { connection, subject: thread_id, query } = reading;
      const readIn = (project_key: string, given: Arguments): Promise<Page<Message>> =>
        call(connection, getThread, { include_bodies: false, ...given, project_key, thread_id });
      const { slug, humanKey } = await locate(
        reading,
        `Thread ${quoted(thread_id)}`,
        async (key) => (await readIn(key, { limit: 1 })).result.length > 0,
      );
      const page = await readIn(slug, { ...LARGEST_PAGE, ...query });
      return { body: { project: humanKey, thread_id, messages: page.result }, page };
    },
  },
  box("inbox", "An agent's mail, as fetch_inbox gives it.", fetchInbox, [
    "since_ts",
    "urgent_only",
    "include_bodies",
  ]),
  box("outbox", "The mail that an agent sent.", fetchOutbox, ["since_ts", "include_bodies"]),
  box("mailbox", "An agent's mail, without bodies.", fetchInbox),
  box("mailbox-with-commits", "The same as mailbox.", fetchInbox),
  view("urgent-unread", "An agent's unread mail of high or urgent importance.", {
    urgent_only: true,
    unread_only: true,
  }),
  view("ack-required", "Mail that an agent has yet to acknowledge.", { unacknowledged_only: true }),
  lateAcknowledgements("acks-stale", {
    parameter: "ttl_seconds",
    secondsEach: 1,
    fallback: 1800,
    least: 0,
    limit: 20,
  }),
  lateAcknowledgements("ack-overdue", {
    parameter: "ttl_minutes",
    secondsEach: 60,
    fallback: 60,
    least: 1,
    limit: 50,
  }),
];
