// Other clients took much of their hooks' format from Claude Code. This is the part that they share.
import { isObject, textOf } from "../system/text.ts";
import type { Input, Reading } from "./dialect.ts";

export const CLAUDE_EVENTS = {
  start: ["SessionStart"],
  prompt: ["UserPromptSubmit"],
  "before-tool": ["PreToolUse"],
  "subagent-start": ["SubagentStart"],
  "subagent-stop": ["SubagentStop"],
  stop: ["Stop"],
  end: ["SessionEnd"],
};

/** The fields that a hook in the bridge is given. */
export const ANY_EVENT = ["hook_event_name", "session_id", "cwd"];
export const TOOL_CALL = [...ANY_EVENT, "tool_name", "tool_input", "tool_use_id"];

export function read(input: Input): Reading {
  return {
    conversationId: textOf(input.session_id),
    subagentId: textOf(input.agent_id),
    cwd: textOf(input.cwd),
    model: textOf(input.model),
    cause: textOf(input.source) ?? textOf(input.reason),
    prompt: textOf(input.prompt),
    tool: textOf(input.tool_name),
    toolId: textOf(input.tool_use_id),
    toolInput: isObject(input.tool_input) ? input.tool_input : {},
  };
}

export function inform(additionalContext: string, hookEventName: string): object {
  return { hookSpecificOutput: { hookEventName, additionalContext } };
}

export function refuse(permissionDecisionReason: string): object {
  const decision = { permissionDecision: "deny", permissionDecisionReason };
  return { hookSpecificOutput: { hookEventName: "PreToolUse", ...decision } };
}

export function alert(systemMessage: string): object {
  return { systemMessage };
}
