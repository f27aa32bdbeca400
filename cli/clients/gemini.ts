import type { Dialect } from "./dialect.ts";
import { replacing, writing } from "./edits.ts";
import { alert, inform, read } from "./like-claude.ts";

export const gemini: Dialect = {
  title: "Gemini CLI",
  program: "gemini-cli",

  events: {
    start: ["SessionStart"],
    prompt: ["BeforeAgent"],
    "before-tool": ["BeforeTool"],
    "after-tool": ["AfterTool"],
    // With "auto", it runs before every request to the model, whether it compresses or not.
    compact: ["PreCompress:manual"],
    stop: ["AfterAgent"],
    end: ["SessionEnd"],
  },
  read,
  // After /clear it drops what this hook says.
  unheard: ["start"],
  inform,
  refuse: (reason) => ({ decision: "deny", reason }),
  resume: (reason) => ({ decision: "deny", reason }),
  alert,

  editTools: {
    write_file: (input) => writing(input.file_path, input.content),
    replace({ file_path, old_string, new_string, allow_multiple, expected_replacements }) {
      const all = allow_multiple || Number(expected_replacements) > 1;
      return replacing(file_path, [{ from: old_string, to: new_string, all }]);
    },
  },
  shell: { tool: "run_shell_command", folderField: "dir_path" },
  ownPrefix: /^mcp_+agent-mail_+/,
  bookkeeping: ["write_todos"],

  conversations: "one",
  hidesSubagents: false,
  meetsByFolder: false,
  idsOf: () => ({}),
  sessionVariable: "GEMINI_SESSION_ID",
  shellVariable: "GEMINI_CLI",

  isHeadless: (commandLine) => / (-p|--prompt)([ =]|$)/.test(commandLine),
  waking: undefined,
};
