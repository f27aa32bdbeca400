import { AGENT_FLAGS, connectAsAgent } from "../connection/identity.ts";
import { attach, COMPOSE_FLAGS, describeSent, readDraft } from "../mail/compose.ts";
import { parseFlags, wholeNumber } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";

export async function run(args: string[]): Promise<undefined> {
  const {
    values,
    positionals: [id = ""],
  } = parseFlags(args, {
    usage: "reply ID [--body TEXT]",
    about:
      "Replies in a message's thread, to its sender unless you give --to. With no other content, a pipe is the body.",
    positionals: [1, 1],
    flags: {
      ...COMPOSE_FLAGS,
      error: { type: "string", value: "TEXT", help: "Reports that what was asked for failed" },
      interim: { type: "boolean", help: "Says that your answer is still to come" },
      ...AGENT_FLAGS,
    },
  });
  const message_id = wholeNumber("The message's id", id);
  const draft = await readDraft(values, values.error !== undefined);
  const { mail, agent } = await connectAsAgent(values);
  const sent = await mail.call("reply_message", {
    ...draft,
    message_id,
    sender_name: agent,
    error: values.error,
    final: values.interim ? false : undefined,
    attachments: await attach(mail, values),
  });
  show(values.json, sent, () => describeSent(sent));
}
