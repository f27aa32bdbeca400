import { some } from "../../contract/brief.ts";
import { connect } from "../connect.ts";
import { parseFlags } from "../flags.ts";
import { PROJECT_FLAGS } from "../identity.ts";
import { LIMIT_FLAGS, limitOf, showList, take } from "../lists.ts";
import { when } from "../output.ts";
import { table } from "../table.ts";

export async function run(args: string[]): Promise<undefined> {
  const { values } = parseFlags(args, {
    usage: "threads",
    about: "Lists the project's threads, the one with the latest mail first.",
    flags: { ...LIMIT_FLAGS, ...PROJECT_FLAGS },
  });
  const most = limitOf(values);
  const { mail } = await connect({ project: values.project });
  showList(values.json, await take(mail, "list_threads", {}, most), "No mail yet.", (rows) =>
    table(rows, {
      THREAD: ({ thread_id }) => thread_id,
      MESSAGES: ({ message_count }) => message_count,
      LAST: ({ last_ts }) => when(last_ts),
      WITH: ({ participants }) => some(participants, 4),
      SUBJECT: ({ subject }) => subject,
    }),
  );
}
