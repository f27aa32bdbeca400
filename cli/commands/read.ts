import { expecting } from "../connection/client.ts";
import { AGENT_FLAGS, connectAsAgent } from "../connection/identity.ts";
import { letter } from "../mail/letter.ts";
import { parseFlags, wholeNumber } from "../terminal/flags.ts";
import { show } from "../terminal/output.ts";
import { safeLine, warn } from "../terminal/print.ts";

export async function run(args: string[]): Promise<undefined> {
  const { values, positionals } = parseFlags(args, {
    usage: "read ID... [--save DIR]",
    about: "Shows messages, and marks those that are to you as read.",
    positionals: [1, Infinity],
    flags: {
      save: { type: "string", value: "DIR", help: "Saves the attachments here, replacing nothing" },
      "keep-unread": { type: "boolean", help: "Marks nothing read" },
      ...AGENT_FLAGS,
    },
  });
  const ids = positionals.map((id) => wholeNumber("A message's id", id));
  const { mail, agent: agent_name } = await connectAsAgent(values);
  for (const [index, message_id] of ids.entries()) {
    const message = await mail.call("get_message", { agent_name, message_id });
    show(values.json, message, () => (index > 0 ? "\n" : "") + letter(message));
    if (values.save) {
      const { saveAttachment } = await import("../mail/attachments.ts");
      for (const file of message.attachments) {
        warn(`Saved ${safeLine(await saveAttachment(mail, file, values.save))}`);
      }
    }
    const own = message.recipients.find(
      ({ name }) => name.toLowerCase() === agent_name.toLowerCase(),
    );
    if (values["keep-unread"] || own?.state !== "delivered") continue;
    // A key that only reads may look on.
    await mail.call("mark_message_read", { agent_name, message_id }).catch(expecting("FORBIDDEN"));
  }
}
