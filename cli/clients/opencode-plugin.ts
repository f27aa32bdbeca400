import { SERVER, type Wishes } from "./settings.ts";

export const SESSION_VARIABLE = "OPENCODE_SESSION_ID";

/** The plugin that OpenCode loads. It only passes events on, so it rarely needs to be written again. */
export function pluginText({ gate, bridgeArgs }: Wishes): string {
  return `// agent-mail init writes this file, and agent-mail uninstall removes it.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";

const GATE = ${JSON.stringify(gate)};
const READ_TOOLS = ["read", "grep", "glob", "list"];

export const AgentMail = async ({ client, directory }) => {
  const run = (args, input) =>
    new Promise((done) => {
      const ended = (error, stdout, stderr) => done({ code: error ? error.code : 0, stdout, stderr });
      execFile("/bin/sh", [GATE, directory, ...args], ended).stdin.on("error", () => {}).end(input);
    });
  if ((await run(["is-on"], "")).code !== 0) return {};

  const isHeadless = process.argv.includes("run");
  /** For each session that has had a prompt: its conversation, and the settings of its last turn. */
  const sessions = new Map();
  /** OpenCode does not wait for us at the end of a turn, so the next turn does. */
  let stopping = Promise.resolve();

  async function hook(moment, id, fields) {
    // After uninstall, the shell's exit code for a missing script would be taken for a wake-up.
    if (!existsSync(GATE)) return {};
    const session_id = sessions.get(id)?.root ?? id;
    const input = JSON.stringify({ session_id, agent_id: id, cwd: directory, ...fields });
    const { code, stdout, stderr } = await run(["hook", "opencode", moment], input);
    if (moment === "idle" && code === 2) return { prompt: stderr.trim() };
    const answer = code === 0 ? JSON.parse(stdout || "{}") : { systemMessage: stderr.trim() };
    const message = answer.systemMessage;
    if (message) client.tui.showToast({ body: { message, variant: "warning" } });
    return answer;
  }

  /** With no agent named, a session that was only planning would start to build. */
  function startTurn(id, { prompt: text }) {
    const { agent, model } = sessions.get(id);
    const body = { agent, model, parts: [{ type: "text", text }] };
    if (text) client.session.promptAsync({ path: { id }, body });
    return !!text;
  }

  async function stop(id) {
    const { root, failed } = sessions.get(id);
    if (root !== id) return hook("subagent-stop", id);
    if (failed || isHeadless) return hook("pause", id);
    if (!startTurn(id, await hook("stop", id))) hook("idle", id).then((news) => startTurn(id, news));
  }

  return {
    async config(config) {
      const command = ["/bin/sh", GATE, directory, ...${JSON.stringify(bridgeArgs)}];
      config.mcp = { "${SERVER}": { type: "local", command, timeout: 70000 }, ...config.mcp };
    },
    async "chat.message"({ sessionID: id }, { message: { agent, model }, parts }) {
      await stopping;
      const known = sessions.get(id);
      const parent = known ? undefined : (await client.session.get({ path: { id } })).data?.parentID;
      const root = known?.root ?? sessions.get(parent)?.root ?? id;
      sessions.set(id, { root, agent, model });
      const fields = { model: model?.modelID, prompt: parts.map(({ text }) => text).join("\\n") };
      const start = known ? {} : await hook("start", id, fields);
      const text = [start.context, (await hook("prompt", id, fields)).context].filter(Boolean).join("\\n");
      const { id: last, messageID } = parts.at(-1) ?? {};
      if (text && last) parts.push({ id: last + "m", messageID, sessionID: id, type: "text", text, synthetic: true });
    },
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      if (READ_TOOLS.includes(tool)) return;
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID };
      const { refusal } = await hook("before-tool", sessionID, call);
      if (refusal) throw new Error(refusal);
    },
    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID };
      const { context: text } = await hook("after-tool", sessionID, call);
      if (text && result.content) result.content.push({ type: "text", text });
      else if (text) result.output += "\\n\\n" + text;
    },
    async "shell.env"({ sessionID }, { env }) {
      if (sessionID) env.${SESSION_VARIABLE} = sessionID;
    },
    async event({ event: { type, properties } }) {
      const id = properties?.sessionID;
      if (!sessions.has(id)) return;
      if (type === "session.error") sessions.get(id).failed = true;
      if (type === "session.idle") stopping = stopping.then(() => stop(id));
      if (type === "session.compacted") stopping = stopping.then(() => hook("compact", id));
    },
    async dispose() {
      await stopping;
      for (const [id, { root }] of sessions) if (root === id) await hook("end", id);
    },
  };
};
`;
}
