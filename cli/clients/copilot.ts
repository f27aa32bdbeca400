import { isObject, textOf } from "../system/text.ts";
import type { Dialect } from "./dialect.ts";
import { changing, patching, replacing, writing } from "./edits.ts";
import { alert } from "./like-claude.ts";
import { HOOK_SECONDS, inHome } from "./settings.ts";

export const copilot: Dialect = {
  title: "Copilot CLI",
  program: "copilot-cli",

  settings: {
    command: "copilot",
    variable: "COPILOT_HOME",
    folder: inHome(".copilot"),
    layout: () => ({
      server: {
        file: "mcp-config.json",
        key: "mcpServers",
        entry: { type: "local", tools: ["*"] },
      },
      hooks: {
        file: "hooks/agent-mail.json",
        grouped: false,
        required: { version: 1 },
        fields: () => ({ type: "command", timeoutSec: HOOK_SECONDS }),
        readTools: ["view", "grep", "glob", "rg"],
        // It denies a tool call whose hook fails.
        wrap: (line) => `${line}; exit 0`,
      },
      obstacle: (valueIn) =>
        valueIn("settings.json", "disableAllHooks")
          ? "Unset disableAllHooks in its settings."
          : undefined,
    }),
    committed: undefined,
    approval: "Allow the agent-mail tools when it asks.",
  },

  events: {
    start: ["sessionStart"],
    prompt: ["userPromptSubmitted"],
    "before-tool": ["preToolUse"],
    "after-tool": ["postToolUse", "postToolUseFailure"],
    "subagent-stop": ["subagentStop"],
    compact: ["preCompact"],
    stop: ["agentStop"],
    end: ["sessionEnd"],
  },
  read: (input) => ({
    // A sub-agent's events have its own id as their sessionId.
    conversationId: textOf(input.parentAgentId) ?? textOf(input.sessionId),
    subagentId: textOf(input.agentId),
    cwd: textOf(input.cwd),
    model: undefined,
    cause: textOf(input.source) ?? textOf(input.reason),
    prompt: textOf(input.prompt),
    tool: textOf(input.toolName),
    toolId: undefined,
    // A patch is plain text.
    toolInput: isObject(input.toolArgs) ? input.toolArgs : { input: input.toolArgs },
  }),
  // For a conversation that is resumed, what this hook says does not reach the model.
  unheard: ["start"],
  inform: (additionalContext) => ({ additionalContext }),
  refuse: (permissionDecisionReason) => ({ permissionDecision: "deny", permissionDecisionReason }),
  resume: (reason) => ({ decision: "block", reason }),
  alert,
  // It shows the person only a line of progress, which comes before the answer.
  linesOf: ({ systemMessage: message, ...answer }) =>
    message ? [{ type: "progress", message }, answer] : [answer],

  editTools: {
    edit: ({ path, old_str, new_str }) => replacing(path, [{ from: old_str, to: new_str }]),
    create: (input) => writing(input.path, input.file_text),
    apply_patch: (input) => patching(input.input ?? input.patch),
    str_replace_editor: (input) => (input.command === "view" ? undefined : changing(input.path)),
  },
  shell: { tool: "bash" },
  ownPrefix: /^agent-mail-/,
  bookkeeping: ["report_intent", "update_todo", "sql"],

  conversations: "one",
  hidesSubagents: false,
  meetsByFolder: false,
  idsOf: () => ({}),
  sessionVariable: "COPILOT_AGENT_SESSION_ID",

  isHeadless: (commandLine) => / (-p|--prompt)([ =]|$)/.test(commandLine),
  waking: undefined,
};
