import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { stringify } from "smol-toml";
import { type Api, type Client, save } from "./client.ts";
import { openAppServer, trustHooks } from "./codex-app-server.ts";

type Content = string | { text?: string; encrypted_content?: string }[];

interface Item {
  type: string;
  role?: string;
  content?: Content;
  output?: Content;
}

function textOf(content: Content = ""): string {
  if (typeof content === "string") return content;
  return content.map((part) => part.text ?? part.encrypted_content).join("\n");
}

/**
 * Codex's models call tools from a script, and read what it prints. This one prints a command's
 * output or an MCP tool's text as it is, where JSON would escape it.
 */
function script(tool: string, input: unknown): object {
  const lines = [
    `const result = await tools.${tool}(${JSON.stringify(input)});`,
    "text(result.output ?? result.structuredContent ?? result.content?.map((part) => part.text).join('\\n') ?? result);",
  ];
  return { type: "custom_tool_call", name: "exec", input: lines.join("\n") };
}

function collaborate(name: string, input: object): object {
  const call = { name, namespace: "collaboration", arguments: JSON.stringify(input) };
  return { type: "function_call", ...call };
}

function patch(...lines: string[]): object {
  return script("apply_patch", ["*** Begin Patch", ...lines, "*** End Patch"].join("\n"));
}

function marked(mark: string, text: string): string[] {
  return text
    .replace(/\n$/, "")
    .split("\n")
    .map((line) => mark + line);
}

/** A patch changes whole lines, so a part of a line is widened to them. */
function linesAround(part: string, path: string): string {
  const content = existsSync(path) ? readFileSync(path, "utf8") : "";
  const at = content.indexOf(part);
  if (at === -1) return part;
  const before = content.slice(0, at).split("\n").at(-1);
  const after = part.endsWith("\n") ? "" : content.slice(at + part.length).split("\n")[0];
  return before + part + after;
}

/** OpenAI's Responses API. */
const api: Api = {
  parse(path, body) {
    if (path !== "/v1/responses") return undefined;
    const { input }: { input: Item[] } = JSON.parse(body);
    const messages = input.map(({ type, role, content, output }) =>
      role === "assistant" || type.endsWith("_call") ? null : textOf(content ?? output),
    );
    return { messages, aside: messages.at(-1)?.includes("CHECKPOINT COMPACTION") === true };
  },

  call(action, cwd) {
    switch (action.kind) {
      case "read":
        return script("exec_command", { cmd: `cat ${JSON.stringify(action.path)}` });
      case "edit": {
        const old = linesAround(action.from, resolve(cwd, action.path));
        const changed = old.replace(action.from, () => action.to);
        const hunk = ["@@", ...marked("-", old), ...marked("+", changed)];
        return patch(`*** Update File: ${action.path}`, ...hunk);
      }
      case "write":
        return patch(`*** Add File: ${action.path}`, ...marked("+", action.content));
      case "shell":
        return script("exec_command", { cmd: action.command, login: false });
      case "mcp":
        return script(`mcp__${action.server}__${action.tool}`.replaceAll("-", "_"), action.input);
      case "subagent": {
        const task_name = action.task.toLowerCase().replaceAll(/\W/g, "_");
        return collaborate("spawn_agent", { task_name, message: action.task, fork_turns: "none" });
      }
    }
  },

  wait: [collaborate("wait_agent", { timeout_ms: 10_000 })],

  answer(reply) {
    const items =
      typeof reply === "string"
        ? [{ type: "message", role: "assistant", content: [{ type: "output_text", text: reply }] }]
        : reply.map((call) => ({ ...call, call_id: `call_${crypto.randomUUID()}` }));
    const response = { id: `resp_${crypto.randomUUID()}` };
    return [
      { type: "response.created", response },
      ...items.map((item) => ({ type: "response.output_item.done", item })),
      { type: "response.completed", response },
    ];
  },
};

export const codex: Client = {
  api,
  variable: "CODEX_HOME",
  usualFolder: ".codex",

  async prepare(place) {
    const { folder, cwd, modelUrl, strict } = place;
    const provider = { name: "Scripted", base_url: `${modelUrl}/v1`, env_key: "SCRIPTED_KEY" };
    const settings = {
      model_provider: "scripted",
      model_providers: { scripted: provider },
      check_for_update_on_startup: false,
      analytics: { enabled: false },
      features: { plugins: false, apps: false, daemon_auto_start: false },
      projects: { [cwd]: { trust_level: "trusted" } },
      // Its sandbox has no network and can't write to .git.
      ...(!strict && { sandbox_mode: "danger-full-access", approval_policy: "never" }),
    };
    save(folder, "config.toml", stringify(settings));
    return { SCRIPTED_KEY: "made-up" };
  },

  trust: trustHooks,

  open: openAppServer,

  headless: (prompt, resume) => ["codex", "exec", ...(resume ? ["resume", "--last"] : []), prompt],
};
