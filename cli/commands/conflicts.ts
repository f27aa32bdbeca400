import { isRefusal } from "../../client/error.ts";
import { authorOf, extentOf } from "../../contract/changes-brief.ts";
import { ChangeTracker } from "../changes/tracker.ts";
import { distinct } from "../changes/warning.ts";
import { type Connection, connect } from "../connection/connect.ts";
import { AGENT_FLAGS, registering } from "../connection/identity.ts";
import { showList, take } from "../connection/lists.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { parseFlags } from "../terminal/flags.ts";
import { show, when } from "../terminal/output.ts";
import { safeLine } from "../terminal/print.ts";
import { table } from "../terminal/table.ts";

const USAGE = {
  usage: "conflicts [--all]",
  about:
    "Tells the server which lines this checkout has changed, and lists the changes in other checkouts that would conflict with them. It exits with 3 if there are any.",
  positionals: [0, 0],
  flags: {
    all: { type: "boolean", help: "Lists the conflicts between all of the project's checkouts" },
    ...AGENT_FLAGS,
  },
} as const;

const UNCERTAIN = "unknown: pull to compare";

export async function run(args: string[]): Promise<number> {
  const { values } = parseFlags(args, USAGE);
  const connection = await connect({ project: values.project });
  const found = values.all
    ? await showAll(connection, values.json)
    : await showOwn(connection, values.as ?? connection.settings.agent, values.json);
  return found > 0 ? EXIT.conflict : EXIT.ok;
}

async function showAll({ mail }: Connection, asJson: boolean | undefined): Promise<number> {
  const list = await take(mail, "list_conflicts", {});
  showList(asJson, list, "No checkouts are heading for a conflict.", (files) =>
    table(
      files.flatMap(({ path, conflicts }) => conflicts.map((each) => ({ path, ...each }))),
      {
        FILE: ({ path }) => path,
        WHERE: ({ lines, certain }) => (certain ? extentOf(lines) : UNCERTAIN),
        BETWEEN: ({ between }) => between.map(authorOf).join(" and "),
      },
    ),
  );
  return list.result.length;
}

async function showOwn(
  connection: Connection,
  agent: string | undefined,
  asJson: boolean | undefined,
) {
  const { mail, checkout } = connection;
  if (!checkout.gitDir) {
    throw new CliError("Run this in a git checkout, or pass --all and --project.", EXIT.usage);
  }
  const tracker = new ChangeTracker(mail, checkout.path);
  const compare = () => tracker.conflicts({ agent_name: agent });
  const { position, found } = await (agent
    ? registering({ ...connection, agent }, compare)
    : compare()
  ).catch(async (error: unknown) => {
    // A key that only reads can compare, although it can't report.
    if (!isRefusal(error, "FORBIDDEN")) throw error;
    if ((await mail.call("health_check", {})).role !== "read") throw error;
    return tracker.conflicts(undefined);
  });
  const conflicts = [...found].flatMap(([{ source }, findings]) =>
    distinct(findings).map(({ other, lines, certain }) => {
      const { path, checkout, agent, branch, state, changed_ts } = other;
      return { path, source, lines, certain, with: { checkout, agent, branch, state, changed_ts } };
    }),
  );
  conflicts.sort((a, b) => a.path.localeCompare(b.path));
  show(asJson, { target: position.target ?? null, conflicts }, () => {
    if (conflicts.length === 0) {
      return safeLine(
        `No conflicts with other checkouts${position.target ? ` of ${position.target}` : ""}.`,
      );
    }
    return table(conflicts, {
      FILE: ({ path, source }) => (source ? `${path} (${source.replace(/^:/, "")})` : path),
      WHERE: ({ lines, certain }) => (certain ? extentOf(lines) : UNCERTAIN),
      CHANGED: (conflict) => when(conflict.with.changed_ts),
      BY: (conflict) => authorOf(conflict.with),
    });
  });
  return conflicts.length;
}
