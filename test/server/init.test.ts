import { chmod, cp, lstat, readFile, rm, stat, symlink } from "node:fs/promises";
import { join } from "node:path";
import { parse as parseJsonc } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { describe, expect, it } from "vitest";
import { COMMAND_DIR } from "../../scripts/build-command.ts";
import { CLIENTS } from "../support/fake-client.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace } from "../support/workplace.ts";

const ENTRY = { command: "agent-mail", args: expect.arrayContaining(["hook", "mcp"]) };

const server = await sharedServer();

async function setUp(files: Record<string, string | Uint8Array> = {}) {
  const place = await newWorkplace(server);
  const { user, repo } = place;
  await place.write(files);
  const read = (name: string) => readFile(join(repo, name), "utf8");
  return {
    ...place,
    read,
    json: async (name: string) => parseJsonc((await read(name)).replace(/^\uFEFF/, "")),
    init: (...args: string[]) => user.run(["init", ...args], { cwd: repo }),
    changed: () => user.git(repo, "status", "--porcelain", "--untracked-files=all"),
  };
}

it("sets up all four clients with no key, address or path, and is safe to repeat", async () => {
  const { user, repo, init, json, read, changed } = await setUp({ "src/a.ts": "" });
  const first = await user.run(["init"], { cwd: join(repo, "src") });
  expect(first).toMatchObject({ code: 0, stdout: expect.stringContaining("example-com-team-app") });
  for (const name of [".mcp.json", ".gemini/settings.json", ".cursor/mcp.json"]) {
    expect((await json(name)).mcpServers["agent-mail"]).toMatchObject(ENTRY);
  }
  expect(parseToml(await read(".codex/config.toml"))).toMatchObject({
    mcp_servers: { "agent-mail": ENTRY },
  });
  expect((await json(".cursor/hooks.json")).version).toBe(1);
  expect(await read("AGENTS.md")).toContain("do as the refusal says");
  expect(await read("CLAUDE.md")).toBe("@./AGENTS.md\n");
  await expect(read(".git/hooks/pre-commit")).rejects.toMatchObject({ code: "ENOENT" });

  await user.git(repo, "add", "--all");
  const written = await user.git(repo, "diff", "--cached");
  for (const secret of [server.agentKey, server.url, user.home])
    expect(written).not.toContain(secret);
  await user.git(repo, "commit", "--quiet", "--message", "Set up");
  expect((await init()).stdout).not.toMatch(/Created|Updated/);
  expect(await changed()).toBe("");
});

it.each([
  ["claude", ".claude/settings.json", "UserPromptSubmit"],
  ["codex", ".codex/hooks.json", "UserPromptSubmit"],
  ["gemini", ".gemini/settings.json", "BeforeAgent"],
  ["cursor", ".cursor/hooks.json", "postToolUse"],
] as const)("writes a hook that %s's shell can run", async (client, file, event) => {
  const { user, repo, init, json, mailAda } = await setUp();
  await init(client);
  await mailAda("Hello");
  const [group] = (await json(file)).hooks[event];
  const input = JSON.stringify(CLIENTS[client].conversation("1", repo));
  const shell = ["-c", group.command ?? group.hooks[0].command];

  const { stdout } = await user.start("sh", shell, { input, env: { AGENT_NAME: "Ada" } }).ended;
  expect(CLIENTS[client].told(JSON.parse(stdout))).toContain("Hello");
  await user.run(["hook", client, "end"], { input });
});

it("upgrades the files of the first release, which doctor asks for, and keeps what was added", async () => {
  const released = JSON.parse(await readFile("test/stored-data/init-0.1.0.json", "utf8"));
  const claude = JSON.parse(released[".claude/settings.json"]);
  claude.hooks.PreToolUse[0].hooks.push({ type: "command", command: "lint" });
  claude.hooks.Stop[0].hooks[0].timeout = 7;
  const old = await setUp({ ...released, ".claude/settings.json": JSON.stringify(claude) });
  const doctor = async () => (await old.user.run(["doctor"], { cwd: old.repo })).stdout;
  expect((await doctor()).match(/out of date/g)).toHaveLength(5);

  const fresh = await setUp();
  for (const each of [old, fresh]) expect((await each.init()).code).toBe(0);
  expect(await doctor()).not.toContain("out of date");
  for (const name of [".codex/hooks.json", ".gemini/settings.json", ".cursor/hooks.json"]) {
    expect(await old.json(name)).toEqual(await fresh.json(name));
  }
  expect(await old.read("AGENTS.md")).toBe(await fresh.read("AGENTS.md"));
  expect(await old.read(".codex/config.toml")).toContain("HTTPS_PROXY");
  const { hooks } = await old.json(".claude/settings.json");
  expect(hooks).not.toHaveProperty("PostToolUse");
  expect(hooks.Stop[0].hooks[0].timeout).toBe(7);
  expect(hooks.PreToolUse).toMatchObject([
    { hooks: [{ type: "mcp_tool" }] },
    { hooks: [{ command: "lint" }] },
  ]);
});

it("writes hooks that need no bridge for a client that reaches the server by its address", async () => {
  const { init, read } = await setUp({
    ".mcp.json": '{"mcpServers":{"agent-mail":{"url":"https://mail.example/mcp"}}}',
  });
  await init("claude");
  expect(await read(".claude/settings.json")).not.toContain("mcp_tool");
});

it("names its own copy when it is not on the PATH, and updates that later", async () => {
  const { user, repo, init, json } = await setUp();
  const copy = join(user.home, "it's `here`/agent-mail");
  await cp(COMMAND_DIR, copy, { recursive: true });
  const options = { cwd: repo, env: { PATH: `${repo}/node_modules/.bin:/usr/bin:/bin` } };
  const ran = await user.start(process.execPath, [join(copy, "agent-mail.js"), "init"], options)
    .ended;
  expect(ran.stderr).toContain("not on the PATH");
  const hooks = async () => (await json(".cursor/hooks.json")).hooks.stop;
  const input = JSON.stringify(CLIENTS.cursor.conversation("1", repo));
  const shell = user.start("sh", ["-c", (await hooks())[0].command], { ...options, input });
  expect(await shell.ended).toEqual({ code: 0, stdout: "", stderr: "" });
  await user.run(["hook", "cursor", "end"], { input });

  await init();
  expect(await hooks()).toMatchObject([{ command: "agent-mail hook cursor stop" }]);
});

it("changes nothing in a dry run, and only the clients named otherwise", async () => {
  const { init, changed } = await setUp();
  const { stdout } = await init("--dry-run");
  expect(stdout).toMatch(/Would create \.mcp\.json\n {2}mcpServers\.agent-mail = /);
  expect(await init("cursor", "cladue")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("'claude'"),
  });
  expect(await changed()).toBe("");

  await init("cursor");
  expect(await changed()).toBe("?? .cursor/hooks.json\n?? .cursor/mcp.json\n?? AGENTS.md");
});

it("needs a checkout, but no server", async () => {
  const { user, repo } = await setUp();
  expect(await user.run(["init"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("git checkout"),
  });
  const alone = await user.run(["init"], { cwd: repo, env: { AGENT_MAIL_URL: undefined } });
  expect(alone).toMatchObject({ code: 0, stdout: expect.stringContaining("No server is set") });
});

describe("a file that is there", () => {
  const SAMPLES = {
    ".gemini/settings.json": `// Team settings
{
\t"tools": { "allowed": ["a", "b"] }, /* keep */
\t"mcpServers": {
\t\t"db": { "command": "db", "port": 1.0 } // ours
\t},
\t"hooks": {
\t\t"AfterTool": [
\t\t\t{ "hooks": [{ "command": "lint" }] } // lint
\t\t],
\t},
}
`,
    ".codex/config.toml": `# Team settings
model = 'big'   # chosen

[mcp_servers.db]
command = "db" # ours
timeout = 1.0

[tui]
# last words
`,
    "AGENTS.md": "# Rules\n\nBe brief. $& café\n",
    "CLAUDE.md": "Use tabs.\n",
  };

  it.each([
    ["as typed", "", "\n"],
    ["with a BOM and CRLF", "\uFEFF", "\r\n"],
  ])("keeps its lines and comments %s", async (_, bom, eol) => {
    const files = Object.entries(SAMPLES).map(([name, text]) => [
      name,
      bom + text.replaceAll("\n", eol),
    ]);
    const { init, read, json } = await setUp(Object.fromEntries(files));
    expect((await init()).code).toBe(0);

    for (const [name, sample] of Object.entries(SAMPLES)) {
      const text = await read(name);
      expect(text.startsWith("\uFEFF")).toBe(bom !== "");
      expect(text.replaceAll(eol, "")).not.toMatch(/[\r\n]/);
      expect(text).toContain("agent-mail");
      expect(text.slice(bom.length).split(eol)).toEqual(expect.arrayContaining(sample.split("\n")));
    }
    expect((await json(".gemini/settings.json")).hooks.AfterTool).toHaveLength(2);
    const { mcp_servers } = parseToml((await read(".codex/config.toml")).slice(bom.length));
    expect(mcp_servers).toMatchObject({ db: { command: "db" }, "agent-mail": ENTRY });
    expect((await init()).stdout).not.toContain("Updated");
  });

  it.each([
    [".mcp.json", ""],
    [".mcp.json", "// Nothing yet"],
    [".mcp.json", '{"mcpServers":{}}'],
    [".codex/config.toml", "# Nothing yet"],
    [".codex/config.toml", 'mcp_servers = { db = { command = "db" } }\n'],
    [".codex/config.toml", 'mcp_servers.db.command = "db"\nbig = 9007199254740993\n[tui]\na = 1'],
  ])("is added to when %s is %j", async (name, text) => {
    const { init, read, json } = await setUp({ [name]: text });
    expect((await init()).code).toBe(0);
    const servers = name.endsWith("toml")
      ? parseToml(await read(name), { integersAsBigInt: true }).mcp_servers
      : (await json(name)).mcpServers;
    expect(servers).toMatchObject({ "agent-mail": ENTRY });
    for (const word of text.match(/\w+/g) ?? []) expect(await read(name)).toContain(word);
  });

  it("keeps what the person changed in our entries, and an entry of their own", async () => {
    const direct = '{"mcpServers": {"agent-mail": {"url": "https://mail.example/mcp"}}}';
    const { init, read, write } = await setUp({ ".mcp.json": direct });
    expect((await init()).stdout).toContain("has an address of its own");
    const hooks = (await read(".cursor/hooks.json")).replaceAll("30", "45");
    const config = `${await read(".codex/config.toml")}tool_timeout_sec = 90\n`;
    const section = await read("AGENTS.md");
    const stale = `Before\n\n${section.replace("Reserve", "Lock")}\nAfter\n`;
    await write({ ".cursor/hooks.json": hooks, ".codex/config.toml": config, "AGENTS.md": stale });

    await init();
    expect(await read(".mcp.json")).toBe(direct);
    expect(await read(".cursor/hooks.json")).toBe(hooks);
    expect(await read(".codex/config.toml")).toBe(config);
    expect(await read("AGENTS.md")).toBe(`Before\n\n${section}\nAfter\n`);
  });

  it("keeps its mode and its links, which must stay in the checkout", async () => {
    const { user, repo, init, read, write } = await setUp({ ".mcp.json": "{}" });
    await chmod(join(repo, ".mcp.json"), 0o600);
    await symlink("AGENTS.md", join(repo, "CLAUDE.md"));
    await write({ profile: "mine\n" }, user.home);
    await symlink("../profile", join(repo, "GEMINI.md"));

    expect((await init()).stderr).toMatch(/Left GEMINI.md as it was: .*outside the checkout/);
    expect(await read("../profile")).toBe("mine\n");
    expect((await stat(join(repo, ".mcp.json"))).mode & 0o777).toBe(0o600);
    expect((await lstat(join(repo, "CLAUDE.md"))).isSymbolicLink()).toBe(true);
    expect((await read("CLAUDE.md")).match(/## Agent Mail/g)).toHaveLength(1);
    await rm(join(repo, "GEMINI.md"));
    expect((await init()).code).toBe(0);
  });

  it.each([
    [".mcp.json", '{\n  "key": "hunter2"\n  "b": 2\n}', "comma expected on line 3"],
    [".mcp.json", "[]", "must hold an object"],
    [".mcp.json", '{"mcpServers": []}', "mcpServers must be an object"],
    [".mcp.json", '{"mcpServers": {}, "mcpServers": {}}', "is there twice"],
    [".mcp.json", Buffer.from("\uFEFF{}", "utf16le"), "not UTF-8"],
    [".claude/settings.json", '{"hooks": {"PreToolUse": {}}}', "hooks.PreToolUse must be a list"],
    [".codex/config.toml", 'a = 1\nkey = "hunter2', "not valid TOML"],
    ["AGENTS.md", "<!-- agent-mail: start -->\nMy own words\n", "agent-mail: end"],
    ["AGENTS.md", Buffer.from("café", "latin1"), "not UTF-8"],
  ])("is left whole when %s is %j", async (name, content, cause) => {
    const { repo, init, json } = await setUp({ [name]: content });
    const { code, stderr } = await init();

    expect(code).toBe(1);
    expect(stderr).toMatch(new RegExp(`Left ${name} as it was: .*${cause}`));
    expect(stderr).not.toContain("hunter2");
    expect(await readFile(join(repo, name))).toEqual(Buffer.from(content));
    expect((await json(".cursor/mcp.json")).mcpServers).toHaveProperty("agent-mail");
  });
});
