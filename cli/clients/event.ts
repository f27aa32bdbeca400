import { CliError } from "../system/exit.ts";
import { isObject } from "../system/text.ts";
import { type ClientName, DIALECTS, type Moment } from "./index.ts";

/** What a client tells a hook, in the same words for all of them. */
export interface HookEvent {
  client: ClientName;
  moment: Moment;
  /** The client's own name for it. */
  name: string;
  conversationId: string;
  /** Set when a sub-agent of the conversation made the call. */
  subagentId: string | undefined;
  cwd: string;
  /** Where the session began, which is where its MCP connection looks for the project. */
  startDir: string;
  model: string | undefined;
  /** Why the conversation starts or ends, such as "resume", "compact" or "clear". */
  cause: string | undefined;
  prompt: string;
  tool: string;
  toolId: string | undefined;
  toolInput: Record<string, unknown>;
}

export const HOOK_INPUT = "The hook's input";

export function textOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** Gives nothing for an event that is another hook's to answer. */
export function parseEvent(
  client: ClientName,
  moment: Moment,
  input: Record<string, unknown>,
  env: NodeJS.ProcessEnv,
): HookEvent | undefined {
  // Cursor runs the hooks in Claude Code's settings as well as its own.
  if (client !== "cursor" && "cursor_version" in input) return undefined;
  const conversationId = textOf(input.conversation_id) ?? textOf(input.session_id);
  if (!conversationId) throw new CliError(`${HOOK_INPUT} has no session_id.`);
  const [workspace] = Array.isArray(input.workspace_roots) ? input.workspace_roots : [];
  const cwd = textOf(input.cwd) ?? textOf(workspace) ?? process.cwd();
  // Claude Code's cwd follows the agent's shell.
  const started = client === "claude" ? env.CLAUDE_PROJECT_DIR : workspace;
  const subagentId = textOf(input.agent_id);
  const interrupted = moment === "stop" && (input.status === "aborted" || input.status === "error");
  return {
    client,
    moment: interrupted ? "pause" : moment,
    name: textOf(input.hook_event_name) ?? DIALECTS[client].events[moment]?.[0] ?? "",
    conversationId,
    subagentId: subagentId === conversationId ? undefined : subagentId,
    cwd,
    startDir: textOf(started) ?? cwd,
    model: textOf(input.model),
    cause: textOf(input.source) ?? textOf(input.reason),
    prompt: textOf(input.prompt) ?? "",
    tool: textOf(input.tool_name) ?? "",
    toolId: textOf(input.tool_use_id),
    toolInput: isObject(input.tool_input) ? input.tool_input : {},
  };
}
