import { resolve } from "node:path";
import { type Api, type Client, save } from "./client.ts";
import { openInTerminal } from "./terminal.ts";

const KEY = "made-up";

type Content = string | { text?: string; content?: Content }[];

function textOf(content: Content = ""): string {
  if (typeof content === "string") return content;
  return content.map((block) => block.text ?? textOf(block.content)).join("\n");
}

const use = (name: string, input: object) => ({ name, input });

/** Anthropic's Messages API. */
const api: Api = {
  parse(path, body) {
    if (path.split("?")[0] !== "/v1/messages") return undefined;
    const request: { messages: { role: string; content: Content }[]; tools?: object[] } =
      JSON.parse(body);
    const messages = request.messages.map(({ role, content }) =>
      role === "assistant" ? null : textOf(content),
    );
    const summarizing = messages.some((text) => text?.includes("Respond with TEXT ONLY"));
    return { messages, aside: summarizing || !request.tools?.length };
  },

  call(action, cwd) {
    switch (action.kind) {
      case "read":
        return use("Read", { file_path: resolve(cwd, action.path) });
      case "edit": {
        const { path, from, to } = action;
        return use("Edit", { file_path: resolve(cwd, path), old_string: from, new_string: to });
      }
      case "write":
        return use("Write", { file_path: resolve(cwd, action.path), content: action.content });
      case "shell":
        return use("Bash", { command: action.command });
      case "mcp":
        return use(`mcp__${action.server}__${action.tool}`, action.input);
      case "subagent":
        return use("Agent", { description: "Help", prompt: action.task, run_in_background: false });
    }
  },

  // In a terminal, sub-agents run in the background, and their reports start another turn.
  wait: "Waiting.",

  answer(reply) {
    const spoken = typeof reply === "string";
    const blocks = spoken
      ? [{ start: { type: "text", text: "" }, delta: { type: "text_delta", text: reply } }]
      : (reply as ReturnType<typeof use>[]).map(({ name, input }) => ({
          start: { type: "tool_use", id: `toolu_${crypto.randomUUID()}`, name, input: {} },
          delta: { type: "input_json_delta", partial_json: JSON.stringify(input) },
        }));
    const usage = { input_tokens: 1, output_tokens: 1 };
    const id = `msg_${crypto.randomUUID()}`;
    const message = { id, type: "message", role: "assistant", model: "scripted", usage };
    return [
      { type: "message_start", message: { ...message, content: [] } },
      ...blocks.flatMap(({ start, delta }, index) => [
        { type: "content_block_start", index, content_block: start },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: spoken ? "end_turn" : "tool_use" }, usage },
      { type: "message_stop" },
    ];
  },
};

/** In its automatic mode, it would ask the model about each tool call. */
const flags = (resume: boolean) => ["--permission-mode=default", ...(resume ? ["--continue"] : [])];

export const claude: Client = {
  api,
  variable: "CLAUDE_CONFIG_DIR",
  usualFolder: ".claude",

  async prepare({ folder, cwd, env, modelUrl, strict }) {
    save(env.CLAUDE_CONFIG_DIR ?? String(env.HOME), ".claude.json", {
      hasCompletedOnboarding: true,
      customApiKeyResponses: { approved: [KEY] },
      projects: { [cwd]: { hasTrustDialogAccepted: true } },
    });
    const allow = ["Bash", "Read", "Edit", "Write", ...(strict ? [] : ["mcp__agent-mail"])];
    save(folder, "settings.json", {
      enableAllProjectMcpServers: true,
      permissions: { allow },
    });
    return {
      ANTHROPIC_BASE_URL: modelUrl,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: "false",
      DISABLE_AUTOUPDATER: "1",
    };
  },

  open: (place, resume) =>
    openInTerminal(["claude", ...flags(resume)], place, {
      ready: /for shortcuts/,
      idleTitle: /^✳/,
      compact: { command: "/compact", done: /Compacted/ },
    }),

  headless: (prompt, resume) => ["claude", ...flags(resume), "--print", prompt],
};
