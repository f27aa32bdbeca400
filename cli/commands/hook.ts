import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { HOOK_INPUT, type HookEvent, parseEvent } from "../clients/event.ts";
import { CLIENT_NAMES, DIALECTS } from "../clients/index.ts";
import { MOMENTS } from "../clients/moments.ts";
import { GATE_VARIABLE } from "../clients/settings.ts";
import { listsAllTools, TOOLS_FLAG } from "../setup/tool-list.ts";
import { REVIVE_MS, type Replies, SidecarLink } from "../sidecar/link.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { logFailure, reasonOf } from "../system/log.ts";
import { clientPid, isRunning } from "../system/processes.ts";
import { decodeText, parseObject } from "../system/text.ts";
import { misuse, parseFlags } from "../terminal/flags.ts";
import { print, warn } from "../terminal/print.ts";

const USAGE = {
  usage: "hook CLIENT MOMENT | hook mcp [DIR] [--tools all] | hook relay",
  about: `What agent-mail init has a coding agent's client run. A hook reads the client's JSON on standard input.

CLIENT is one of ${CLIENT_NAMES.join(", ")}.
MOMENT is one of ${MOMENTS.join(", ")}.
hook mcp serves MCP on standard input and output, for the project of DIR or the current folder.
hook relay takes hooks as MCP calls.`,
  flags: TOOLS_FLAG,
  positionals: [1, 2],
} as const;

/** The exit code with which a background hook has Claude Code pass its standard error on. */
const REWAKE = 2;

async function askSidecar(
  event: HookEvent,
  pid: number,
  isRepeat = false,
): Promise<Replies["hook"]> {
  const { moment, startDir } = event;
  const { meetsByFolder, alert } = DIALECTS[event.client];
  const owner = meetsByFolder ? startDir : pid;
  let link: SidecarLink | undefined;
  try {
    const isOver = moment === "end" && event.cause !== "clear";
    link = await (isOver ? SidecarLink.find(owner) : SidecarLink.open(pid, owner));
  } catch (error) {
    logFailure("Starting the sidecar", error);
    // With no sidecar, nothing remembers what the person was told, so only the first hook says it.
    const line = `Agent Mail can't start its sidecar, so edits go unchecked. ${reasonOf(error)}`;
    return moment === "start" ? { output: alert(line) } : {};
  }
  try {
    return (
      (await link?.ask("hook", { event, gated: GATE_VARIABLE in process.env, env: process.env })) ??
      {}
    );
  } catch (error) {
    // The sidecar was killed. Its successor can wake the session only if it has had these hooks.
    const isNeeded = moment === "idle" || (moment === "stop" && !isRepeat);
    if (!isNeeded || !link?.closed) throw error;
    await sleep(REVIVE_MS);
    return isRunning(pid) ? askSidecar(event, pid, true) : {};
  } finally {
    link?.close();
  }
}

async function runHook(args: string[]): Promise<number | undefined> {
  const { values, positionals } = parseFlags(args, USAGE);
  const [first, second] = positionals;
  const allTools = listsAllTools(USAGE, values.tools) ?? false;
  if (first === "mcp" || first === "relay" || first === "sidecar") {
    // Each session has these for hours, and they mostly wait. This saves a fifth of their memory.
    const { setFlagsFromString } = process.getBuiltinModule("node:v8");
    for (const flag of ["--optimize-for-size", "--semi-space-growth-factor=1"])
      setFlagsFromString(flag);
  }
  if (first === "mcp") return (await import("../bridge/bridge.ts")).bridge(second, allTools);
  if (first === "relay") return (await import("../bridge/relay.ts")).relay();
  if (first === "sidecar") return (await import("../sidecar/server.ts")).serve(second ?? "");
  const client = CLIENT_NAMES.find((name) => name === first);
  if (!client) throw misuse(USAGE, `There is no client '${first}'.`);
  const moment = MOMENTS.find((name) => name === second);
  if (!moment) throw misuse(USAGE, `${DIALECTS[client].title} has no moment '${second ?? ""}'.`);

  const input = parseObject(decodeText(await buffer(process.stdin), HOOK_INPUT), HOOK_INPUT);
  const event = parseEvent(client, moment, input, process.env);
  if (!event) return undefined;
  const { output, wake } = await askSidecar(event, clientPid());
  const lines = output && (DIALECTS[client].linesOf?.({ ...output }) ?? [output]);
  for (const line of lines ?? []) print(JSON.stringify(line));
  if (wake === undefined) return undefined;
  warn(wake);
  return REWAKE;
}

/** Clients take exit code 2, and Gemini CLI any above 1, as an order to block the agent's work. */
export async function run(args: string[]): Promise<number | undefined> {
  try {
    return await runHook(args);
  } catch (error) {
    if (!(error instanceof CliError) || error.exitCode === EXIT.ok) throw error;
    throw new CliError(`Agent Mail: ${error.message}`);
  }
}
