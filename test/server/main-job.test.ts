import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { expect, it, onTestFinished } from "vitest";
import { clientFor, rpc } from "../support/requests.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

async function officialClient(mode, era) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  const requestInit = { headers: { authorization: `Bearer ${server.agentKey}` } };
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`${server.url}/mcp`), { requestInit }),
  );
  onTestFinished(() => client.close());
  expect(client.getProtocolEra()).toBe(era);
  // Once it has the list, the client holds every result to its output schema.
  await client.listTools();
  return (name, args) => client.callTool({ name, arguments: args });
}

async function curl(name, args) {
  const header = `Authorization: Bearer ${server.agentKey}`;
  const body = rpc("tools/call", { name, arguments: args });
  const { stdout } = await promisify(execFile)("curl", [
    "-sS",
    `${server.url}/mcp`,
    "-H",
    header,
    "-d",
    body,
  ]);
  return JSON.parse(stdout).result;
}

it.each([
  ["the official client of 2025", () => officialClient("legacy", "legacy")],
  ["the official client of 2026", () => officialClient("auto", "modern")],
  ["plain curl", () => curl],
])("two agents coordinate through %s", async (label, connect) => {
  const callTool = await connect();
  const human_key = `/data/projects/${label}`;
  const call = async (name, args) => {
    const result = await callTool(name, args);
    expect(result.isError, result.content[0].text).toBe(false);
    return result.structuredContent;
  };
  const inProject = (name, args) => call(name, { project_key: human_key, ...args });
  const profile = { program: "claude-code", model: "opus" };

  await call("ensure_project", { human_key });
  const { name: asker } = await inProject("register_agent", profile);
  const { agent } = await call("macro_start_session", {
    human_key,
    ...profile,
    task_description: "Login",
  });
  const { id } = await inProject("send_message", {
    sender_name: asker,
    to: [agent.name],
    subject: "Sessions",
    body_md: "Cookies or JWT for authentication?",
  });
  const paths = ["src/api/*.py", "src/routes/*.py"];
  const reserve = (agent_name) =>
    inProject("file_reservation_paths", { agent_name, paths, ttl_seconds: 3600, exclusive: true });
  expect((await reserve(asker)).granted).toHaveLength(2);
  expect((await reserve(agent.name)).code).toBe("FILE_RESERVATION_CONFLICT");
  expect((await inProject("release_file_reservations", { agent_name: asker })).released).toBe(2);

  const mine = { agent_name: agent.name };
  const inbox = await inProject("fetch_inbox", {
    ...mine,
    since_ts: "2025-01-15T10:00:00Z",
    include_bodies: true,
  });
  expect(inbox.result).toMatchObject([
    { id, from: asker, body_md: "Cookies or JWT for authentication?" },
  ]);
  expect((await inProject("acknowledge_message", { ...mine, message_id: id })).acknowledged).toBe(
    true,
  );
  const reply = await inProject("reply_message", {
    message_id: id,
    sender_name: agent.name,
    body_md: "Cookies.",
  });
  expect(reply).toMatchObject({ to: [asker], reply_to: id });
  const hits = await inProject("search_messages", { query: "authentication AND JWT", limit: 10 });
  expect(hits.result).toMatchObject([{ id }]);
});

it.each(["SIGTERM", "SIGKILL"])("loses nothing across a restart by %s", async (signal) => {
  const { rest } = clientFor((path, init) => fetch(server.url + path, init), server.agentKey);
  const agent_name = "deploy-coordinator";
  const call = (name, args) => rest(name, { project_key: signal, agent_name, ...args });
  const send = (idempotency_key) =>
    call("send_message", { to: agent_name, subject: "s", body_md: "needle", idempotency_key });
  await rest("macro_start_session", {
    human_key: signal,
    program: "test",
    model: "none",
    agent_name,
  });
  await call("file_reservation_paths", { paths: ["src/**"] });
  await call("acknowledge_message", { message_id: (await send("first")).id });
  const last = await send("last");
  const state = () =>
    Promise.all([call("fetch_inbox"), rest("list_file_reservations", { project_key: signal })]);
  const before = await state();

  await server.stop(signal);
  await server.restart();

  expect(await state()).toEqual(before);
  expect(await send("last")).toEqual(last);
  expect((await send("next")).id).toBe(last.id + 1);
  expect((await call("search_messages", { query: "needle" })).result).toHaveLength(3);
});
