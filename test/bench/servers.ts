import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Pool } from "undici";
import { newRootToken } from "../../cli/serve/credentials.ts";
import { startRuntime } from "../../cli/serve/runtime.ts";
import { startServer } from "../../cli/serve/server.ts";
import { loadWorkerBuild } from "../../cli/serve/worker-build.ts";
import { registerAgent } from "../../contract/agents.ts";
import { ensureProject, projectStatus } from "../../contract/projects.ts";
import { searchMessages } from "../../contract/search.ts";
import { bundleWorker } from "../../scripts/build.ts";
import { Client, Refusal, type Transport } from "./client.ts";

/** The product or the floor, running on loopback with data of its own. */
export interface Server {
  url: string;
  /** Without a token, it uses the agents' key. */
  client(transport: Transport, token?: string): Client;
  createProject(key: string, agents: readonly string[]): Promise<void>;
  /** Returns once the project has no background work left. */
  settle(key: string): Promise<void>;
  stop(): Promise<void>;
}

export interface Product extends Server {
  rootToken: string;
  agentKey: string;
  /** Like `settle`, but leaves the archive behind. */
  settleSearch(key: string): Promise<void>;
}

/** The product inside `day/worker.ts`. */
export type Metered = Pick<Product, "url" | "rootToken" | "stop">;

const HOST = "127.0.0.1";
const TIMEOUT_MS = 120_000;

const FLOOR_INDEX = `create virtual table message_text using fts5(subject, body,
  project unindexed, id unindexed, sender unindexed, thread unindexed, created unindexed)`;

const scratch = mkdtempSync(join(tmpdir(), "agent-mail-bench-"));
// Not in a `finally`, because Miniflare answers Ctrl-C by exiting at once.
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 3 }));

function poolFor(url: string): Pool {
  // workerd drops a connection after five idle seconds, which would race with a new request.
  return new Pool(url, {
    keepAliveTimeout: 2000,
    headersTimeout: TIMEOUT_MS,
    bodyTimeout: TIMEOUT_MS,
  });
}

export async function startProduct(vars: Record<string, string> = {}): Promise<Product> {
  const { url, rootToken, agentKey, stop } = await startServer({
    host: HOST,
    port: 0,
    dataDir: mkdtempSync(join(scratch, "product-")),
    vars: { AGENT_MAIL_RATE_LIMIT: String(Number.MAX_SAFE_INTEGER), ...vars },
  });
  const pool = poolFor(url);
  const rest = new Client(pool, agentKey, "REST");

  async function drainHistory(project_key: string): Promise<void> {
    await rest.call(searchMessages, { project_key, query: "x0" }).catch((error: unknown) => {
      // One search writes only so many batches.
      if (!(error instanceof Refusal && error.code === "SEARCH_UNAVAILABLE")) throw error;
    });
  }

  async function drainArchive(key: string): Promise<void> {
    const { statusCode, body } = await pool.request({
      method: "GET",
      path: `/v1/projects/${key}/archive.git/info/refs?service=git-upload-pack`,
      headers: { authorization: `Bearer ${rootToken}` },
    });
    const text = await body.text();
    // One fetch commits only so many batches.
    if (statusCode !== 200 && statusCode !== 503) throw new Error(`The archive answered ${text}`);
  }

  // Waiting for the alarm would time its delay. A search and a git fetch start the same work now.
  async function catchUp(key: string, withArchive: boolean): Promise<void> {
    const deadlineMs = performance.now() + TIMEOUT_MS;
    while (performance.now() < deadlineMs) {
      const { history, archive } = await rest.call(projectStatus, { project_key: key });
      if (history.lag_events > 0) await drainHistory(key);
      else if (withArchive && archive.lag_events > 0) await drainArchive(key);
      else return;
    }
    throw new Error(`The search index or the archive of ${key} did not catch up.`);
  }

  return {
    url,
    rootToken,
    agentKey,
    client: (transport, token = agentKey) => new Client(pool, token, transport),
    async createProject(project_key, agents) {
      await rest.call(ensureProject, { human_key: project_key });
      for (const name of agents) {
        await rest.call(registerAgent, { project_key, name, program: "bench", model: "none" });
      }
    },
    settle: (key) => catchUp(key, true),
    settleSearch: (key) => catchUp(key, false),
    stop: () => pool.destroy().then(stop),
  };
}

export async function startMetered(): Promise<Metered> {
  const rootToken = newRootToken();
  const script = await bundleWorker("test/bench/day/worker.ts");
  const { url, stop } = await startRuntime({
    host: HOST,
    port: 0,
    stateDir: mkdtempSync(join(scratch, "metered-")),
    worker: { ...(await loadWorkerBuild()), script },
    vars: { AGENT_MAIL_TOKEN: rootToken },
  });
  return { url, rootToken, stop };
}

export async function startFloor(): Promise<Server> {
  const { compatibilityDate, compatibilityFlags } = (await loadWorkerBuild()).config;
  const { url, stop } = await startRuntime({
    host: HOST,
    port: 0,
    stateDir: mkdtempSync(join(scratch, "floor-")),
    worker: {
      script: await bundleWorker("test/bench/floor/worker.ts"),
      config: {
        name: "floor",
        compatibilityDate,
        compatibilityFlags,
        exports: { Floor: { type: "durable-object", storage: "sqlite" } },
        env: {
          PROJECT: { type: "durable-object", worker: "floor", exportName: "Floor" },
          HISTORY: { type: "d1", id: "floor-history" },
        },
      },
      databaseMigrations: { HISTORY: [{ name: "index", statements: [FLOOR_INDEX] }] },
      objectMigrations: [],
    },
  });
  const pool = poolFor(url);
  return {
    url,
    client: (transport, token = "unchecked") => new Client(pool, token, transport),
    async createProject() {},
    async settle() {},
    stop: () => pool.destroy().then(stop),
  };
}
