import { some } from "../../contract/brief.ts";
import { connect } from "../connection/connect.ts";
import { PROJECT_FLAGS } from "../connection/identity.ts";
import { LIMIT_FLAGS, limitOf, showList, take } from "../connection/lists.ts";
import { parseFlags } from "../terminal/flags.ts";
import { when } from "../terminal/output.ts";
import { table } from "../terminal/table.ts";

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
