import { type Api, type Client, save } from "./client.ts";
import { openInTerminal } from "./terminal.ts";

interface Part {
  text?: string;
  functionResponse?: { response: object };
}

function textOf({ text, functionResponse }: Part): string {
  return text ?? Object.values(functionResponse?.response ?? {}).join("\n");
}

const use = (name: string, args: object) => ({ functionCall: { name, args } });

/** Google's Gemini API. */
const api: Api = {
  parse(path, body) {
    if (!/generateContent/i.test(path)) return undefined;
    const request: { contents: { role: string; parts: Part[] }[]; tools?: object[] } =
      JSON.parse(body);
    const messages = request.contents.map(({ role, parts }) =>
      role === "model" ? null : parts.map(textOf).join("\n"),
    );
    return { messages, aside: !request.tools?.length };
  },

  call(action) {
    switch (action.kind) {
      case "read":
        return use("read_file", { file_path: action.path });
      case "edit": {
        const { path: file_path, from: old_string, to: new_string } = action;
        return use("replace", { file_path, old_string, new_string, instruction: "Change it." });
      }
      case "write":
        return use("write_file", { file_path: action.path, content: action.content });
      case "shell":
        return use("run_shell_command", { command: action.command });
      case "mcp":
        return use(`mcp_${action.server}_${action.tool}`, action.input);
      case "subagent":
        return use("invoke_agent", { agent_name: "generalist", prompt: action.task });
    }
  },

  finish: (response) => use("complete_task", { result: { response } }),

  answer(reply) {
    const parts = typeof reply === "string" ? [{ text: reply }] : reply;
    // The client keeps a summary only if it is smaller than the prompt that was last reported.
    const usageMetadata = { promptTokenCount: 50_000, totalTokenCount: 50_000 };
    return [
      { candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata },
    ];
  },
};

const flags = (resume: boolean) => (resume ? ["--resume", "latest"] : []);

export const gemini: Client = {
  api,
  variable: "GEMINI_CLI_HOME",
  usualFolder: "",

  async prepare({ folder, cwd, modelUrl, strict }) {
    save(folder, ".gemini/settings.json", {
      security: { auth: { selectedType: "gemini-api-key" } },
      general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
      privacy: { usageStatisticsEnabled: false },
      // With no model named, it would ask one which to use.
      model: { name: "gemini-2.5-pro", disableLoopDetection: true },
    });
    save(folder, ".gemini/trustedFolders.json", { [cwd]: "TRUST_FOLDER" });
    const tools = strict ? ["run_shell_command", "replace", "write_file", "invoke_agent"] : "*";
    save(
      folder,
      ".gemini/policies/allowed.toml",
      `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "allow"\npriority = 100\nallowRedirection = true\n`,
    );
    return {
      GOOGLE_GEMINI_BASE_URL: modelUrl,
      GEMINI_API_KEY: "made-up",
      // Otherwise it starts a second process, which a kill of the first would leave running.
      GEMINI_CLI_NO_RELAUNCH: "true",
    };
  },

  open: (place, resume) =>
    openInTerminal(["gemini", ...flags(resume)], place, {
      ready: /Type your message/,
      losesKeys: true,
      idleTitle: /Ready/,
      compact: { command: "/compress", done: /compressed from/ },
    }),

  headless: (prompt, resume) => ["gemini", ...flags(resume), "--prompt", prompt],
};
