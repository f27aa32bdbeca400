import { execFile } from "node:child_process";
import { once } from "node:events";
import { chmod, readFile, stat, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { type Runtime, startRuntime } from "../../cli/serve/runtime.ts";
import type { Migration } from "../../cli/serve/worker-build.ts";
import { EXIT } from "../../cli/system/exit.ts";
import { findProcess, modeOf, temporaryFolder } from "../support/machine.ts";
import { type LaunchOptions, launch, startTestServer, type TestServer } from "../support/server.ts";

const run = promisify(execFile);

async function started(options?: LaunchOptions): Promise<TestServer> {
  const server = await startTestServer(options);
  onTestFinished(server.dispose);
  return server;
}

/** Expects the command to fail with one line, and returns the line. */
async function refusal(flags: string[], env?: Record<string, string>): Promise<string> {
  const launched = await launch(["--port", "0", "--data", await temporaryFolder(), ...flags], {
    env,
  });
  onTestFinished(() => void launched.child.kill());
  expect(await launched.ended).toBeOneOf([EXIT.failed, EXIT.usage]);
  expect(launched.output).toMatch(/^.+\n$/);
  return launched.output;
}

function call(url: string, key: string, method = "GET", body?: object): Promise<Response> {
  const headers = { Authorization: `Bearer ${key}`, "Content-Type": "application/json" };
  return fetch(url, { method, headers, body: body && JSON.stringify(body) });
}

async function healthStatus(server: TestServer, key: string): Promise<number> {
  return (await call(`${server.url}/v1/health`, key)).status;
}

async function makeKey(server: TestServer): Promise<{ id: string; token: string }> {
  const response = await call(`${server.url}/v1/keys`, server.rootToken, "POST", { name: "spare" });
  return JSON.parse(await response.text());
}

describe("a first start", () => {
  let server: TestServer;
  beforeAll(async () => {
    server = await startTestServer();
  });
  afterAll(() => server.dispose());

  async function paste(start: string, { before = "", after = "" } = {}): Promise<string> {
    const line = server.output.split("\n").find((text) => text.trim().startsWith(start));
    return (await run("sh", ["-c", `${before}\n${line} ${after}`])).stdout;
  }

  it("prints a curl line that makes a project", async () => {
    expect(JSON.parse(await paste("curl "))).toMatchObject({ slug: "demo" });
  });

  it("prints an export line that sets the address and the key", async () => {
    const echoed = await paste("export ", { after: '; echo "$AGENT_MAIL_URL $AGENT_MAIL_TOKEN"' });
    expect(echoed).toBe(`${server.url} ${server.agentKey}\n`);
  });

  it("prints a Claude Code line whose address and header reach the tools", async () => {
    const words = await paste("claude ", { before: 'claude() { printf "%s\\n" "$@"; }' });
    const url = `${server.url}/mcp?answers=brief`;
    const header = `Authorization: Bearer ${server.agentKey}`;
    const expected = ["mcp", "add", "--transport", "http", "agent-mail", url, "--header", header];
    expect(words.trim().split("\n")).toEqual(expected);

    const request = { jsonrpc: "2.0", id: 1, method: "tools/list" };
    const response = await call(url, server.agentKey, "POST", request);
    expect(await response.text()).toContain("send_message");
  });

  it("says where the root token is without printing it", () => {
    expect(server.output).toContain(join(server.dataDir, "root-token"));
    expect(server.output).not.toContain(server.rootToken);
  });

  it("gives agents a key that cannot make keys", async () => {
    const response = await call(`${server.url}/v1/keys`, server.agentKey, "POST", { name: "more" });
    expect(response.status).toBe(403);
  });

  it("keeps the data from other users", async () => {
    const paths = [".", "state", "root-token", "agent-key"];
    const modes = await Promise.all(paths.map((path) => modeOf(join(server.dataDir, path))));
    expect(modes).toEqual([0o700, 0o700, 0o600, 0o600]);
  });

  it("leaves Miniflare's own routes to the Worker, like any unknown path", async () => {
    const unknown = await fetch(`${server.url}/unknown`);
    for (const path of ["mf/scheduled", "platform-proxy", "local/explorer"]) {
      const response = await fetch(`${server.url}/cdn-cgi/${path}`);
      expect(response.status).toBe(unknown.status);
      expect(await response.json()).toHaveProperty("error.code");
    }
  });

  it("turns a second server away from its data folder, and carries on", async () => {
    expect(await refusal(["--data", server.dataDir])).toContain("in use by another server");
    expect(await healthStatus(server, server.agentKey)).toBe(200);
  });
});

describe("refusing to start", () => {
  it("names a busy port", async () => {
    const other = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => void other.close());
    await once(other, "listening");
    const { port } = other.address() as AddressInfo;
    expect(await refusal(["--port", String(port)])).toContain(
      `Port ${port} on 127.0.0.1 is in use`,
    );
  });

  it.each([
    [["--prot", "1"], "--prot"],
    [["--port", "http"], "--port"],
    [["--port", "65536"], "--port"],
    [["--port"], "--port"],
    [["--host", ""], "--host"],
    [["--data", import.meta.filename], "--data"],
    [["stray"], "stray"],
  ])("names what is wrong with %j", async (flags, culprit) => {
    expect(await refusal(flags)).toContain(culprit);
  });

  it.each([
    ["AGENT_MAIL_TOKEN", "two words"],
    ["AGENT_MAIL_RATE_LIMIT", "0"],
    ["AGENT_MAIL_PROJECT_BYTES", "9GB"],
    ["AGENT_MAIL_ORIGINS", "https://app.example.com"],
  ])("names %s when it is %j", async (name, value) => {
    expect(await refusal([], { [name]: value })).toContain(name);
  });

  it("keeps out of a folder that an orphaned workerd still has open", async () => {
    const server = await started();
    const workerd = await findProcess(server.pid, /workerd serve/);
    process.kill(await findProcess(server.pid, /kill -KILL/), "SIGKILL");
    await server.stop("SIGKILL");
    try {
      expect(await refusal(["--data", server.dataDir])).toContain("workerd");
    } finally {
      process.kill(workerd, "SIGKILL");
    }
    await server.restart();
  });
});

describe("a restart", () => {
  it.each(["SIGTERM", "SIGKILL"] as const)("after %s keeps keys and data", async (signal) => {
    const server = await started();
    const { rootToken, agentKey } = server;
    const project = `${server.url}/v1/projects/demo`;
    await call(`${server.url}/v1/projects`, agentKey, "POST", { human_key: "demo" });
    await call(`${project}/agents`, agentKey, "POST", { name: "Ada", program: "p", model: "m" });

    await server.stop(signal);
    await server.restart();

    expect(server).toMatchObject({ rootToken, agentKey });
    expect(await (await call(`${project}/agents`, agentKey)).text()).toContain('"Ada"');
  });

  it("replaces an agents' key that was revoked", async () => {
    const server = await started();
    const { id, token } = await makeKey(server);
    await writeFile(join(server.dataDir, "agent-key"), token);
    await call(`${server.url}/v1/keys/${id}`, server.rootToken, "DELETE");

    await server.restart();

    expect(server.agentKey).not.toBe(token);
    expect(await healthStatus(server, server.agentKey)).toBe(200);
  });

  it("reads secrets that an editor saved again, and makes them private", async () => {
    const server = await started();
    const { rootToken, agentKey } = server;
    const paths = ["root-token", "agent-key"].map((name) => join(server.dataDir, name));
    for (const path of paths) {
      await writeFile(path, `\uFEFF${(await readFile(path, "utf8")).trim()}\r\n`);
      await chmod(path, 0o644);
    }

    await server.restart();

    expect(server.agentKey).toBe(agentKey);
    expect(await healthStatus(server, rootToken)).toBe(200);
    expect(await Promise.all(paths.map(modeOf))).toEqual([0o600, 0o600]);
  });
});

it("takes the root token from the environment, and neither prints nor keeps it", async () => {
  const server = await started({ env: { AGENT_MAIL_TOKEN: "from-the-environment" } });
  expect(await healthStatus(server, "from-the-environment")).toBe(200);
  expect(server.output).not.toContain("from-the-environment");
  await expect(stat(join(server.dataDir, "root-token"))).rejects.toThrow("ENOENT");
});

it("does not make an agent's exported key the root token", async () => {
  const { agentKey } = await started();
  const server = await started({ env: { AGENT_MAIL_TOKEN: agentKey } });
  expect(await healthStatus(server, agentKey)).toBe(401);
  expect(server.output).toContain("AGENT_MAIL_TOKEN holds a client's key");
  expect(server.output).toContain(join(server.dataDir, "root-token"));
});

describe("the runtime", () => {
  const script = `export default {
    async fetch(request, env) {
      const { pathname, searchParams } = new URL(request.url);
      if (pathname === "/throw") throw new Error("a private detail");
      if (pathname === "/fetch") return fetch(searchParams.get("url"));
      const sql = "SELECT name FROM sqlite_master WHERE name LIKE 'step%' ORDER BY name";
      return Response.json((await env.DB.prepare(sql).raw()).flat());
    },
  };`;
  const first = { name: "0000_first.sql", statements: ["CREATE TABLE step1 (a)"] };
  const second = { name: "0001_second.sql", statements: ["CREATE TABLE step2 (a)"] };

  function serve(stateDir: string, DB: Migration[], objects: string[] = []): Promise<Runtime> {
    const env = { DB: { type: "d1", id: "db" } } as const;
    const config = { name: "probe", compatibilityDate: "2026-12-01", env };
    const worker = { config, script, databaseMigrations: { DB }, objectMigrations: objects };
    return startRuntime({ worker, stateDir, host: "127.0.0.1", port: 0 });
  }

  async function tablesAfter(stateDir: string, DB: Migration[], objects?: string[]) {
    const runtime = await serve(stateDir, DB, objects);
    return fetch(runtime.url)
      .then((response) => response.json())
      .finally(runtime.stop);
  }

  it("applies each migration once, and all of it or none", async () => {
    const stateDir = await temporaryFolder();
    const broken = { ...second, statements: [...second.statements, "NOT SQL"] };
    await expect(serve(stateDir, [first, broken])).rejects.toThrow("syntax error");
    expect(await tablesAfter(stateDir, [first])).toEqual(["step1"]);
    expect(await tablesAfter(stateDir, [first, second])).toEqual(["step1", "step2"]);
  });

  it("refuses state that a newer version has migrated", async () => {
    const stateDir = await temporaryFolder();
    await tablesAfter(stateDir, [first, second], ["0000_object.sql"]);
    await expect(serve(stateDir, [first], ["0000_object.sql"])).rejects.toThrow(/newer.*_second/);
    await expect(serve(stateDir, [first, second])).rejects.toThrow(/newer.*_object/);
  });

  it("refuses outbound fetches and shows no error page", async () => {
    const runtime = await serve(await temporaryFolder(), []);
    onTestFinished(runtime.stop);
    expect((await fetch(`${runtime.url}/fetch?url=${runtime.url}`)).status).toBe(403);

    const thrown = await fetch(`${runtime.url}/throw`, { headers: { Accept: "text/html" } });
    expect(thrown.status).toBe(500);
    expect(await thrown.text()).not.toMatch(/private detail|worker\.js/);
  });
});
