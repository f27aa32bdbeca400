import { AgentMailError } from "../../client/error.ts";
import { didYouMean, nearNames } from "../../common/suggest.ts";
import { type Checkout, findCheckout } from "../checkout/checkout.ts";
import { CLIENT_NAMES, type ClientName, DIALECTS } from "../clients/index.ts";
import { connect } from "../connection/connect.ts";
import { LAYOUTS } from "../setup/clients.ts";
import { type Command, isOnPath, ownCommand } from "../setup/command.ts";
import { ProjectFile } from "../setup/project-file.ts";
import { type Step, stepsFor } from "../setup/steps.ts";
import { listsAllTools, TOOLS_FLAG } from "../setup/tool-list.ts";
import { CliError, EXIT, isActionable } from "../system/exit.ts";
import { columns, misuse, parseFlags } from "../terminal/flags.ts";
import { print, warn } from "../terminal/print.ts";

const TIMEOUT_MS = 5000;

const USAGE = {
  usage: "init [CLIENT...] [--tools all] [--dry-run]",
  about: `Sets this repository up for coding agents: the MCP server, hooks, and a section in AGENTS.md.
It adds to the files that are there, is safe to repeat, and writes no key.
It lets the everyday tools run without asking. Without --tools, it keeps the list chosen before.

CLIENT is any of ${CLIENT_NAMES.join(", ")}. The default is all of them.`,
  flags: {
    ...TOOLS_FLAG,
    "dry-run": { type: "boolean", help: "Show what would change, and change nothing" },
  },
  positionals: [0, Infinity],
} as const;

function clientNamed(given: string): ClientName {
  const client = CLIENT_NAMES.find((name) => name === given.toLowerCase());
  if (client) return client;
  throw misuse(
    USAGE,
    `There is no client '${given}'.${didYouMean(nearNames(given, CLIENT_NAMES))}`,
  );
}

function commandToWrite(): Command {
  if (isOnPath()) return ["agent-mail"];
  const command = ownCommand();
  // Clients put variables into their settings before any shell sees the quotes.
  if (command.some((word) => word.includes("$"))) {
    throw new CliError(
      `Put agent-mail on the PATH. Clients would misread the $ in ${command.join(" ")}.`,
    );
  }
  warn("agent-mail is not on the PATH, so the files name this copy and suit only this machine.");
  return command;
}

/** Gives false if the file had to be left as it was. */
async function take(top: string, { name, revise }: Step, dryRun: boolean): Promise<boolean> {
  try {
    const file = new ProjectFile(top, name);
    const { text, changes, remark } = revise(file.text);
    const verb = file.text === undefined ? "create" : "update";
    if (text === (file.text ?? "")) print(`Unchanged ${name}`);
    else if (dryRun) print([`Would ${verb} ${name}`, ...changes].join("\n  "));
    else {
      await file.save(text);
      print(`${verb === "create" ? "Created" : "Updated"} ${name}`);
    }
    if (remark) print(`  ${remark}`);
    return true;
  } catch (error) {
    if (!isActionable(error)) throw error;
    warn(`Left ${name} as it was: ${error.message.replace(/\.$/, "")}.`);
    return false;
  }
}

/** The files work with any server, so the lack of one is only worth a remark. */
async function describeServer(checkout: Checkout): Promise<string> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const { project, settings } = await connect({ checkout, retries: 0, signal });
    return `Agents here will join the project ${project} at ${settings.url}.`;
  } catch (error) {
    if (signal.aborted) return "The server gave no answer. See agent-mail doctor.";
    if (!(error instanceof CliError || error instanceof AgentMailError)) throw error;
    return `Agents can't connect yet. ${error.message}`;
  }
}

export async function run(args: string[]): Promise<number | undefined> {
  const { values, positionals } = parseFlags(args, USAGE);
  const clients =
    positionals.length > 0 ? [...new Set(positionals.map(clientNamed))] : CLIENT_NAMES;
  const dryRun = values["dry-run"] ?? false;
  const allTools = listsAllTools(USAGE, values.tools);
  const checkout = await findCheckout();
  // In the home folder, these same files would set up every project that the person opens.
  if (checkout.remote === undefined) {
    throw new CliError("Run init in a git checkout. git init makes one.", EXIT.usage);
  }
  let whole = true;
  for (const step of stepsFor(checkout.path, clients, commandToWrite(), allTools)) {
    whole = (await take(checkout.path, step, dryRun)) && whole;
  }
  if (!whole) throw new CliError("Mend what was left, and run init again.");
  if (dryRun) return undefined;
  print(`
${await describeServer(checkout)}

Each client asks once:
${columns(clients.map((client) => [DIALECTS[client].title, LAYOUTS[client].approval]))}

To refuse commits to files that another agent holds, run agent-mail guard install.`);
  return undefined;
}
