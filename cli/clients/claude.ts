import { homedir } from "node:os";
import { join } from "node:path";
import { logFailure } from "../system/log.ts";
import { isObject, textOf } from "../system/text.ts";
import type { Dialect, Input } from "./dialect.ts";
import { changing, replacing, writing } from "./edits.ts";
import { ANY_EVENT, alert, CLAUDE_EVENTS, inform, read, refuse, TOOL_CALL } from "./like-claude.ts";
import { HOOK_SECONDS, inHome, SERVER, type Wishes } from "./settings.ts";

/** "1" if a person is there. It is not documented, but only it covers the SDK and editors. */
const ATTENDED = "CLAUDE_CODE_SESSION_ATTENDED";

/** How long an idle session can still be woken. */
const IDLE_SECONDS = 86_400;

/**
 * Our hooks are in a plugin, which it loads from here with no more set-up. Other clients read the
 * hooks in its settings.json, and one that can't read ours may drop the person's own as well.
 */
const PLUGIN = "skills/agent-mail-hooks";
const MANIFEST = {
  name: "agent-mail-hooks",
  description: "Agent Mail's hooks. agent-mail uninstall removes them.",
};

function approvals(file: string, { tools }: Wishes) {
  const items = tools.map((name) => `mcp__${SERVER}__${name}`);
  return [{ file, path: ["permissions", "allow"], items }];
}

function replacement({ old_string, new_string, replace_all }: Input) {
  return { from: old_string, to: new_string, all: replace_all };
}

export const claude: Dialect = {
  title: "Claude Code",
  program: "claude-code",

  settings: {
    command: "claude",
    variable: "CLAUDE_CONFIG_DIR",
    folder: inHome(".claude"),
    layout: (wishes, chosen) => ({
      // A server in the plugin would have other names for its tools.
      server: {
        file: join(chosen ?? homedir(), ".claude.json"),
        key: "mcpServers",
        entry: { type: "stdio" },
      },
      hooks: {
        file: `${PLUGIN}/hooks/hooks.json`,
        grouped: true,
        fields(moment) {
          if (moment === "idle")
            return { type: "command", timeout: IDLE_SECONDS, asyncRewake: true };
          return { type: "command", ...(moment !== "end" && { timeout: HOOK_SECONDS }) };
        },
        readTools: ["Read", "Grep", "Glob"],
        // A hook's own folder follows the agent's shell.
        folder: '"$CLAUDE_PROJECT_DIR"',
        relayed: {
          "before-tool": [...TOOL_CALL, "agent_id"],
          "after-tool": [...ANY_EVENT, "agent_id"],
        },
      },
      lists: approvals("settings.json", wishes),
      ownFiles: { [`${PLUGIN}/.claude-plugin/plugin.json`]: `${JSON.stringify(MANIFEST)}\n` },
      obstacle(valueIn) {
        if (valueIn("settings.json", "disableAllHooks"))
          return "Unset disableAllHooks in its settings.";
        const isOff =
          valueIn("settings.json", "enabledPlugins", `${MANIFEST.name}@skills-dir`) === false;
        return isOff ? `Turn ${MANIFEST.name} on with /plugin.` : undefined;
      },
    }),
    committed: (wishes) => ({
      server: { file: ".mcp.json", key: "mcpServers" },
      hooks: { file: ".claude/settings.json", grouped: true },
      lists: approvals(".claude/settings.json", wishes),
      instructions: "CLAUDE.md",
    }),
    approval: undefined,
  },

  events: {
    ...CLAUDE_EVENTS,
    // Unlike PostToolUse, this also follows a tool that failed or was denied.
    "after-tool": ["PostToolBatch"],
    idle: ["Stop"],
    pause: ["StopFailure", "Notification:idle_prompt"],
  },
  read(input, env) {
    // Cursor and Copilot CLI run the hooks that a repository has for Claude Code, as well as their own.
    if ("cursor_version" in input || "timestamp" in input) return undefined;
    return { ...read(input), startDir: textOf(env.CLAUDE_PROJECT_DIR) };
  },
  unheard: [],
  inform,
  refuse,
  // A stop that is blocked would show as an error, and its reason would reach the model twice.
  resume: (text) => inform(text, "Stop"),
  alert,

  editTools: {
    Edit: (input) => replacing(input.file_path, [replacement(input)]),
    MultiEdit: ({ file_path, edits }) =>
      replacing(file_path, [edits].flat().filter(isObject).map(replacement)),
    Write: (input) => writing(input.file_path, input.content),
    NotebookEdit: (input) => changing(input.notebook_path),
  },
  shell: { tool: "Bash" },
  ownPrefix: /^mcp__agent-mail__/,
  bookkeeping: ["ToolSearch", "TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet"],

  conversations: "one at a time",
  hidesSubagents: false,
  meetsByFolder: false,
  idsOf: (meta) => ({ toolId: textOf(meta["claudecode/toolUseId"]) }),
  sessionVariable: "CLAUDE_CODE_SESSION_ID",
  sandbox: {
    variable: "SANDBOX_RUNTIME",
    setting: 'add "agent-mail *" to sandbox.excludedCommands in its settings',
  },

  isHeadless: (commandLine, env) =>
    env[ATTENDED] ? env[ATTENDED] !== "1" : / (-p|--print)( |$)/.test(commandLine),
  waking: {
    // `claude -p` would wait for the `idle` hook to end, and so would editors that read its settings.
    works(env, headless) {
      if (env[ATTENDED] === undefined && !headless) {
        logFailure("Waking Claude Code", `It no longer sets ${ATTENDED}. Update agent-mail.`);
      }
      return env[ATTENDED] === "1";
    },
  },
};
