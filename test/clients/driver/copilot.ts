import { join, resolve } from "node:path";
import { MODULES } from "../install.ts";
import { chatCompletions, use } from "./chat-completions.ts";
import { type Api, type Client, save } from "./client.ts";
import { openInTerminal } from "./terminal.ts";

const api: Api = {
  ...chatCompletions,
  call(action, cwd) {
    switch (action.kind) {
      case "read":
        return use("view", { path: resolve(cwd, action.path) });
      case "edit":
        return use("edit", {
          path: resolve(cwd, action.path),
          old_str: action.from,
          new_str: action.to,
        });
      case "write":
        return use("create", { path: resolve(cwd, action.path), file_text: action.content });
      case "shell":
        return use("bash", { command: action.command, description: "Run" });
      case "mcp":
        return use(`${action.server}-${action.tool}`, action.input);
      case "subagent": {
        const name = action.task.slice(-8);
        return use("task", {
          agent_type: "general-purpose",
          name,
          description: "Help",
          prompt: action.task,
        });
      }
    }
  },
};

/** The command on the PATH is a launcher, and a kill must reach the program itself. */
const PROGRAM = join(MODULES, `@github/copilot-${process.platform}-${process.arch}/copilot`);

const flags = (resume: boolean) => (resume ? ["--continue"] : []);

export const copilot: Client = {
  api,
  variable: "COPILOT_HOME",
  usualFolder: ".copilot",
  settleMs: 1000,

  async prepare({ folder, modelUrl }) {
    save(folder, "settings.json", { banner: "never", askedSetupTerminals: ["all"] });
    return {
      COPILOT_OFFLINE: "true",
      COPILOT_AUTO_UPDATE: "false",
      COPILOT_PROVIDER_BASE_URL: `${modelUrl}/v1`,
      COPILOT_MODEL: "scripted",
      // This also trusts the folder.
      COPILOT_ALLOW_ALL: "true",
      // It unpacks 235 MB of itself there.
      XDG_CACHE_HOME: join(MODULES, "../cache"),
    };
  },

  open: (place, resume) =>
    openInTerminal([PROGRAM, ...flags(resume)], place, {
      ready: /\/ commands/,
      working: /Working|esc (to )?(cancel|interrupt)/,
      escapesTwice: true,
      compact: { command: "/compact", done: /[Cc]ompacted|Compaction complete/ },
    }),

  headless: (prompt, resume) => [PROGRAM, ...flags(resume), "--prompt", prompt],
};
