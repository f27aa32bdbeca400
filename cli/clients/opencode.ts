import { homedir } from "node:os";
import { join } from "node:path";
import { variable } from "../system/environment.ts";
import type { Dialect } from "./dialect.ts";
import { patching, replacing, writing } from "./edits.ts";
import { alert, read } from "./like-claude.ts";
import { pluginText, SESSION_VARIABLE } from "./opencode-plugin.ts";

export const opencode: Dialect = {
  title: "OpenCode",
  program: "opencode",

  settings: {
    command: "opencode",
    variable: "OPENCODE_CONFIG_DIR",
    folder: (chosen) =>
      chosen ?? join(variable("XDG_CONFIG_HOME") ?? join(homedir(), ".config"), "opencode"),
    layout: (wishes) => ({ ownFiles: { "plugins/agent-mail.js": pluginText(wishes) } }),
    committed: undefined,
    approval: undefined,
  },

  // It has no hooks of its own. Our plugin runs them, and reads these answers.
  events: {},
  read,
  unheard: [],
  inform: (context) => ({ context }),
  refuse: (refusal) => ({ refusal }),
  resume: (prompt) => ({ prompt }),
  alert,

  editTools: {
    edit: ({ filePath, oldString, newString, replaceAll }) =>
      replacing(filePath, [{ from: oldString, to: newString, all: replaceAll }]),
    write: (input) => writing(input.filePath, input.content),
    apply_patch: (input) => patching(input.patchText),
  },
  shell: { tool: "bash", folderField: "workdir" },
  ownPrefix: /^agent-mail_/,
  bookkeeping: ["todowrite", "todoread"],

  conversations: "one",
  hidesSubagents: false,
  meetsByFolder: false,
  idsOf: () => ({}),
  sessionVariable: SESSION_VARIABLE,

  isHeadless: (commandLine) => / run( |$)/.test(commandLine),
  waking: { works: (_, headless) => !headless },
};
