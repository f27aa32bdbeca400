import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { countTokens } from "gpt-tokenizer";
import { parse as parseToml } from "smol-toml";
import { expect, it, onTestFinished } from "vitest";
import { cutOff, dropped, type Fault, replaced, startProxy } from "../support/proxy.ts";
import { sharedServer } from "../support/shared-server.ts";
import { PATIENTLY } from "../support/team.ts";
import { newWorkplace, type Workplace } from "../support/workplace.ts";

const server = await sharedServer();

/** Runs `init`, and starts the bridge as the file that it wrote says to. */
async function connect({ user, repo }: Workplace, url: string, ...flags: string[]) {
  await user.run(["init", "claude", "gemini", ...flags], { cwd: repo });
  const settings = JSON.parse(await readFile(join(user.home, ".claude.json"), "utf8"));
  const { command, args } = settings.mcpServers["agent-mail"];
  const env = { ...user.env, AGENT_MAIL_URL: url, AGENT_NAME: "Ada" } as Record<string, string>;
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(new StdioClientTransport({ command, args, env, cwd: repo }));
  return client;
}

async function approvedIn({ user: { home } }: Workplace): Promise<string[]> {
  const claude = JSON.parse(await readFile(join(home, ".claude/settings.json"), "utf8"));
  const { rule } = parseToml(
    await readFile(join(home, ".gemini/policies/agent-mail.toml"), "utf8"),
  );
  const names = claude.permissions.allow.map((name) => name.replace("mcp__agent-mail__", ""));
  expect(rule[0].toolName.toSorted()).toEqual(names.toSorted());
  return names;
}

it("lists the everyday tools in 1,800 tokens, and approves those", async () => {
  const place = await newWorkplace(server);
  const { tools } = await (await connect(place, server.url)).listTools();

  expect(countTokens(JSON.stringify(tools))).toBeLessThanOrEqual(1800);
  expect(await approvedIn(place)).toEqual(tools.map(({ name }) => name));
});

it("spells paths as git does for a tool that goes through call_tool", async () => {
  const place = await newWorkplace(server);
  const client = await connect(place, server.url);
  await client.callTool({ name: "file_reservation_paths", arguments: { paths: ["a.ts"] } });
  const renew = { name: "renew_file_reservations", arguments: { paths: ["docs/../a.ts"] } };

  const { content } = await client.callTool({ name: "call_tool", arguments: renew });

  expect(content).toMatchObject([{ text: expect.stringMatching(/^Renewed .*a\.ts/) }]);
});

it("lists every tool once init is told to, and still asks before one that erases", async () => {
  const place = await newWorkplace(server);
  await place.user.run(["init", "claude", "gemini", "--tools", "all"], { cwd: place.repo });
  const { tools } = await (await connect(place, server.url)).listTools();
  const approved = await approvedIn(place);

  expect(approved).toContain("list_queues");
  for (const name of ["delete_project", "redact_message", "force_release_file_reservation"]) {
    expect(tools.map((tool) => tool.name)).toContain(name);
    expect(approved).not.toContain(name);
  }
  expect((await place.user.run(["init", "--tools", "some"], { cwd: place.repo })).code).toBe(2);
});

it("neither repeats a send nor loses mail when answers are lost", async () => {
  const place = await newWorkplace(server);
  const faults: Fault[] = [];
  const proxy = await startProxy(server.url, ({ sent }) =>
    sent.includes("tools/call") ? faults.shift() : undefined,
  );
  const client = await connect(place, proxy.url);
  const call = async (name: string, args: Record<string, unknown>): Promise<string> =>
    (await client.callTool({ name, arguments: args })).content[0].text;
  const letter = { sender_name: "Ada", to: ["Bo"], subject: "Once", body_md: "Only" };

  faults.push(dropped, cutOff, replaced(502, "text/html", "Bad gateway"));
  expect(await call("send_message", letter)).toBe("Sent #1 to Bo.");

  // The bridge gives up, and the model tries again by itself.
  faults.push(dropped, dropped, dropped, dropped);
  await expect(call("send_message", letter)).rejects.toThrow();
  expect(await call("send_message", letter)).toBe("Sent #2 to Bo.");
  expect(await call("send_message", letter)).toBe("Sent #3 to Bo.");

  await place.mailAda("Precious");
  faults.push(dropped);
  const unread = { agent_name: "Ada", unread_only: true, mark_read: true };
  expect(await call("fetch_inbox", unread)).toContain("Precious");
  expect(await call("fetch_inbox", unread)).toBe("No unread mail.");
});

it("refuses a number that it would alter, from a client that can send one", async () => {
  const { user, repo } = await newWorkplace(server);
  const bridge = spawn("agent-mail", ["hook", "mcp"], { cwd: repo, env: user.env });
  onTestFinished(() => void bridge.stdin.end());
  let answer = "";
  bridge.stdout.on("data", (chunk) => (answer += chunk));
  const params = '{"name":"send_message","arguments":{"payload":{"id":1234567890123456789}}}';

  bridge.stdin.write(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":${params}}\n`);

  await expect.poll(() => answer, PATIENTLY).toContain("can't be kept exactly");
});
