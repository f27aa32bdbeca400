import { connect } from "../connection/connect.ts";
import { AGENT_FLAGS, connectAsAgent } from "../connection/identity.ts";
import { showList, take } from "../connection/lists.ts";
import { misuse, parseFlags, wholeNumber } from "../terminal/flags.ts";
import { show, when } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";

const USAGE = {
  usage: "pin [ID...] [--remove]",
  about:
    "Pins messages as standing decisions, which every session's briefing lists. With no ID, lists them.",
  positionals: [0, Infinity],
  flags: { remove: { type: "boolean", help: "Unpins them" }, ...AGENT_FLAGS },
} as const;

export async function run(args: string[]): Promise<undefined> {
  const { values, positionals } = parseFlags(args, USAGE);
  const ids = positionals.map((id) => wholeNumber("A message's id", id));
  if (ids.length === 0) {
    if (values.remove) throw misuse(USAGE, "Say which message to unpin.");
    const { mail } = await connect({ project: values.project });
    showList(values.json, await take(mail, "list_pins", {}), "Nothing is pinned.", (rows) =>
      table(rows, {
        ID: ({ id }) => id,
        FROM: ({ from }) => from,
        PINNED: ({ pinned_ts, pinned_by }) => `${when(pinned_ts)} by ${pinned_by}`,
        SUBJECT: ({ subject }) => subject,
      }),
    );
    return;
  }
  const { mail, agent: agent_name } = await connectAsAgent(values);
  for (const message_id of ids) {
    const result = await mail.call("pin_message", {
      agent_name,
      message_id,
      pinned: !values.remove,
    });
    show(
      values.json,
      result,
      () => `${result.pinned ? "Pinned" : "Unpinned"} message ${message_id}.`,
    );
  }
}
