#!/usr/bin/env node
import { didYouMean, nearNames } from "../common/suggest.ts";
import { OLDEST_NODE, VERSION } from "../contract/version.ts";
import { CliError, codeOf, EXIT } from "./system/exit.ts";

interface Command {
  run(args: string[]): Promise<number | undefined>;
}

/** Each is loaded only when it runs, so that none pays for another's code. */
const COMMANDS: Record<string, [summary: string, load: () => Promise<Command>]> = {
  serve: ["Run a server on this machine", () => import("./commands/serve.ts")],
  login: ["Save a server's address and key", () => import("./commands/login.ts")],
  doctor: ["Find what is wrong, and how to mend it", () => import("./commands/doctor.ts")],
  status: ["Show this checkout's project at a glance", () => import("./commands/status.ts")],
  join: ["Put this repository in a project", () => import("./commands/join.ts")],
  send: ["Send a message, or a task to a queue", () => import("./commands/send.ts")],
  reply: ["Reply to a message", () => import("./commands/reply.ts")],
  inbox: ["List your mail", () => import("./commands/inbox.ts")],
  read: ["Read messages, and save their attachments", () => import("./commands/read.ts")],
  ack: ["Acknowledge messages", () => import("./commands/ack.ts")],
  search: ["Search the project's mail", () => import("./commands/search.ts")],
  threads: ["List the project's threads", () => import("./commands/threads.ts")],
  pin: ["Pin a decision, or list those that are", () => import("./commands/pin.ts")],
  reserve: ["Reserve files, or see who holds them", () => import("./commands/reserve.ts")],
  release: ["Release your reservations", () => import("./commands/release.ts")],
  conflicts: ["See what would conflict at the merge", () => import("./commands/conflicts.ts")],
  recover: ["Bring back uncommitted work that was lost", () => import("./commands/recover.ts")],
  land: ["Merge your commit into main, if the check passes", () => import("./commands/land.ts")],
  agents: ["List the project's agents, or register one", () => import("./commands/agents.ts")],
  call: ["Call any tool with JSON", () => import("./commands/call.ts")],
  watch: ["Run a command for each message", () => import("./commands/watch.ts")],
  work: ["Run a command for each task in a queue", () => import("./commands/work.ts")],
  tasks: ["List, show, cancel and requeue tasks", () => import("./commands/tasks.ts")],
  keys: ["List, make and revoke keys", () => import("./commands/keys.ts")],
  webhooks: ["List, add, test and remove webhooks", () => import("./commands/webhooks.ts")],
  export: ["Back a project up to a folder", () => import("./commands/export.ts")],
  restore: ["Restore a project from such a folder", () => import("./commands/restore.ts")],
  import: ["Bring in an mcp_agent_mail database", () => import("./commands/import.ts")],
  init: ["Set up coding agents for this repository", () => import("./commands/init.ts")],
  uninstall: ["Undo init", () => import("./commands/uninstall.ts")],
  guard: ["Refuse commits to files that another agent holds", () => import("./commands/guard.ts")],
  hook: ["What init has a coding agent's client run", () => import("./commands/hook.ts")],
};

async function overview(): Promise<string> {
  const { columns } = await import("./terminal/flags.ts");
  return `Usage: agent-mail COMMAND [flags]

${columns(Object.entries(COMMANDS).map(([name, [summary]]) => [name, summary]))}

agent-mail COMMAND --help describes one, and agent-mail --version gives the version.`;
}

async function main([name, ...args]: string[]): Promise<number | undefined> {
  if (name === undefined) throw new CliError(await overview(), EXIT.usage);
  if (["--version", "-v", "version"].includes(name)) throw new CliError(VERSION, EXIT.ok);
  if (["--help", "-h", "help"].includes(name)) {
    if (args[0] === undefined) throw new CliError(await overview(), EXIT.ok);
    return main([args[0], "--help"]);
  }
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!command) {
    const near = didYouMean(nearNames(name, Object.keys(COMMANDS)));
    throw new CliError(`There is no command '${name}'.${near} See agent-mail --help.`, EXIT.usage);
  }
  const [, load] = command;
  return (await load()).run(args);
}

/** An older Node fails part-way through a command, so this file imports nothing that needs a new one. */
function refuseOldNode(): void {
  const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);
  const [oldestMajor = 0, oldestMinor = 0] = OLDEST_NODE.split(".").map(Number);
  if ((major - oldestMajor || minor - oldestMinor) >= 0) return;
  console.error(
    `agent-mail needs Node ${OLDEST_NODE} or newer, and this is ${process.versions.node}. Put a newer one first on the PATH: https://nodejs.org`,
  );
  process.exit(EXIT.failed);
}

refuseOldNode();

// A reader that has seen enough, such as `head`, closes the pipe.
process.on("uncaughtException", (error) => {
  if (codeOf(error) === "EPIPE") process.exit();
  console.error(error);
  process.exit(EXIT.failed);
});

const args = process.argv.slice(2);
main(args)
  .catch(async (error) =>
    (await import("./terminal/failure.ts")).reportFailure(error, args.includes("--json")),
  )
  .then((exitCode) => {
    process.exitCode = exitCode;
    // An open channel to the parent would keep this process alive.
    if (process.connected) process.disconnect();
  });
