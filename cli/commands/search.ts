import type { Row } from "../../client/index.ts";
import { clientFor } from "../connection/client.ts";
import { connect } from "../connection/connect.ts";
import { PROJECT_FLAGS } from "../connection/identity.ts";
import { LIMIT_FLAGS, limitOf, showList, take } from "../connection/lists.ts";
import { loadSettings } from "../connection/settings.ts";
import { parseFlags } from "../terminal/flags.ts";
import { when } from "../terminal/output.ts";
import { type Columns, table } from "../terminal/table.ts";

const COLUMNS: Columns<Row<"search_messages">> = {
  ID: ({ id }) => id,
  FROM: ({ from }) => from,
  SENT: ({ created_ts }) => when(created_ts),
  MATCH: ({ subject, snippet }) =>
    snippet && snippet !== subject ? `${subject}: ${snippet}` : subject,
};

export async function run(args: string[]): Promise<undefined> {
  const { values, positionals } = parseFlags(args, {
    usage: "search QUERY...",
    about:
      'Searches mail, best match first. It takes words, "phrases", prefix*, AND, OR, NOT, subject: and body:, and the filters from:NAME, to:NAME, thread:ID, topic:NAME, type:NAME, after:TIME and before:TIME. A time is a date, or an age such as 7d.',
    positionals: [1, Infinity],
    flags: {
      everywhere: { type: "boolean", help: "Searches every project that the key reaches" },
      ...LIMIT_FLAGS,
      ...PROJECT_FLAGS,
    },
  });
  const query = positionals.join(" ");
  const most = limitOf(values);
  if (values.everywhere) {
    const list = await take(clientFor(loadSettings()), "search_workspace", { query }, most);
    showList(values.json, list, "No match.", (rows) =>
      table(rows, { PROJECT: ({ project }) => project, ...COLUMNS }),
    );
    return;
  }
  const { mail } = await connect({ project: values.project });
  const list = await take(mail, "search_messages", { query }, most);
  showList(values.json, list, "No match.", (rows) => table(rows, COLUMNS));
}
