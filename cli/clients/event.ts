import { CliError } from "../system/exit.ts";
import { textOf } from "../system/text.ts";
import type { Input, Reading } from "./dialect.ts";
import { type ClientName, DIALECTS } from "./index.ts";
import type { Moment } from "./moments.ts";

/** What a client tells a hook, in the same words for all of them. */
export interface HookEvent extends Reading {
  client: ClientName;
  moment: Moment;
  /** The client's own name for it. */
  name: string;
  conversationId: string;
  cwd: string;
  /** Where the session began, which is where its MCP connection looks for the project. */
  startDir: string;
  prompt: string;
  tool: string;
}

export const HOOK_INPUT = "The hook's input";

/** Gives nothing for an event that is another hook's to answer. */
export function parseEvent(
  client: ClientName,
  moment: Moment,
  input: Input,
  env: NodeJS.ProcessEnv,
): HookEvent | undefined {
  const reading = DIALECTS[client].read(input, env);
  if (!reading) return undefined;
  const { conversationId, subagentId, cwd = process.cwd(), prompt = "", tool = "" } = reading;
  if (!conversationId) throw new CliError(`${HOOK_INPUT} has no session_id.`);
  return {
    ...reading,
    client,
    moment: moment === "stop" && reading.interrupted ? "pause" : moment,
    name: textOf(input.hook_event_name) ?? DIALECTS[client].events[moment]?.[0] ?? "",
    conversationId,
    subagentId: subagentId === conversationId ? undefined : subagentId,
    cwd,
    startDir: reading.startDir ?? cwd,
    prompt,
    tool,
  };
}
