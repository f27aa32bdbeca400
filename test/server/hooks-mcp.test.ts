import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, it, onTestFinished } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace, type Workplace } from "../support/workplace.ts";

const server = await sharedServer();

/** Connects as a client does after init, with the key only in the saved settings. */
async function connect({ user, repo, write }: Workplace, options = {}): Promise<Client> {
  const saved = JSON.stringify({ url: server.url, token: server.agentKey });
  await write({ ".config/agent-mail/settings.json": saved }, user.home);
  const client = new Client({ name: "test", version: "1" }, options);
  onTestFinished(() => client.close());
  const env = { HOME: user.home, PATH: String(user.env.PATH) };
  const args = ["hook", "mcp", repo];
  await client.connect(
    new StdioClientTransport({ command: "agent-mail", args, env, cwd: user.home }),
  );
  return client;
}

const ERAS = [
  ["2025-11-25", {}],
  ["2026-07-28", { versionNegotiation: { mode: { pin: "2026-07-28" } } }],
] as const;

it.each(ERAS)("serves MCP %s, pinned to the checkout's project", async (version, options) => {
  const place = await newWorkplace(server);
  const client = await connect(place, options);
  await place.mailAda("Grüße\nfrom Bo");

  expect(client.getNegotiatedProtocolVersion()).toBe(version);
  const inbox = await client.callTool({ name: "fetch_inbox", arguments: { agent_name: "Ada" } });
  expect(inbox.content).toMatchObject([{ text: expect.stringContaining("Grüße") }]);
  const elsewhere = await client.callTool({
    name: "list_agents",
    arguments: { project_key: "other" },
  });
  expect(JSON.stringify(elsewhere.content)).toContain("pinned");
});

it.each(ERAS)("in %s, answers during a wait, and drops a cancelled one", async (_, options) => {
  const place = await newWorkplace(server);
  const client = await connect(place, options);
  await place.reserve("Bo", ["a.ts"]);
  const waits = async () => {
    const { content } = await client.callTool({ name: "list_reservation_waits" });
    return content[0].text.match(/waits for/g)?.length ?? 0;
  };
  const cancel = new AbortController();
  const request = { agent_name: "Ada", paths: ["a.ts"], wait_seconds: 50 };
  const waiting = client.callTool(
    { name: "file_reservation_paths", arguments: request },
    { signal: cancel.signal },
  );

  await expect.poll(waits, { timeout: 20_000 }).toBe(1);
  cancel.abort();
  await expect(waiting).rejects.toThrow();
  await expect.poll(waits, { timeout: 20_000 }).toBe(0);
});

it("fails a call while the server is away, and then carries on", async () => {
  const client = await connect(await newWorkplace(server));
  await server.stop();
  await expect(client.callTool({ name: "list_agents" })).rejects.toThrow("agent-mail doctor");
  await server.restart();
  expect(JSON.stringify(await client.callTool({ name: "list_agents" }))).toContain("Ada");
});

it("ends when its client closes the input", async () => {
  const { user, repo } = await newWorkplace(server);
  expect(await user.run(["hook", "mcp"], { cwd: repo })).toEqual({
    code: 0,
    stdout: "",
    stderr: "",
  });
});
