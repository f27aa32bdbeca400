import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { CliError, codeOf } from "../system/exit.ts";
import { textOf } from "../system/text.ts";
import type { Dialect } from "./dialect.ts";
import { patching } from "./edits.ts";
import { alert, CLAUDE_EVENTS, inform, read, refuse, TOOL_CALL } from "./like-claude.ts";
import { HOOK_SECONDS, inHome, RELAY, SERVER, VARIABLES } from "./settings.ts";

export const codex: Dialect = {
  title: "Codex",
  program: "codex",

  settings: {
    command: "codex",
    variable: "CODEX_HOME",
    folder: inHome(".codex"),
    // It needs no approvals, as it goes by each tool's annotations.
    layout: () => ({
      server: { file: "config.toml", key: "mcp_servers" },
      hooks: {
        file: "hooks.json",
        grouped: true,
        // It allows these two less time, and warns of a hook that asks for more.
        fields: (moment) => ({
          type: "command",
          ...(moment !== "end" && moment !== "pause" && { timeout: HOOK_SECONDS }),
        }),
        // It fails a hook that names a field that is missing, as agent_id mostly is.
        relayed: { "before-tool": TOOL_CALL, "after-tool": TOOL_CALL },
      },
      lists: [SERVER, RELAY].map((name) => ({
        file: "config.toml",
        path: ["mcp_servers", name, "env_vars"],
        items: [...VARIABLES, "CODEX_HOME"],
      })),
      obstacle: (valueIn) =>
        valueIn("config.toml", "hooks", "state")
          ? undefined
          : "Start it, and trust them with /hooks.",
    }),
    committed: () => ({
      server: { file: ".codex/config.toml", key: "mcp_servers" },
      hooks: { file: ".codex/hooks.json", grouped: true },
    }),
    approval: "Trust the new hooks with /hooks. It needs version 0.154 or newer.",
  },

  events: { ...CLAUDE_EVENTS, "after-tool": ["PostToolUse"], pause: ["Interrupt"] },
  read,
  unheard: [],
  inform,
  refuse,
  resume: (reason) => ({ decision: "block", reason }),
  alert,

  editTools: { apply_patch: (input) => patching(input.command) },
  shell: { tool: "Bash", folderField: "workdir" },
  ownPrefix: /^mcp__agent[-_]mail__/,
  bookkeeping: ["update_plan"],

  conversations: "several",
  hidesSubagents: false,
  meetsByFolder: false,
  idsOf: (meta) => ({ threadId: textOf(meta.threadId) }),
  sessionVariable: "CODEX_THREAD_ID",
  sandbox: {
    variable: "CODEX_SANDBOX_NETWORK_DISABLED",
    setting: "approve this command to run outside the sandbox",
  },

  isHeadless: (commandLine) => / (exec|e)( |$)/.test(commandLine),
  waking: {
    works: (_, headless) => !headless,
    async wake(threadId, text) {
      const args = ["queue", `--thread=${threadId}`, `--message=${text}`];
      await promisify(execFile)("codex", args).catch((error) => {
        // Node's own message quotes the arguments, and mail must stay out of the log.
        throw new CliError(`codex queue ended with ${codeOf(error)}.`);
      });
    },
  },
};
