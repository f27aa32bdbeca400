import { once } from "node:events";
import { createServer } from "node:net";
import { type DispatchFetch, Miniflare, Response, type WorkerOptions } from "miniflare";
import { CliError, codeOf } from "../system/exit.ts";
import { serveAssets } from "./assets.ts";
import { migrate } from "./migrations.ts";
import { tieWorkerdToThisProcess } from "./watchdog.ts";
import type { WorkerBuild } from "./worker-build.ts";

export interface RuntimeOptions {
  worker: WorkerBuild;
  host: string;
  /** 0 picks a free port. */
  port: number;
  /** Where the objects, D1, R2 and KV are kept. */
  stateDir: string;
  /** Text bindings, on top of those in the build. */
  vars?: Record<string, string>;
}

export interface Runtime {
  /** An origin, with no slash at the end. */
  url: string;
  /** Calls the Worker in a way that no proxy setting can divert, whatever the host and port. */
  fetch: DispatchFetch;
  stop(): Promise<void>;
}

// A direct socket also accepts workerd's RPC protocol, and Miniflare can't turn that off. It would
// let anyone call any method of the default export, so the export it sees has nothing but `fetch`.
const FETCH_ONLY_ENTRY = `
import worker from "./worker.js";
export * from "./worker.js";
export default { fetch: (request, env, context) => worker.fetch(request, env, context) };
`;

/** Serves a built Worker on Miniflare, with its D1 migrations applied before the port opens. */
export async function startRuntime(options: RuntimeOptions): Promise<Runtime> {
  const { worker, host, port, stateDir, vars = {} } = options;
  await checkAddressIsFree(host, port);
  await migrateOffline(worker, stateDir);

  const env = { ...worker.config.env };
  for (const [name, value] of Object.entries(vars)) env[name] = { type: "text", value };
  // Offered, they would be chosen over registration, and then fail as an outside call.
  env.AGENT_MAIL_CLIENT_DOCUMENTS = { type: "text", value: "off" };
  // Webhooks are the only way out. workerd checks the address that a name resolves to.
  env.LOCAL_NETWORK = {
    type: "network",
    allow: ["public", "127.0.0.0/8", "::1/128"],
    tlsOptions: { trustBrowserCas: true },
  };
  // Miniflare's own assets would put a router in front of every API call.
  if (worker.assets && worker.assetFiles) {
    env[worker.assets.binding] = { type: "fetcher", handler: serveAssets(worker.assetFiles) };
  }
  const miniflare = createMiniflare(stateDir, {
    config: {
      ...worker.config,
      env,
      manifest: {
        mainModule: "entry.js",
        modules: {
          "entry.js": { type: "esm", contents: FETCH_ONLY_ENTRY },
          "worker.js": { type: "esm", contents: worker.script },
        },
      },
    },
    dev: {
      // This skips Miniflare's entry Worker: its cost, its debug routes and its stack-trace pages.
      unsafeDirectSockets: [{ host, port }],
      outboundService: { type: "fetcher", handler: refuseOutsideCall },
    },
  });
  try {
    const { origin } = await miniflare.unsafeGetDirectURL();
    return { url: origin, fetch: miniflare.dispatchFetch, stop: () => miniflare.dispose() };
  } catch (error) {
    await miniflare.dispose();
    throw error;
  }
}

/** The Worker is left out, so that no request or alarm can meet a half-migrated database. */
async function migrateOffline(worker: WorkerBuild, stateDir: string): Promise<void> {
  const { name, compatibilityDate, env = {} } = worker.config;
  const databases = Object.entries(env).filter(([binding]) => binding in worker.databaseMigrations);
  const miniflare = createMiniflare(stateDir, {
    config: {
      name,
      compatibilityDate,
      env: Object.fromEntries(databases),
      manifest: {
        mainModule: "idle.js",
        modules: { "idle.js": { type: "esm", contents: "export default {};" } },
      },
    },
  });
  try {
    await migrate(miniflare, worker, stateDir);
  } finally {
    await miniflare.dispose();
  }
}

function createMiniflare(stateDir: string, worker: WorkerOptions): Miniflare {
  tieWorkerdToThisProcess();
  return new Miniflare({
    // Miniflare's own control socket, which stays on loopback whatever host the Worker is served on.
    host: "127.0.0.1",
    port: 0,
    cf: false,
    telemetry: { enabled: false },
    enableDevRegistry: false,
    logRequests: false,
    // Miniflare's own handler colours each line, after which it is no longer JSON.
    // NOSENTRY is how workerd marks its own remarks that need no action.
    handleStructuredLogs: ({ message }) => {
      if (!message.startsWith("NOSENTRY ")) console.error(message);
    },
    resourcePersistencePath: stateDir,
    workers: [worker],
  });
}

function refuseOutsideCall(): Response {
  return new Response("The local server calls nothing but webhooks.", { status: 403 });
}

/** workerd reports a bad address as a dump of its log, and only after the migrations have run. */
async function checkAddressIsFree(host: string, port: number): Promise<void> {
  const probe = createServer((socket) => socket.destroy()).listen(port, host);
  try {
    await once(probe, "listening");
  } catch (error) {
    const code = codeOf(error) ?? error;
    throw new CliError(
      code === "EADDRINUSE"
        ? `Port ${port} on ${host} is in use. Stop what is using it, or choose another with --port.`
        : `Cannot listen on ${host}, port ${port} (${code}). Check --host and --port.`,
    );
  }
  await once(probe.close(), "close");
}
