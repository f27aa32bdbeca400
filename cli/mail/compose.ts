import type { Arguments, Result } from "../../client/index.ts";
import type { Client } from "../connection/client.ts";
import { CliError, EXIT } from "../system/exit.ts";
import type { ValuesOf } from "../terminal/flags.ts";
import { nameOf, parseToSend, readText } from "../terminal/input.ts";
import { when } from "../terminal/output.ts";

/** What `send` and `reply` share. */
export const COMPOSE_FLAGS = {
  to: {
    type: "string",
    short: "t",
    multiple: true,
    value: "NAME",
    help: "An agent, Name@project, overseer or queue:NAME; repeat it, or use commas",
  },
  cc: { type: "string", multiple: true, value: "NAME", help: "Sends a copy" },
  bcc: { type: "string", multiple: true, value: "NAME", help: "Sends a hidden copy" },
  body: { type: "string", short: "m", value: "TEXT", help: "The body, in Markdown" },
  "body-file": { type: "string", value: "FILE", help: "The body from a file; - is standard input" },
  payload: { type: "string", value: "JSON", help: "A JSON object" },
  "payload-file": {
    type: "string",
    value: "FILE",
    help: "The payload from a file; - is standard input",
  },
  type: { type: "string", value: "NAME", help: "The payload's message type" },
  attach: {
    type: "string",
    short: "a",
    multiple: true,
    value: "FILE",
    help: "Attaches a file; repeat it for more",
  },
  importance: { type: "string", value: "LEVEL", help: "low, normal, high or urgent" },
  ack: { type: "boolean", help: "Asks for an acknowledgement" },
  pin: { type: "boolean", help: "Makes it a standing decision, which every briefing lists" },
  "idempotency-key": {
    type: "string",
    value: "KEY",
    help: "Makes it safe to run the command again for a day",
  },
} as const;

type Values = ValuesOf<typeof COMPOSE_FLAGS>;
type Draft = Omit<
  Arguments<"reply_message">,
  "message_id" | "sender_name" | "error" | "subject_prefix"
>;

function names(given: string[] | undefined): string[] | undefined {
  return given
    ?.flatMap((list) => list.split(","))
    .map((name) => name.trim())
    .filter(Boolean);
}

function refuseBoth(first: string, second: string): never {
  throw new CliError(`Give ${first} or ${second}, not both.`, EXIT.usage);
}

/** Reads the message that the flags describe. With no content in them, a pipe is the body. */
export async function readDraft(values: Values, hasOtherContent = false): Promise<Draft> {
  const { body, payload, "payload-file": payloadFile } = values;
  const isEmpty = !(body ?? payload ?? payloadFile ?? values.attach ?? hasOtherContent);
  const bodyFile = values["body-file"] ?? (isEmpty && !process.stdin.isTTY ? "-" : undefined);
  if (body && bodyFile) refuseBoth("--body", "--body-file");
  if (payload && payloadFile) refuseBoth("--payload", "--payload-file");
  if (bodyFile === "-" && payloadFile === "-")
    refuseBoth("the body", "the payload on standard input");

  const text = bodyFile ? (await readText(bodyFile)).replace(/\r\n?/g, "\n") : body;
  // A command that failed earlier in a pipe gives nothing, and that must not be mailed.
  if (isEmpty && !text?.trim()) {
    throw new CliError(
      "The message is empty. Give it a body (--body, --body-file or a pipe), a --payload or a file to --attach.",
      EXIT.usage,
    );
  }
  const json = payloadFile ? await readText(payloadFile) : payload;
  return {
    to: names(values.to),
    cc: names(values.cc),
    bcc: names(values.bcc),
    body_md: text ?? (values.attach && json === undefined ? "" : undefined),
    payload: json === undefined ? undefined : parseToSend(json, nameOf(payloadFile ?? "--payload")),
    message_type: values.type,
    // The server checks it, and names the levels.
    importance: values.importance as Draft["importance"],
    ack_required: values.ack,
    pinned: values.pin,
    idempotency_key: values["idempotency-key"],
  };
}

/** Uploads the files that --attach names. */
export async function attach(
  mail: Client,
  { attach: paths }: Values,
): Promise<Draft["attachments"]> {
  // Loaded late, since most messages have none and the table of media types is large.
  return paths && (await import("./attachments.ts")).uploadAll(mail, paths);
}

export function describeSent({
  id,
  deliveries,
  held,
  skipped,
  due_ts,
}: Pick<Result<"send_message">, "id" | "due_ts" | "deliveries" | "held" | "skipped">): string {
  const to = new Set(
    deliveries.flatMap(({ payload }) => [...payload.to, ...payload.cc, ...payload.bcc]),
  );
  return [
    `${due_ts ? "Scheduled" : "Sent"} message ${id} to ${[...to].join(", ")}.`,
    due_ts && `It is due ${when(due_ts)}, and agent-mail tasks cancel ${id} stops it.`,
    held?.length && `It is held for ${held.join(", ")}, who have yet to register.`,
    skipped?.length && `It skipped ${skipped.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
