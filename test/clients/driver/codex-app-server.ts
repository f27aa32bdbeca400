// Codex's terminal interface is a client of its app server, which is what runs the conversation,
// its hooks and its MCP servers. The tests take the interface's place.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { MODULES } from "../install.ts";
import { type Place, type Running, until } from "./client.ts";

function connect({ cwd, env }: Place) {
  // The command on the PATH is a launcher, and a kill must reach the program itself.
  const [program = "codex"] = globSync("@openai/codex-*/vendor/*/bin/codex", { cwd: MODULES });
  const child = spawn(join(MODULES, program), ["app-server"], { cwd, env });
  const exited = once(child, "exit");
  const answers = new Map<string, { result?: unknown; error?: object }>();
  const state = {
    threadId: "",
    turnId: "",
    turnsEnded: 0,
    screen: "",
    starting: new Set<string>(),
  };
  const post = (message: object) => child.stdin.write(`${JSON.stringify(message)}\n`);

  child.stdin.on("error", () => {});
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    state.screen += text;
  });
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id, method, params, ...answer } = JSON.parse(line);
    if (!method) answers.set(id, answer);
    // All that it ever asks for is an approval.
    else if (id !== undefined) post({ id, result: { action: "decline", decision: "decline" } });
    else if (method === "warning") state.screen += `${params.message}\n`;
    else if (method === "mcpServer/startupStatus/updated") {
      if (params.status === "starting") state.starting.add(params.name);
      else state.starting.delete(params.name);
    } else if (method === "hook/completed") {
      for (const { kind, text } of params.run.entries) {
        if (kind !== "context") state.screen += `${text}\n`;
      }
    } else if (params?.threadId !== state.threadId) return;
    else if (method === "turn/started") state.turnId = params.turn.id;
    else if (method === "turn/completed") {
      state.turnId = "";
      state.turnsEnded += 1;
    }
  });

  async function call<Result>(method: string, params: object): Promise<Result> {
    const id = crypto.randomUUID();
    post({ id, method, params });
    await until(method, () => answers.has(id), state);
    const { result, error } = answers.get(id) ?? {};
    if (error) throw new Error(`${method} failed: ${JSON.stringify(error)}`);
    return result as Result;
  }

  async function quit(): Promise<void> {
    child.stdin.end();
    await exited;
  }

  async function kill(): Promise<void> {
    child.kill("SIGKILL");
    await exited;
    state.turnId = "";
  }

  const ready = call("initialize", { clientInfo: { name: "tests", version: "1" } });
  return { state, ready, call, quit, kill };
}

/** Does what a person does with /hooks. */
export async function trustHooks(place: Place): Promise<void> {
  const { ready, call, quit } = connect(place);
  await ready;
  type Listed = { data: { hooks: { key: string; currentHash: string }[] }[] };
  const { data } = await call<Listed>("hooks/list", { cwds: [place.cwd] });
  const trusted = data
    .flatMap(({ hooks }) => hooks)
    .map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]);
  const value = Object.fromEntries(trusted);
  await call("config/value/write", { keyPath: "hooks.state", mergeStrategy: "upsert", value });
  await quit();
}

/** The conversation that each session's folder last had open. */
const lastThreads = new Map<string, string>();

export async function openAppServer(place: Place, resume: boolean): Promise<Running> {
  const { state, ready, call, quit, kill } = connect(place);
  const { cwd, folder } = place;

  async function enter(method: string, params: object): Promise<void> {
    state.threadId = (await call<{ thread: { id: string } }>(method, params)).thread.id;
    lastThreads.set(folder, state.threadId);
  }

  const onThread = (method: string, params = {}) =>
    call<void>(method, { threadId: state.threadId, ...params });

  await ready;
  if (resume) await enter("thread/resume", { threadId: lastThreads.get(folder) });
  else await enter("thread/start", { cwd });
  return {
    // The terminal interface holds a prompt back until the MCP servers have started.
    get busy() {
      return state.turnId !== "" || state.starting.size > 0;
    },
    get screen() {
      return state.screen;
    },
    send: (text) => onThread("turn/start", { input: [{ type: "text", text }] }),
    interrupt: () => onThread("turn/interrupt", { turnId: state.turnId }),
    async compact() {
      const before = state.turnsEnded;
      await onThread("thread/compact/start");
      await until("compaction", () => state.turnsEnded > before, state);
    },
    async clear() {
      await onThread("thread/unsubscribe");
      await enter("thread/start", { cwd, sessionStartSource: "clear" });
    },
    quit,
    kill,
  };
}
