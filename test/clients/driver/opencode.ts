import { join, resolve } from "node:path";
import { chatCompletions, use } from "./chat-completions.ts";
import { type Api, type Client, save } from "./client.ts";
import { openInTerminal } from "./terminal.ts";

const api: Api = {
  ...chatCompletions,
  call(action, cwd) {
    switch (action.kind) {
      case "read":
        return use("read", { filePath: resolve(cwd, action.path) });
      case "edit":
        return use("edit", {
          filePath: resolve(cwd, action.path),
          oldString: action.from,
          newString: action.to,
        });
      case "write":
        return use("write", { filePath: resolve(cwd, action.path), content: action.content });
      case "shell":
        return use("bash", { command: action.command });
      case "mcp":
        return use(`${action.server}_${action.tool}`, action.input);
      case "subagent":
        return use("task", { subagent_type: "general", description: "Help", prompt: action.task });
    }
  },
};

/** It would fetch its package for plugins into each settings folder. Ours imports nothing from it. */
function markInstalled(folder: string): void {
  const dependencies = { "@opencode-ai/plugin": "*" };
  save(folder, "package.json", { dependencies });
  save(folder, "package-lock.json", { packages: { "": { dependencies } } });
  save(folder, "node_modules/.keep", "");
}

const flags = (resume: boolean) => (resume ? ["--continue"] : []);

export const opencode: Client = {
  api,
  variable: "OPENCODE_CONFIG_DIR",
  usualFolder: ".config/opencode",
  // It looks idle while the hook at the end of a turn runs, which may start another.
  settleMs: 2000,

  async prepare({ folder, env, modelUrl }) {
    const options = { baseURL: `${modelUrl}/v1`, apiKey: "made-up" };
    save(folder, "opencode.json", {
      model: "scripted/scripted",
      provider: {
        scripted: { npm: "@ai-sdk/openai-compatible", options, models: { scripted: {} } },
      },
      permission: { doom_loop: "allow", external_directory: "allow" },
      snapshot: false,
    });
    for (const each of [folder, join(String(env.HOME), this.usualFolder)]) markInstalled(each);
    return {
      XDG_DATA_HOME: join(folder, "data"),
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      npm_config_offline: "true",
    };
  },

  open: (place, resume) =>
    openInTerminal(["opencode", ...flags(resume)], place, {
      ready: /ctrl\+p/,
      working: /esc (again to )?interrupt/,
      escapesTwice: true,
      clear: "/new",
      compact: {
        command: "/compact",
        done: /The work so far, in short[\s\S]*Compaction|Compaction[\s\S]*The work so far, in short/,
      },
    }),

  headless: (prompt, resume) => ["opencode", "run", ...flags(resume), prompt],
};
