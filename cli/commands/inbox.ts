import type { InboxMessage } from "../../contract/mail.ts";
import { AGENT_FLAGS, connectAsAgent } from "../connection/identity.ts";
import { LIMIT_FLAGS, limitOf, showList, take } from "../connection/lists.ts";
import { letter } from "../mail/letter.ts";
import { parseFlags, wholeNumber } from "../terminal/flags.ts";
import { when } from "../terminal/output.ts";
import { type Columns, table } from "../terminal/table.ts";

const COLUMNS: Columns<InboxMessage> = {
  ID: ({ id }) => id,
  FROM: ({ from }) => from,
  SENT: ({ created_ts }) => when(created_ts),
  FLAGS: (message) =>
    [
      !message.read_at && "unread",
      message.importance !== "normal" && message.importance,
      message.ack_required && !message.acknowledged_at && "needs-ack",
      message.attachments.length > 0 && "files",
    ]
      .filter(Boolean)
      .join(","),
  SUBJECT: ({ subject }) => subject,
};

export async function run(args: string[]): Promise<undefined> {
  const { values } = parseFlags(args, {
    usage: "inbox [--unread] [--bodies]",
    about: "Lists your mail, newest first. It marks nothing read; agent-mail read does.",
    flags: {
      unread: { type: "boolean", short: "u", help: "Only what is unread" },
      urgent: { type: "boolean", help: "Only high and urgent mail" },
      "needs-ack": { type: "boolean", help: "Only what you owe an acknowledgement for" },
      thread: { type: "string", value: "ID", help: "Only this thread" },
      topic: { type: "string", value: "NAME", help: "Only this topic" },
      type: { type: "string", value: "NAME", help: "Only this message type" },
      after: {
        type: "string",
        value: "ID",
        help: "Only what came after this message, oldest first",
      },
      bodies: { type: "boolean", short: "b", help: "Shows each message whole" },
      ...LIMIT_FLAGS,
      ...AGENT_FLAGS,
    },
  });
  const most = limitOf(values);
  const filter = {
    unread_only: values.unread,
    urgent_only: values.urgent,
    unacknowledged_only: values["needs-ack"],
    thread_id: values.thread,
    topic: values.topic,
    message_type: values.type,
    after_id: values.after ? wholeNumber("--after", values.after, 0) : undefined,
    include_bodies: values.bodies,
  };
  const { mail, agent } = await connectAsAgent(values);
  const list = await take(mail, "fetch_inbox", { ...filter, agent_name: agent }, most);
  showList(values.json, list, "No mail.", (rows) =>
    values.bodies ? rows.map(letter).join("\n\n") : table(rows, COLUMNS),
  );
}
