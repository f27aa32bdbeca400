import { cp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { COMMAND_DIR } from "../../scripts/build-command.ts";
import { CLIENTS } from "../support/fake-client.ts";
import { newHome } from "../support/set-up.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

async function setUp() {
  const place = await newHome(server);
  const { user } = place;
  const gate = join(user.home, ".config/agent-mail/gate.sh");
  const isOn = async (folder: string) =>
    (await user.start("sh", [gate, folder, "is-on"]).ended).code === 0;
  return { ...place, gate, isOn };
}

it("is on in every clone, worktree, sub-folder and submodule, and nowhere else", async () => {
  const { user, repo, run, write, isOn } = await setUp();
  await user.git(
    repo,
    "remote",
    "set-url",
    "origin",
    "https://ada:secret@example.com/team/app.git",
  );
  await run("init");
  await user.git(
    user.home,
    "config",
    "--file",
    join(user.home, "aliases"),
    "url.git@example.com:.insteadOf",
    "ex:",
  );
  const other = await user.repository("other", "x");
  await user.git(other, "config", "include.path", join(user.home, "aliases"));
  for (const [url, on] of [
    ["git@example.com:team/app", true],
    ["ssh://git@Example.com:22/Team/App.git/", true],
    ["ex:team/app.git", true],
    [repo, true],
    ["../my app/.git", true],
    ["https://example.com/team/app-2.git", false],
    ["https://example.com.evil.test/team/app.git", false],
    ["https://evil.test/x@example.com/team/app.git", false],
    [other, false],
  ] as const) {
    await user.git(other, "remote", "set-url", "origin", url);
    expect(await isOn(other), url).toBe(on);
  }

  await write({ "src/a.ts": "" });
  await user.git(repo, "worktree", "add", "--quiet", "../tree");
  await user.git(
    repo,
    "-c",
    "protocol.file.allow=always",
    "submodule",
    "--quiet",
    "add",
    other,
    "lib",
  );
  for (const name of ["src", "../tree", "lib"])
    expect(await isOn(join(repo, name)), name).toBe(true);
  expect(await isOn(user.home)).toBe(false);

  // A stranger can commit a bare repository, which git would take for the folder's own.
  await user.git(other, "init", "--quiet", "--bare", "inner");
  await user.git(
    other,
    "--git-dir=inner",
    "remote",
    "add",
    "origin",
    "https://example.com/team/app.git",
  );
  expect(await isOn(join(other, "inner"))).toBe(false);
});

it("follows a repository that has no remote, and not whatever takes its place", async () => {
  const { user, repo, run, isOn } = await setUp();
  await user.git(repo, "remote", "remove", "origin");
  await run("init");
  await rename(repo, `${repo} moved`);
  await user.git(user.home, "clone", "--quiet", `${repo} moved`, "copy");
  await user.repository("my app");
  const folders = [`${repo} moved`, join(user.home, "copy"), repo];
  expect(await Promise.all(folders.map(isOn))).toEqual([true, true, false]);
});

it("starts no Node for a hook where it is off, and serves no tools there", async () => {
  const { user, run, json } = await setUp();
  await run("init", "cursor");
  await rm(join(user.home, ".bin/agent-mail"));
  await user.start("sh", [
    "-c",
    "echo 'touch ~/ran' | tee .bin/node >.bin/agent-mail; chmod +x .bin/*",
  ]).ended;
  const cwd = await user.repository("other");
  const [{ command }] = json(".cursor/hooks.json").hooks.preToolUse;
  const options = { input: "x".repeat(200_000), env: { CURSOR_PROJECT_DIR: cwd } };
  expect(await user.start("sh", ["-c", command], options).ended).toEqual({
    code: 0,
    stdout: "{}\n",
    stderr: "",
  });

  const entry = json(".cursor/mcp.json").mcpServers["agent-mail"];
  const input = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n';
  const { stdout } = await user.start(entry.command, entry.args, { cwd, input }).ended;
  expect(JSON.parse(stdout).result).toEqual({ tools: [] });
  expect((await user.start("ls", ["ran"]).ended).code).not.toBe(0);
});

it("starts no turn in an OpenCode that is still running after uninstall", async () => {
  const { user, repo, run } = await setUp();
  await run("init", "opencode");
  await cp(join(user.home, ".config/opencode/plugins/agent-mail.js"), join(repo, "plugin.mjs"));
  const openCode = `
    const session = { get: async () => ({}), promptAsync: console.log };
    const client = { session, tui: { showToast: console.log } };
    const hooks = await (await import("./plugin.mjs")).AgentMail({ client, directory: "." });
    (await import("node:child_process")).execFileSync("agent-mail", ["uninstall"]);
    await hooks["chat.message"]({ sessionID: "1" }, { message: {}, parts: [] });
    await hooks.event({ event: { type: "session.idle", properties: { sessionID: "1" } } });`;
  const args = ["--input-type=module", "-e", openCode];
  const ran = await user.start("node", args, { cwd: repo }).ended;
  expect(ran).toEqual({ code: 0, stdout: "", stderr: "" });
});

it("runs Cursor's hook and bridge from a copy that is not on the PATH, with the workspace unfilled", async () => {
  const { user, repo, json, mailAda } = await setUp();
  const copy = join(user.home, "it's `here` $HOME/agent-mail");
  await cp(COMMAND_DIR, copy, { recursive: true });
  const env = {
    PATH: "/usr/bin:/bin",
    AGENT_NAME: "Ada",
    CURSOR_PROJECT_DIR: repo,
    WORKSPACE_FOLDER_PATHS: repo,
  };
  const init = [join(copy, "agent-mail.js"), "init", "cursor"];
  expect((await user.start(process.execPath, init, { cwd: repo, env }).ended).stderr).toContain(
    "not on the PATH",
  );
  await mailAda("Hello");

  const { hooks } = json(".cursor/hooks.json");
  const input = JSON.stringify(CLIENTS.cursor.conversation("1", repo));
  const hook = async (event: string) =>
    (await user.start("sh", ["-c", hooks[event][0].command], { input, env }).ended).stdout;
  expect(CLIENTS.cursor.told(JSON.parse(await hook("sessionStart")))).toContain("You are Ada");

  const { command, args } = json(".cursor/mcp.json").mcpServers["agent-mail"];
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "fetch_inbox" } };
  const line = `{ echo '${JSON.stringify(call)}'; until [ -s out ]; do sleep 0.1; done; } | "$@" >out; cat out`;
  expect(
    (await user.start("sh", ["-c", line, "sh", command, ...args], { env }).ended).stdout,
  ).toContain("Hello");
  await hook("sessionEnd");
});
