import { chmod, mkdir, readFile, symlink } from "node:fs/promises";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { describe, expect, it } from "vitest";
import { newHome, snapshotOf } from "../support/set-up.ts";
import { sharedServer } from "../support/shared-server.ts";

const ENTRY = { command: "/bin/sh", args: expect.arrayContaining(["hook", "mcp"]) };

const server = await sharedServer();

it("sets up the clients that are installed, says what it changed, and is safe to repeat", async () => {
  const { user, repo, run, has, snapshot } = await newHome(server, {
    ".bin/claude": "",
    ".codex/auth.json": "",
  });
  const before = snapshot();
  expect((await run("init", "--dry-run")).stdout).toMatch(
    /Would create ~\/.claude.json: the MCP server\n {2}mcpServers.agent-mail = /,
  );
  expect(await run("init", "cladue")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("'claude'"),
  });
  expect(snapshot()).toEqual(before);

  const { stdout } = await user.run(["init"], {
    cwd: repo,
    env: { PATH: `${user.home}/.bin:${join(process.execPath, "..")}:/usr/bin:/bin` },
  });
  expect(stdout.replace(/project \S+ at \S+/, "project …")).toMatchInlineSnapshot(`
    "Created ~/.config/agent-mail/gate.sh
    Created ~/.config/agent-mail/repositories: this repository
    Created ~/.claude.json: the MCP server
    Created ~/.claude/skills/agent-mail-hooks/hooks/hooks.json: hooks
    Created ~/.claude/settings.json: permissions.allow
    Created ~/.claude/skills/agent-mail-hooks/.claude-plugin/plugin.json
    Created ~/.codex/config.toml: the MCP server
    Created ~/.codex/hooks.json: hooks

    Agent Mail is on for this repository. Agents here will join the project …

    Restart any client that is running.
      Claude Code  Ready.
      Codex        Trust the new hooks with /hooks. It needs version 0.154 or newer.

    To refuse commits to files that another agent holds, run agent-mail guard install.
    "
  `);
  expect(has(".gemini")).toBe(false);
  expect(await user.git(repo, "status", "--porcelain", "--ignored")).toBe("");
  const after = snapshot();
  for (const secret of [server.agentKey, server.url])
    expect(JSON.stringify(after)).not.toContain(secret);
  expect((await run("init", "claude", "codex")).stdout).toContain("Everything is up to date.");
  expect(snapshot()).toEqual(after);
});

it("needs a checkout, but no server and no client", async () => {
  const { user, repo } = await newHome(server);
  expect(await user.run(["init"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("not a git checkout"),
  });
  const alone = await user.run(["init"], { cwd: repo, env: { AGENT_MAIL_URL: undefined } });
  expect(alone).toMatchObject({ code: 0, stdout: expect.stringContaining("No server is set") });
});

it("honours each client's variable for its folder, and uninstall finds those without it", async () => {
  const { user, repo, run, initAll, has, snapshot } = await newHome(server);
  const before = snapshot();
  const names = [
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "OPENCODE_CONFIG_DIR",
    "COPILOT_HOME",
  ];
  const env = Object.fromEntries(names.map((name) => [name, join(user.home, name)]));
  await user.run(["init", "claude", "codex", "gemini", "opencode", "copilot"], { cwd: repo, env });
  const files = [
    ".claude.json",
    "hooks.json",
    ".gemini/settings.json",
    "plugins/agent-mail.js",
    "mcp-config.json",
  ];
  expect(names.filter((name, at) => !has(join(name, files[at])))).toEqual([]);
  expect(
    [".claude", ".claude.json", ".codex", ".gemini", ".config/opencode", ".copilot"].filter(has),
  ).toEqual([]);

  await initAll("--tools", "all");
  await run("guard", "install");
  await user.start("sh", ["-c", "mkdir -p .local/state/agent-mail/recovery/x"]).ended;
  expect(await run("uninstall")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("guard is off"),
  });
  expect(snapshot()).toEqual(before);
  expect(has(".local/state/agent-mail/recovery")).toBe(false);
});

describe("a person's settings", () => {
  const SAMPLES = {
    ".gemini/settings.json": `// Mine
{
\t"security": { "environmentVariableRedaction": { "allowed": ["HTTPS_PROXY"] } }, /* keep */
\t"mcpServers": {
\t\t"db": { "command": "db", "port": 1.0 } // café
\t},
\t"hooks": {
\t\t"AfterTool": [
\t\t\t{ "hooks": [{ "command": "lint" }] } // lint
\t\t],
\t\t"SessionEnd": [],
\t},
}
`,
    ".codex/config.toml": `# Mine
model = 'big'   # chosen

[mcp_servers.db]
command = "db" # ours
timeout = 1.0

[tui]
# last words
`,
    ".codex/hooks.json": '{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"mine"}]}]}}',
    ".claude.json": '{\n  "big": 9007199254740993,\n  "mcpServers": {}\n}',
    ".claude/settings.json": '{ "permissions": { "allow": ["mcp__agent-mail__fetch_inbox"] } }\n',
    ".cursor/hooks.json": '{\n    "version": 1\n}\n',
    ".cursor/mcp.json": "",
    ".copilot/mcp-config.json": "{ }\n",
  };

  it.each([
    ["as typed", "", "\n"],
    ["with a BOM and CRLF", "\uFEFF", "\r\n"],
  ])("are added to, and then put back byte for byte, %s", async (_, bom, eol) => {
    const files = Object.entries(SAMPLES).map(([name, text]) => [
      name,
      bom + text.replaceAll("\n", eol),
    ]);
    const { initAll, run, read, json, snapshot } = await newHome(server, Object.fromEntries(files));
    const before = snapshot();
    expect(await initAll()).toMatchObject({ code: 0, stderr: "" });

    for (const name of Object.keys(SAMPLES)) expect(read(name)).toContain("agent-mail");
    expect(read(".gemini/settings.json").replaceAll(eol, "")).not.toMatch(/[\r\n]/);
    expect(json(".codex/hooks.json").hooks.Stop[0].hooks[0].command).toBe("mine");
    const { mcp_servers } = parseToml(read(".codex/config.toml").slice(bom.length));
    expect(mcp_servers).toMatchObject({ db: { command: "db" }, "agent-mail": ENTRY });

    expect((await run("uninstall")).code).toBe(0);
    expect(snapshot()).toEqual(before);
  });

  it.each([
    "# Nothing yet",
    'model = "big"',
    'model = "big"\n\n\n',
    "[mcp_servers]\n",
    '# Mine  \r\n\n[mcp_servers.db]\ncommand = "db"  \n',
    'mcp_servers = { db = { command = "db" } }\n',
    'mcp_servers.db.command = "db"\nbig = 9007199254740993\n[tui]\na = 1',
  ])("are put back when config.toml is %j", async (text) => {
    const { run, read } = await newHome(server, { ".codex/config.toml": text });
    await run("init", "codex");
    const { mcp_servers } = parseToml(read(".codex/config.toml"), { integersAsBigInt: true });
    expect(mcp_servers).toMatchObject({ "agent-mail": ENTRY });
    await run("uninstall");
    expect(read(".codex/config.toml")).toBe(text);
  });

  it("keep what was changed since, in our entries too, and a server of the person's with our name", async () => {
    const direct = '{"mcpServers": {"agent-mail": {"url": "https://mail.example/mcp"}}}';
    const { user, initAll, run, read, json, write } = await newHome(server, {
      ".claude.json": direct,
    });
    expect((await initAll()).stdout).toContain("Your own agent-mail server stays");
    const hooks = json(".cursor/hooks.json");
    hooks.hooks.stop = [{ ...hooks.hooks.stop[0], timeout: 45 }, { command: "mine" }];
    const config = `${read(".codex/config.toml")}tool_timeout_sec = 90\n\n[tui]\na = 1\n`;
    await write(
      { ".cursor/hooks.json": JSON.stringify(hooks), ".codex/config.toml": config },
      user.home,
    );

    expect((await initAll()).stdout).toContain("Everything is up to date.");
    await run("uninstall");
    expect(read(".claude.json")).toBe(direct);
    expect(json(".cursor/hooks.json")).toEqual({
      version: 1,
      hooks: { stop: [{ command: "mine" }] },
    });
    expect(read(".codex/config.toml").trim()).toBe("[tui]\na = 1");
  });

  it("stay links, and keep their modes", async () => {
    const files = { "dotfiles/claude.json": '{"a": 1}', "dotfiles/codex/config.toml": "a = 1\n" };
    const { user, initAll, run, read, snapshot } = await newHome(server, files);
    await chmod(join(user.home, "dotfiles/claude.json"), 0o640);
    await symlink("dotfiles/claude.json", join(user.home, ".claude.json"));
    await symlink("dotfiles/codex", join(user.home, ".codex"));
    await mkdir(join(user.home, ".cursor"));
    await symlink("../dotfiles/not-yet.json", join(user.home, ".cursor/mcp.json"));
    const before = snapshot();

    await initAll();
    for (const name of [...Object.keys(files), "dotfiles/not-yet.json"])
      expect(read(name)).toContain("agent-mail");
    expect(snapshot()[".claude.json"]).toBe(before[".claude.json"]);
    await run("uninstall");
    expect(snapshot()).toEqual(before);
  });

  it.each([
    [".claude.json", '{\n  "key": "hunter2"\n  "b": 2\n}', "comma expected on line 3"],
    [".claude.json", "[]", "must hold an object"],
    [".claude.json", '{"mcpServers": []}', "mcpServers must be an object"],
    [".claude.json", '{"mcpServers": {}, "mcpServers": {}}', "is there twice"],
    [".claude.json", Buffer.from("\uFEFF{}", "utf16le"), "not UTF-8"],
    [".codex/hooks.json", '{"hooks": {"PreToolUse": {}}}', "hooks.PreToolUse must be a list"],
    [".codex/config.toml", 'a = 1\nkey = "hunter2', "not valid TOML"],
  ])("are left whole when %s is %j", async (name, content, cause) => {
    const { user, initAll, json } = await newHome(server, { [name]: content });
    const { code, stderr } = await initAll();

    expect(code).toBe(1);
    expect(stderr).toMatch(new RegExp(`Left ~/${name} as it was: .*${cause}`));
    expect(stderr).not.toContain("hunter2");
    expect(await readFile(join(user.home, name))).toEqual(Buffer.from(content));
    expect(json(".cursor/mcp.json").mcpServers).toHaveProperty("agent-mail");
  });
});

describe.each(["0.1.0", "committed"])("the files that release %s wrote", (release) => {
  it("are left by init, and taken out by uninstall --committed, apart from the team's own", async () => {
    const { repo, run, write } = await newHome(server);
    const files = JSON.parse(await readFile(`test/stored-data/init-${release}.json`, "utf8"));
    const claude = JSON.parse(files[".claude/settings.json"]);
    claude.hooks.PreToolUse[0].hooks.push({ type: "command", command: "lint" });
    await write({
      ...files,
      ".claude/settings.json": JSON.stringify(claude),
      "GEMINI.md": `Use tabs.\n\n${files["AGENTS.md"]}`,
    });
    const before = snapshotOf(repo, /^\.git(\/|$)/);
    expect((await run("init", "claude")).stdout).toContain("run agent-mail uninstall --committed");
    expect((await run("doctor")).stdout).toContain("run agent-mail uninstall --committed");
    expect(snapshotOf(repo, /^\.git(\/|$)/)).toEqual(before);

    expect((await run("uninstall", "--committed")).code).toBe(0);
    const after = snapshotOf(repo, /^\.git(\/|$)/);
    expect(Object.keys(after).sort()).toEqual([".claude", ".claude/settings.json", "GEMINI.md"]);
    expect(after["GEMINI.md"]).toMatch(/^\d+ Use tabs\.\n$/);
    expect(JSON.parse(await readFile(join(repo, ".claude/settings.json"), "utf8"))).toMatchObject({
      hooks: { PreToolUse: [{ hooks: [{ command: "lint" }] }] },
    });
    expect(after[".claude/settings.json"]).not.toContain("agent-mail");
    expect((await run("doctor")).stdout).not.toContain("--committed");
  });
});

it("lets no link in a repository steer uninstall --committed to another file", async () => {
  const section = "<!-- agent-mail: start -->\n<!-- agent-mail: end -->\n";
  const { repo, run, read } = await newHome(server, { profile: section });
  await symlink("../profile", join(repo, "AGENTS.md"));
  expect((await run("uninstall", "--committed")).stderr).toMatch(
    /Left AGENTS.md .*outside the checkout/,
  );
  expect(read("profile")).toBe(section);
});
