import { homedir } from "node:os";
import { join } from "node:path";
import type { Dialect } from "./dialect.ts";
import { replacing, writing } from "./edits.ts";
import { alert, inform, read } from "./like-claude.ts";
import { HOOK_SECONDS, SERVER, VARIABLES, type Wishes } from "./settings.ts";

/** It can be set to withhold variables from hooks and commands, unless they are named here. */
const PASSED_ON = {
  path: ["security", "environmentVariableRedaction", "allowed"],
  items: VARIABLES,
};

/** It approves single tools only through a file of policies. */
function policyText({ tools }: Wishes): string {
  return `# agent-mail init writes this file. It lets Agent Mail's everyday tools run without asking.
[[rule]]
mcpName = "${SERVER}"
decision = "allow"
# The lowest, so that any rule of your own wins.
priority = 1
toolName = [
${tools.map((name) => `  "${name}",\n`).join("")}]
`;
}

export const gemini: Dialect = {
  title: "Gemini CLI",
  program: "gemini-cli",

  settings: {
    command: "gemini",
    variable: "GEMINI_CLI_HOME",
    folder: (chosen) => join(chosen ?? homedir(), ".gemini"),
    layout: (wishes) => ({
      server: {
        file: "settings.json",
        key: "mcpServers",
        // It withholds a variable that looks like a secret unless it is named.
        entry: { env: { AGENT_MAIL_TOKEN: "$AGENT_MAIL_TOKEN" } },
      },
      hooks: {
        file: "settings.json",
        grouped: true,
        fields: () => ({ type: "command", name: SERVER, timeout: HOOK_SECONDS * 1000 }),
        readTools: ["read_file", "read_many_files", "list_directory", "glob", "grep_search"],
        // It takes any exit code above 1 as a refusal.
        wrap: (line) => `${line}; exit 0`,
      },
      lists: [{ file: "settings.json", ...PASSED_ON }],
      ownFiles: { "policies/agent-mail.toml": policyText(wishes) },
      obstacle: (valueIn) =>
        valueIn("settings.json", "hooksConfig", "enabled") === false
          ? "Turn hooksConfig.enabled on in its settings."
          : undefined,
    }),
    committed(wishes) {
      const [file, policy] = [".gemini/settings.json", ".gemini/agent-mail.toml"];
      return {
        server: { file, key: "mcpServers" },
        hooks: { file, grouped: true },
        lists: [
          { file, ...PASSED_ON },
          { file, path: ["policyPaths"], items: ["~/.gemini/policies", policy] },
        ],
        ownFiles: { [policy]: policyText(wishes) },
        instructions: "GEMINI.md",
      };
    },
    approval: "Trust the folder, if it asks.",
  },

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
