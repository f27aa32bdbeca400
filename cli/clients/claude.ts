import { logFailure } from "../system/log.ts";
import { isObject, textOf } from "../system/text.ts";
import type { Dialect, Input } from "./dialect.ts";
import { changing, replacing, writing } from "./edits.ts";
import { alert, CLAUDE_EVENTS, inform, read, refuse } from "./like-claude.ts";

/** "1" if a person is there. It is not documented, but only it covers the SDK and editors. */
const ATTENDED = "CLAUDE_CODE_SESSION_ATTENDED";

function replacement({ old_string, new_string, replace_all }: Input) {
  return { from: old_string, to: new_string, all: replace_all };
}

export const claude: Dialect = {
  title: "Claude Code",
  program: "claude-code",

  events: {
    ...CLAUDE_EVENTS,
    // Unlike PostToolUse, this also follows a tool that failed or was denied.
    "after-tool": ["PostToolBatch"],
    idle: ["Stop"],
    pause: ["StopFailure", "Notification:idle_prompt"],
  },
  read(input, env) {
    // Cursor runs the hooks in Claude Code's settings as well as its own.
    if ("cursor_version" in input) return undefined;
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
