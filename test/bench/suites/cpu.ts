// The CPU time of everyday requests, each as the first in an isolate and then warm. Linux only.
import assert from "node:assert/strict";
import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { Miniflare } from "miniflare";
import { serveAssets } from "../../../cli/serve/assets.ts";
import { loadWorkerBuild } from "../../../cli/serve/worker-build.ts";
import { clientFor, restRequest, rpc } from "../../support/requests.ts";
import type { Bench } from "../bench.ts";
import { median } from "../measure.ts";
import { whole } from "../report.ts";

const MOST_MS = 10;
const WARM_CALLS = 15;
const ROOT_TOKEN = "root-token-for-the-cpu-benchmark-only";
const PROFILE = { program: "bench", model: "none" };

type Request = { path: string } & RequestInit;

function mcp(method: string, params: object, headers = {}): Request {
  return { path: "/mcp?answers=brief", method: "POST", body: rpc(method, params), headers };
}

function mcp2026(method: string, params: { name?: string; arguments?: object }): Request {
  const version = "2026-07-28";
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientInfo": { name: "bench", version: "1" },
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const named = params.name && { "mcp-name": params.name };
  const headers = { "mcp-protocol-version": version, "mcp-method": method, ...named };
  return mcp(method, { ...params, _meta }, headers);
}

function requestsOf({ prose, random }: Bench): Record<string, Request> {
  const inProject = { project_key: "app" };
  const ada = { ...inProject, agent_name: "ada" };
  const mail = { ...inProject, sender_name: "ada", to: ["bo"], subject: "Plan" };
  const send = { ...mail, body_md: prose.words(random, 150) };
  const tool = (name: string, args: object) => mcp("tools/call", { name, arguments: args });
  const clientInfo = { name: "bench", version: "1" };
  const files = [{ path: "src/a.ts", checkout: "checkout-1", stamp: "1" }];
  return {
    initialize: mcp("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo }),
    "tools/list": mcp("tools/list", {}),
    "tools/list, all tools": { ...mcp("tools/list", {}), path: "/mcp?tools=all" },
    "tools/list, 2026": mcp2026("tools/list", {}),
    "MCP macro_start_session": tool("macro_start_session", {
      human_key: "app",
      agent_name: "ada",
      ...PROFILE,
    }),
    "MCP send_message": tool("send_message", send),
    "MCP send_message, 2026": mcp2026("tools/call", { name: "send_message", arguments: send }),
    "MCP fetch_inbox": tool("fetch_inbox", { ...inProject, agent_name: "bo" }),
    "MCP file_reservation_paths": tool("file_reservation_paths", { ...ada, paths: ["docs/**"] }),
    "MCP search_messages": tool("search_messages", { ...inProject, query: "plan" }),
    "MCP claim_task that times out": tool("claim_task", { ...ada, queue: "q", wait_seconds: 1 }),
    "REST send_message": restRequest("send_message", send),
    "REST fetch_inbox": restRequest("fetch_inbox", { ...inProject, agent_name: "bo" }),
    "REST check_edit": restRequest("check_edit", { ...inProject, session_id: "session-1", files }),
    "REST search_workspace": restRequest("search_workspace", { query: "plan" }),
    "/openapi.json": { path: "/openapi.json" },
    "/docs": { path: "/docs" },
  };
}

/** One workerd, in which `fresh` isolates have served nothing and share the first one's object. */
async function startIsolates(fresh: number) {
  const { config, script, databaseMigrations, assetFiles } = await loadWorkerBuild();
  const names = [config.name, ...Array.from({ length: fresh }, (_, at) => `fresh-${at}`)];
  const children: ChildProcess[] = [];
  const note = (message) => children.push(message.process);
  subscribe("child_process", note);
  const miniflare = new Miniflare({
    cf: false,
    telemetry: { enabled: false },
    enableDevRegistry: false,
    logRequests: false,
    workers: names.map((name) => ({
      config: {
        ...config,
        name,
        exports: name === config.name ? config.exports : undefined,
        env: {
          ...config.env,
          ASSETS: { type: "fetcher", handler: serveAssets(assetFiles) },
          AGENT_MAIL_TOKEN: { type: "text", value: ROOT_TOKEN },
        },
        manifest: { mainModule: "w.js", modules: { "w.js": { type: "esm", contents: script } } },
      },
      dev: { unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }] },
    })),
  });
  await miniflare.ready.finally(() => unsubscribe("child_process", note));
  for (const [binding, migrations] of Object.entries(databaseMigrations)) {
    const database = await miniflare.getD1Database(binding);
    for (const sql of migrations.flatMap(({ statements }) => statements)) {
      await database.prepare(sql).run();
    }
  }
  const { pid } = children.find(({ spawnfile }) => basename(spawnfile) === "workerd");
  const urls = await Promise.all(names.map((name) => miniflare.unsafeGetDirectURL(name)));
  return {
    origins: urls.map(({ origin }) => origin),
    /** Of the thread that runs all JavaScript. */
    cpuMs: () => Number.parseInt(readFileSync(`/proc/${pid}/schedstat`, "utf8"), 10) / 1e6,
    [Symbol.asyncDispose]: () => miniflare.dispose(),
  };
}

/** For each request, its first time in an isolate, with the directory to read, and its usual time. */
async function measure(requests: Request[]): Promise<number[][]> {
  await using workerd = await startIsolates(requests.length);
  console.log(
    `\nStarting took ${whole(workerd.cpuMs() / workerd.origins.length)} ms of CPU for each isolate, of the 1,000 allowed.`,
  );
  const [warm, ...fresh] = workerd.origins;
  const at = (origin: string, token: string) =>
    clientFor((path, init) => fetch(origin + path, init), token);
  const root = at(warm, ROOT_TOKEN);
  await root.rest("ensure_project", { human_key: "app" });
  const { token } = await root.rest("create_key", { name: "agents" });
  const call = (name: string, args: object) =>
    at(warm, token).rest(name, { project_key: "app", ...PROFILE, ...args });
  for (const name of ["ada", "bo"]) await call("register_agent", { name });

  async function cpuOf(origin: string, { path, ...init }: Request): Promise<number> {
    if (path.endsWith("/edits"))
      await call("open_session", {
        session_id: "session-1",
        checkout: "checkout-1",
        state: "working",
      });
    const fromMs = workerd.cpuMs();
    const response = await at(origin, token).http(path, init);
    const text = await response.text();
    const ms = workerd.cpuMs() - fromMs;
    assert.ok(response.ok && !text.includes('"isError":true'), text);
    return ms;
  }

  const figures: number[][] = [];
  for (const [place, request] of requests.entries()) {
    const times: number[] = [];
    const calls = String(request.body).includes("wait_seconds") ? 3 : WARM_CALLS;
    for (let count = 0; count < calls; count++) times.push(await cpuOf(warm, request));
    // A new key makes the isolate forget what it knew of the directory, as 30 seconds would.
    await root.rest("create_key", { name: "another" });
    const uncachedMs = await cpuOf(warm, request);
    figures.push([await cpuOf(fresh[place], request), uncachedMs, median(times)]);
  }
  return figures;
}

export async function run(bench: Bench): Promise<void> {
  if (process.platform !== "linux") return console.log("\nSkipped: it reads Linux's /proc.");
  const requests = requestsOf(bench);
  const rounds: number[][][] = [];
  while (rounds.length < (bench.quick ? 1 : 3)) rounds.push(await measure(Object.values(requests)));

  const addRow = bench.report.table(
    "CPU ms of a request. It includes the warm object and the local D1, which Cloudflare counts apart",
    ["Request", "First in an isolate", "After 30 idle seconds", "Warm"],
  );
  for (const [place, name] of Object.keys(requests).entries()) {
    const medians = [0, 1, 2].map((at) => median(rounds.map((round) => round[place][at])));
    addRow([name, ...medians.map((ms) => ms.toFixed(1))], {
      target: `< ${MOST_MS}`,
      met: Math.max(...medians) < MOST_MS,
    });
  }
}
