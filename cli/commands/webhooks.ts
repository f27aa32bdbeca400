import type { Arguments, Row } from "../../client/index.ts";
import { count } from "../../contract/brief.ts";
import type { Client } from "../connection/client.ts";
import { connect } from "../connection/connect.ts";
import { adminClient, PROJECT_FLAGS } from "../connection/identity.ts";
import { showList, take } from "../connection/lists.ts";
import { EXIT } from "../system/exit.ts";
import { misuse, parseFlags, type ValuesOf, wholeNumber } from "../terminal/flags.ts";
import { readText } from "../terminal/input.ts";
import { show, when } from "../terminal/output.ts";
import { warn } from "../terminal/print.ts";
import { table } from "../terminal/table.ts";

const USAGE = {
  usage: "webhooks [add URL | test ID | skipped ID | resend ID | remove ID]",
  about:
    "Lists, adds, tests or removes the project's webhooks. skipped lists the events that one gave up, and resend sends them again. It needs an admin key. With - as the URL, add reads it from standard input, which keeps it out of your shell's history.",
  positionals: [0, 2],
  flags: {
    agent: {
      type: "string",
      value: "NAME",
      help: "For add: only the mail to this agent, such as overseer",
    },
    events: {
      type: "string",
      multiple: true,
      value: "TYPES",
      help: "For add: event types, such as task.died,reservation.*",
    },
    format: { type: "string", value: "FORMAT", help: "For add: standard, slack, discord or ntfy" },
    "include-bodies": { type: "boolean", help: "For add: send the bodies of messages too" },
    "page-url": { type: "string", value: "URL", help: "For add: the server's address in links" },
    seq: { type: "string", value: "N", help: "For resend: only this event" },
    ...PROJECT_FLAGS,
  },
} as const;

type Webhook = Row<"list_webhooks">;
type Flags = ValuesOf<typeof USAGE.flags>;

function stateOf({ failing, waiting_since_ts, delivered_ts, skipped }: Webhook): string {
  return [
    failing && "failing",
    waiting_since_ts && `waiting since ${when(waiting_since_ts)}`,
    delivered_ts ? `delivered ${when(delivered_ts)}` : "nothing delivered",
    skipped > 0 && `${skipped} skipped`,
  ]
    .filter(Boolean)
    .join(", ");
}

async function list(mail: Client, { json }: Flags): Promise<undefined> {
  showList(json, await mail.call("list_webhooks", {}), "No webhooks.", (rows) =>
    table(rows, {
      ID: ({ id }) => id,
      FORMAT: ({ format }) => format,
      HOST: ({ host }) => host,
      AGENT: ({ agent }) => agent ?? "any",
      EVENTS: ({ events }) => events.join(","),
      STATE: stateOf,
      "LAST FAILURE": ({ last_failure: last }) => (last ? `${when(last.ts)}: ${last.error}` : "-"),
    }),
  );
}

async function add(mail: Client, flags: Flags, url: string): Promise<undefined> {
  const hook = await mail.call("create_webhook", {
    url: url === "-" ? await readText(url) : url,
    agent: flags.agent,
    events: flags.events?.flatMap((types) => types.split(",")),
    // The server checks it, and names the formats.
    format: flags.format as Arguments<"create_webhook">["format"],
    include_bodies: flags["include-bodies"],
    page_url: flags["page-url"],
  });
  const added = `Added the ${hook.format} webhook ${hook.id}. Try it: agent-mail webhooks test ${hook.id}`;
  // A chat service checks no signature.
  const showsSecret = hook.format === "standard";
  if (showsSecret && !flags.json) warn(`${added}\nIts signing secret is shown only this once:`);
  show(flags.json, hook, () => (showsSecret ? hook.secret : added));
}

async function test(mail: Client, { json }: Flags, id: string): Promise<number> {
  const result = await mail.call("test_webhook", { id });
  show(json, result, () => (result.delivered ? "Delivered." : `Not delivered. ${result.error}`));
  return result.delivered ? EXIT.ok : EXIT.failed;
}

async function skipped(mail: Client, { json }: Flags, id: string): Promise<undefined> {
  const page = await take(mail, "list_skipped_events", { id });
  showList(json, page, "No skipped events.", (rows) =>
    table(rows, {
      SEQ: ({ seq }) => String(seq),
      WHEN: ({ ts }) => when(ts),
      EVENT: ({ type }) => type,
      SUBJECT: ({ subject }) => subject ?? "-",
      FAILURE: ({ error }) => error,
    }),
  );
}

async function resend(mail: Client, flags: Flags, id: string): Promise<undefined> {
  const seq = flags.seq === undefined ? undefined : wholeNumber("--seq", flags.seq);
  const result = await mail.call("resend_skipped_events", { id, seq });
  show(flags.json, result, () => `Sending ${count(result.queued, "skipped event")} again.`);
}

async function remove(mail: Client, { json }: Flags, id: string): Promise<undefined> {
  show(json, await mail.call("delete_webhook", { id }), () => `Removed ${id}.`);
}

const ACTIONS = new Map(Object.entries({ list, add, test, skipped, resend, remove }));

export async function run(args: string[]): Promise<number | undefined> {
  const { values, positionals } = parseFlags(args, USAGE);
  const [name = "list", subject = ""] = positionals;
  const action = ACTIONS.get(name);
  if (!action || (name === "list") !== (subject === "")) {
    throw misuse(USAGE, "Give nothing, or add and an address, or another action and an id.");
  }
  // The id goes in an address, which proxies log.
  if (subject && name !== "add" && !subject.startsWith("wh_")) {
    throw misuse(USAGE, "That is not a webhook's id. agent-mail webhooks lists them.");
  }
  await adminClient();
  const { mail } = await connect({ project: values.project, create: name === "add" });
  return action(mail, values, subject);
}
