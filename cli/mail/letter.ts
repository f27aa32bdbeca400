import { describeBytes } from "../../common/bytes.ts";
import type { Message } from "../../contract/mail.ts";
import { when } from "../terminal/output.ts";
import { safeLine } from "../terminal/print.ts";

type Shown = Message & { to?: string[]; cc?: string[]; bcc?: string[] };

/** A whole message, for a person. Its content is indented, so that it can't pass for a heading. */
export function letter(message: Shown): string {
  const { id, from, subject, importance, attachments, body_md, payload } = message;
  const headings = {
    Message: id,
    From: message.verified_sender ? `${from} (verified)` : from,
    To: message.to?.join(", "),
    Cc: message.cc?.join(", "),
    Bcc: message.bcc?.join(", "),
    Date: `${message.created_ts.slice(0, 19).replace("T", " ")} UTC (${when(message.created_ts)})`,
    Subject: subject,
    Thread: message.thread_id,
    Importance: importance !== "normal" && importance,
    Asks: message.ack_required && `for an acknowledgement: agent-mail ack ${id}`,
    Type: message.message_type,
    Error: message.error,
    Attached: attachments.map(({ name, bytes }) => `${name} (${describeBytes(bytes)})`).join(", "),
  };
  const head = Object.entries(headings)
    .filter(([, value]) => value)
    .map(([name, value]) => `${`${name}:`.padEnd(12)}${safeLine(String(value))}`);
  const content = [body_md?.trimEnd(), payload && JSON.stringify(payload, null, 2)]
    .filter((text) => !!text)
    .map((text = "") => text.replace(/^(?=.)/gm, "  "));
  return [head.join("\n"), ...content].join("\n\n");
}
