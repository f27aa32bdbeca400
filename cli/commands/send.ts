import { AGENT_FLAGS, connectAsAgent, registering } from "../connection/identity.ts";
import { attach, COMPOSE_FLAGS, describeSent, readDraft } from "../mail/compose.ts";
import { misuse, parseFlags, seconds, wholeNumber } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";

const USAGE = {
  usage: "send --to NAME --subject TEXT [--body TEXT]",
  about:
    "Sends a message, or with --to queue:NAME a task. With no other content, a pipe is the body.",
  flags: {
    subject: { type: "string", short: "s", value: "TEXT", help: "Optional with a payload" },
    ...COMPOSE_FLAGS,
    broadcast: { type: "boolean", help: "Sends to every active agent, in place of --to" },
    thread: { type: "string", value: "ID", help: "The thread, such as a ticket's id" },
    topic: { type: "string", value: "NAME", help: "A tag to filter by" },
    hold: {
      type: "string",
      value: "TIME",
      help: "Keeps it this long for an agent yet to register",
    },
    attempts: { type: "string", value: "N", help: "How often a task is tried" },
    delay: { type: "string", value: "TIME", help: "Delivers it this much later" },
    "depends-on": {
      type: "string",
      multiple: true,
      value: "ID",
      help: "Holds a task until that one is done; repeat it, or use commas",
    },
    ...AGENT_FLAGS,
  },
} as const;

export async function run(args: string[]): Promise<undefined> {
  const { values } = parseFlags(args, USAGE);
  if (!(values.to ?? values.cc ?? values.bcc ?? values.broadcast)) {
    throw misuse(USAGE, "Say who it is for, with --to NAME or --broadcast.");
  }
  const draft = {
    subject: values.subject,
    broadcast: values.broadcast,
    thread_id: values.thread,
    topic: values.topic,
    hold_seconds: values.hold ? seconds("--hold", values.hold) : undefined,
    max_attempts: values.attempts ? wholeNumber("--attempts", values.attempts) : undefined,
    delay_seconds: values.delay ? seconds("--delay", values.delay) : undefined,
    depends_on: values["depends-on"]
      ?.flatMap((list) => list.split(","))
      .map((id) => wholeNumber("--depends-on", id.trim().replace(/^#/, ""))),
    ...(await readDraft(values)),
  };
  const connection = await connectAsAgent(values);
  const { mail, agent: sender_name } = connection;
  const sent = await registering(connection, async () =>
    mail.call("send_message", { ...draft, sender_name, attachments: await attach(mail, values) }),
  );
  show(values.json, sent, () => describeSent(sent));
}
