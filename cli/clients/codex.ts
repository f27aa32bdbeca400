import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { CliError, codeOf } from "../system/exit.ts";
import { textOf } from "../system/text.ts";
import type { Dialect } from "./dialect.ts";
import { patching } from "./edits.ts";
import { alert, CLAUDE_EVENTS, inform, read, refuse } from "./like-claude.ts";

export const codex: Dialect = {
  title: "Codex",
  program: "codex",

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
