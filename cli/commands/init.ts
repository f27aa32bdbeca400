import { AgentMailError } from "../../client/error.ts";
import { didYouMean, nearNames } from "../../common/suggest.ts";
import { type Checkout, findCheckout } from "../checkout/checkout.ts";
import { CLIENT_NAMES, type ClientName, DIALECTS } from "../clients/index.ts";
import { connect } from "../connection/connect.ts";
import { takeSteps } from "../setup/apply.ts";
import { type Command, isOnPath, ownCommand } from "../setup/command.ts";
import { committedNote } from "../setup/committed.ts";
import { valuesIn } from "../setup/document.ts";
import { gatePath, gateText, isOn, listPath, listWith } from "../setup/gate.ts";
import { installationOf, installedClients } from "../setup/installed.ts";
import { readRecord, saveRecord } from "../setup/record.ts";
import { isTheirs } from "../setup/server.ts";
import { addingSteps, ownFile, type Site, type Step, siteOf } from "../setup/steps.ts";
import { listsAllTools, TOOLS_FLAG } from "../setup/tool-list.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { columns, misuse, parseFlags } from "../terminal/flags.ts";
import { print, warn } from "../terminal/print.ts";

const TIMEOUT_MS = 5000;

const USAGE = {
  usage: "init [CLIENT...] [--tools all] [--dry-run]",
  about: `Sets up your coding agents' clients, and turns Agent Mail on for this repository: every clone,
worktree and sub-folder of it on this machine. It changes no file of the repository, and writes no key.
It lets the everyday tools run without asking. Without --tools, it keeps the list chosen before.
It is safe to repeat, and agent-mail uninstall undoes it.

CLIENT is any of ${CLIENT_NAMES.join(", ")}. The default is those that you have installed.`,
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
  warn(
    "agent-mail is not on the PATH, so hooks will run this copy. If you move it, run init again.",
  );
  return ownCommand();
}

/** The steps for our own files: the gate, and the list of repositories that it lets through. */
function gateSteps(top: string, command: Command, dryRun: boolean): Step[] {
  // Clients put variables into their settings before any shell sees the quotes.
  if (gatePath().includes("$")) {
    throw new CliError(
      `Clients would misread the $ in ${gatePath()}. Set XDG_CONFIG_HOME to another folder.`,
    );
  }
  const list: Step = {
    path: listPath(),
    what: "this repository",
    revise(text = "") {
      // A dry run has not written the gate, which is what finds a repository's names.
      if (dryRun) return { text: isOn(top) ? text : text + top };
      return { text: listWith(top, text) };
    },
  };
  return [ownFile(gatePath(), gateText(command)), list];
}

/** What the person must still do in each client. */
function describeClients(sites: Site[]): string {
  if (sites.length === 0)
    return "No client is installed. Run init again once one is, or name one now.";
  const rows = sites.map(({ client, folder, layout: { server } }): [string, string] => {
    const { title, settings } = DIALECTS[client];
    const own =
      server &&
      isTheirs(valuesIn(folder)(server.file, server.key)) &&
      "Your own agent-mail server stays. Delete its entry to use ours.";
    return [title, [settings.approval ?? "Ready.", own].filter(Boolean).join(" ")];
  });
  return `Restart any client that is running.\n${columns(rows)}`;
}

/** The set-up works with any server, so the lack of one is only worth a remark. */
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
    positionals.length > 0 ? [...new Set(positionals.map(clientNamed))] : installedClients();
  const dryRun = values["dry-run"] ?? false;
  const allTools = listsAllTools(USAGE, values.tools);
  const checkout = await findCheckout();
  if (checkout.remote === undefined) {
    throw new CliError(`${checkout.path} is not a git checkout. Run init in one.`, EXIT.usage);
  }
  const record = readRecord();
  const installations = clients.map((client) => installationOf(client, record));
  for (const each of installations) each.allTools = allTools ?? each.allTools;
  record.installations = [...new Set([...record.installations, ...installations])];
  record.command = commandToWrite();
  const sites = installations.map((each) => siteOf(each));

  const run = { dryRun, record };
  const own = await takeSteps(gateSteps(checkout.path, record.command, dryRun), run);
  // Without the gate, the clients' new entries would only fail.
  const { changed, left } = own.left > 0 ? own : await takeSteps(sites.flatMap(addingSteps), run);
  if (!dryRun && own.left === 0) await saveRecord(record);
  if (left > 0) throw new CliError("Mend what was left, and run init again.");
  if (own.changed + changed === 0) print("Everything is up to date.");
  if (dryRun) return undefined;
  const committed = committedNote(checkout.path);
  const paragraphs = [
    `Agent Mail is on for this repository. ${await describeServer(checkout)}`,
    describeClients(sites),
    committed && `${committed.found}\n${committed.mend}`,
    "To refuse commits to files that another agent holds, run agent-mail guard install.",
  ];
  print(`\n${paragraphs.filter(Boolean).join("\n\n")}`);
  return undefined;
}
