import type { OperationName } from "../../client/index.ts";
import { routes } from "../../client/routes.ts";
import { didYouMean, nearNames } from "../../common/suggest.ts";
import { resolveArguments } from "../checkout/arguments.ts";
import { clientFor } from "../connection/client.ts";
import { connect } from "../connection/connect.ts";
import { AGENT_FLAGS, agentOf } from "../connection/identity.ts";
import { loadSettings } from "../connection/settings.ts";
import { EXIT } from "../system/exit.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { nameOf, parseToSend, readText } from "../terminal/input.ts";
import { print } from "../terminal/print.ts";

const TOOLS = Object.entries(routes).flatMap(([name, { bytes }]) => (bytes ? [] : [name]));

const USAGE = {
  usage: "call TOOL [JSON | @FILE | -]",
  about:
    "Calls a tool, filling in the project and your agent's name. The server's /docs page describes each tool.",
  positionals: [0, 2],
  flags: {
    list: { type: "boolean", short: "l", help: "Lists the tools' names" },
    ...AGENT_FLAGS,
    json: { type: "boolean", help: "Prints the result on one line" },
  },
} as const;

function isTool(name: string): name is OperationName {
  return TOOLS.includes(name);
}

async function readArguments(given: string): Promise<Record<string, unknown>> {
  const path = given === "-" ? given : /^@(.+)/s.exec(given)?.[1];
  return path
    ? parseToSend(await readText(path), nameOf(path))
    : parseToSend(given, "The argument");
}

export async function run(args: string[]): Promise<number | undefined> {
  const {
    values,
    positionals: [tool, given = "{}"],
  } = parseFlags(args, USAGE);
  if (values.list) {
    print(TOOLS.toSorted().join("\n"));
    return;
  }
  if (tool === undefined) throw misuse(USAGE, "Name a tool, or pass --list.");
  if (!isTool(tool)) {
    throw misuse(USAGE, `There is no tool '${tool}'.${didYouMean(nearNames(tool, TOOLS))}`);
  }
  let input = await readArguments(given);
  const route = routes[tool];
  const { project, actor } = route;
  // The checkout that one happens to be in is no way to choose what to delete.
  if (tool === "delete_project" && !(input.project_key ?? values.project)) {
    throw misuse(USAGE, "Name the project to delete, with --project SLUG.");
  }
  const settings = loadSettings();
  const named = project === null || input.project_key || input.human_key || input.git_remote;
  const here = named ? undefined : await connect({ project: values.project });
  const mail = here?.mail ?? clientFor(settings);
  if (here) input = await resolveArguments(here.files, tool, input, process.cwd());
  if (named && project) input[project] ??= input.project_key ?? input.human_key;
  if (actor) input[actor] ??= await agentOf({ mail, settings }, values.as);
  // Such a name may narrow the call, as it does a list of events, so only the flag fills it in.
  if ("optionalActor" in route && values.as) input[route.optionalActor] ??= values.as;

  const result = await mail.call(tool, input);
  print(JSON.stringify(result, null, values.json ? 0 : 2));
  return "code" in result && result.code ? EXIT.conflict : EXIT.ok;
}
