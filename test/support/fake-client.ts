import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { expect, onTestFinished } from "vitest";
import { isRunning } from "../../cli/system/processes.ts";
import type { Environment, Ran } from "./cli.ts";
import type { Workplace } from "./workplace.ts";

// Stands in for a coding agent's client: one process, whose children are its hooks and its bridge.
// test/clients runs the real ones. This is quick, and can stage what they can't be made to do.
const CLIENT = `
const { spawn } = require("node:child_process");
const servers = {};
process.on("disconnect", () => process.exit());
process.on("message", ({ id, args, input, line, shell }) => {
  if (line) {
    servers[args] ??= spawn("agent-mail", args, { stdio: ["pipe", "inherit", "inherit"] });
    return servers[args].stdin.write(line);
  }
  const child = shell ? spawn("sh", ["-c", shell]) : spawn("agent-mail", args);
  const ran = { id, stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (text) => (ran[name] += text));
  child.stdin.on("error", () => {}).end(input);
  child.on("close", (code) => process.send({ ...ran, code }));
});`;

const likeClaude = {
  conversation: (id: string, cwd: string) => ({ session_id: id, cwd }),
  shellTool: "Bash",
  told: (answer) => answer.hookSpecificOutput?.additionalContext,
  refused: ({ hookSpecificOutput: output }) =>
    output?.permissionDecision === "deny" && output.permissionDecisionReason,
};

/** Each client's way to describe a call, and what it does with a hook's answer. */
export const CLIENTS = {
  claude: {
    ...likeClaude,
    variable: "CLAUDE_CODE_SESSION_ID",
    resumed: likeClaude.told,
    edit: (file_path: string, content: string) => ({
      tool_name: "Write",
      tool_input: { file_path, content },
    }),
  },
  codex: {
    ...likeClaude,
    variable: "CODEX_THREAD_ID",
    resumed: (answer) => answer.decision === "block" && answer.reason,
    edit: (path: string, content: string) => ({
      tool_name: "apply_patch",
      tool_input: { command: `*** Begin Patch\n*** Add File: ${path}\n+${content}\n*** End Patch` },
    }),
  },
  gemini: {
    ...likeClaude,
    variable: "GEMINI_CLI",
    shellTool: "run_shell_command",
    edit: (file_path: string, content: string) => ({
      tool_name: "write_file",
      tool_input: { file_path, content },
    }),
    refused: (answer) => answer.decision === "deny" && answer.reason,
    resumed: (answer) => answer.decision === "deny" && answer.reason,
  },
  cursor: {
    conversation: (id: string, cwd: string) => ({
      conversation_id: id,
      cursor_version: "3",
      workspace_roots: [cwd],
    }),
    variable: "CURSOR_CONVERSATION_ID",
    shellTool: "Shell",
    edit: (file_path: string, content: string) => ({
      tool_name: "Write",
      tool_input: { file_path, content },
    }),
    told: (answer) => answer.additional_context,
    refused: (answer) => answer.permission === "deny" && answer.agent_message,
    resumed: (answer) => answer.followup_message,
  },
};

export type ClientName = keyof typeof CLIENTS;

export interface ClientOptions {
  client?: ClientName;
  env?: Environment;
  cwd?: string;
  /** The conversation to resume. */
  id?: string;
  /** Sends tool hooks to the relay, as Claude Code and Codex do after init. It is far quicker. */
  relayed?: boolean;
  /** A command that runs the client, such as one that makes a container. */
  inside?: string[];
  /** Outside a test, its caller must end it. */
  lasting?: boolean;
}

/** Starts a client in the workplace's repository. It has run no hook yet. */
export function newClient(
  { user, repo }: Pick<Workplace, "user" | "repo">,
  options: ClientOptions = {},
) {
  const { client = "claude", cwd = repo, relayed = false } = options;
  const dialect = CLIENTS[client];
  const env = { ...user.env, CLAUDE_CODE_SESSION_ATTENDED: "1", ...options.env };
  const [program, ...args] = [...(options.inside ?? []), process.execPath, "-e", CLIENT];
  const child = spawn(program, args, {
    cwd,
    env,
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  const waiting = new Map();
  child.on("message", (ran: { id: number }) => waiting.get(ran.id)(ran));
  createInterface({ input: child.stdout }).on("line", (line) => {
    const answer = JSON.parse(line);
    waiting.get(answer.id)(answer);
  });

  function ask(message: (id: number) => object) {
    return new Promise((done) => {
      const id = waiting.size + 1;
      waiting.set(id, done);
      child.send({ id, ...message(id) });
    });
  }

  const bridge = ["hook", "mcp", ...(client === "cursor" ? [cwd] : [])];
  const rpc = (method: string, params: object, args = bridge) =>
    ask((id) => ({
      args,
      line: `${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`,
    }));

  async function answerTo(moment: string, event: object) {
    if (relayed && moment.endsWith("-tool")) {
      const input = { client, moment, ...dialect.conversation(self.id, cwd), ...event };
      const { result } = await rpc("tools/call", { name: "hook", arguments: input }, [
        "hook",
        "relay",
      ]);
      return JSON.parse(result.content[0].text);
    }
    const { code, stdout, stderr } = await self.run(moment, event);
    if (code !== 0 || stderr) throw new Error(`The hook ended with ${code}: ${stderr}`);
    return JSON.parse(stdout || "{}");
  }

  /** Runs a tool between its hooks. Gives the refusal, or else what the model is told afterwards. */
  async function tool(call: object, act: () => Promise<unknown>): Promise<string> {
    const event = { tool_use_id: crypto.randomUUID(), ...call };
    const refusal = await self.hook("before-tool", event);
    if (refusal) return refusal;
    await act();
    return self.hook("after-tool", event);
  }

  const self = {
    id: options.id ?? crypto.randomUUID(),
    pid: child.pid,
    /** The name that its last briefing gave. */
    name: "",
    /** The lines shown to the person. */
    alerts: [] as string[],
    rpc,
    tool,
    run: (moment: string, event: object = {}): Promise<Ran> =>
      ask(() => ({
        args: ["hook", client, moment],
        input: JSON.stringify({ ...dialect.conversation(self.id, cwd), ...event }),
      })),
    /** What the model gets to read, if anything. */
    async hook(moment: string, event: object = {}): Promise<string> {
      const answer = await answerTo(moment, event);
      if (answer.systemMessage) self.alerts.push(answer.systemMessage);
      const read =
        { "before-tool": dialect.refused, stop: dialect.resumed }[moment] ?? dialect.told;
      const text = read(answer) || "";
      if (!("agent_id" in event))
        self.name = /^Agent Mail: You are ([\w-]+)/.exec(text)?.[1] ?? self.name;
      return text;
    },
    /** Starts the conversation and its first turn, and gives what the model was told. */
    async begin(source = "startup"): Promise<string> {
      const briefing = await self.hook("start", { source });
      return briefing + (await self.hook("prompt", { prompt: "Go." }));
    },
    /** Asks to edit a file, and does not. */
    mayEdit: (path: string, event = {}) =>
      self.hook("before-tool", { ...dialect.edit(path, "new"), ...event }),
    edit: (path: string, content: string = crypto.randomUUID(), event = {}) =>
      tool({ ...dialect.edit(path, content), ...event }, () =>
        writeFile(resolve(cwd, path), content),
      ),
    /** Asks to run a command, and does not. */
    mayRun: (command: string, event = {}) =>
      self.hook("before-tool", { tool_name: dialect.shellTool, tool_input: { command }, ...event }),
    shell: (command: string, event = {}) =>
      tool({ tool_name: dialect.shellTool, tool_input: { command }, ...event }, async () => {
        const { code, stderr } = await self.exec(command);
        if (code !== 0) throw new Error(`${command} failed: ${stderr}`);
      }),
    /** Runs a command as the client's shell would, with no hook. */
    exec: (command: string): Promise<Ran> =>
      ask(() => ({ shell: `export ${dialect.variable}=${self.id}; ${command}` })),
    /** Calls a tool on the bridge, and gives the text of its answer. */
    async mcp(name: string, args: object = {}, _meta?: object): Promise<string> {
      const { result, error } = await rpc("tools/call", { name, arguments: args, _meta });
      return error?.message ?? result.content.map(({ text }) => text).join("\n");
    },
    async kill(): Promise<void> {
      if (child.kill("SIGKILL")) await once(child, "exit");
    },
    async killSidecar(): Promise<void> {
      const pid = Number(execFileSync("pgrep", ["-f", `hook sidecar ${child.pid}:`]));
      process.kill(pid, "SIGKILL");
      await expect.poll(() => isRunning(pid)).toBe(false);
    },
    async quit(): Promise<void> {
      await self.run("end", { reason: "other" });
      await self.kill();
    },
  };
  // With no end, the sidecar would write into the home folder after that is deleted.
  if (!options.lasting) onTestFinished(() => (child.signalCode ? undefined : self.quit()));
  return self;
}

export type FakeClient = ReturnType<typeof newClient>;

/** A client that has begun its first turn, under this name. */
export async function working(
  place: Pick<Workplace, "user" | "repo">,
  name: string,
  options: ClientOptions = {},
) {
  const client = newClient(place, { ...options, env: { AGENT_NAME: name, ...options.env } });
  await client.begin();
  return client;
}
