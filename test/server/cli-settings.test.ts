import { chmod, readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { EXIT } from "../../cli/system/exit.ts";
import { AgentMail } from "../../client/index.ts";
import { COMMAND_DIR } from "../../scripts/build-command.ts";
import { newUser } from "../support/cli.ts";
import { dropped, startProxy } from "../support/proxy.ts";
import { sharedServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

const server = await sharedServer();

describe("the project", () => {
  it.each([
    ["a remote", "https://me:secret@example.com/team/shared.git"],
    ["no remote", undefined],
  ])("is one for two clones and a worktree of a repository with %s", async (_, remote) => {
    const { user, json } = await team(server);
    const first = await user.repository("first", remote);
    const [second, worktree] = [join(user.home, "second"), join(user.home, "worktree")];
    await user.git(first, "clone", "--quiet", first, second);
    if (remote)
      await user.git(second, "remote", "set-url", "origin", "git@example.com:team/shared");
    await user.git(first, "worktree", "add", "--quiet", worktree);

    await json(["reserve", "src/**"], { cwd: worktree });

    for (const cwd of [first, second, worktree]) {
      expect((await json(["reserve", "--list"], { cwd })).result).toMatchObject([{ agent: "Ada" }]);
      const byPath = new AgentMail({ url: server.url, token: server.agentKey, project: cwd });
      expect((await byPath.call("list_file_reservations", {})).result).toHaveLength(1);
    }
  });

  it("is reached by a key that only reads, and a bound key needs no name", async () => {
    const { json, run, send, remote } = await team(server);
    await send();
    const asRoot = { env: { AGENT_MAIL_TOKEN: server.rootToken } };
    const made = await run(
      ["keys", "create", "eye", "--role", "read", "--project", remote, "--agent", "Ada"],
      asRoot,
    );
    const env = { AGENT_MAIL_TOKEN: made.stdout, AGENT_NAME: undefined };

    expect(await json(["read", "1"], { env })).toMatchObject({ subject: "Hi" });

    const { id } = (await json(["keys"], asRoot)).result.find(({ name }) => name === "eye");
    await json(["keys", "revoke", id], asRoot);
    expect((await run(["inbox"], { env })).code).toBe(EXIT.denied);
  });
});

describe("login", () => {
  async function loggedIn() {
    const user = await newUser();
    onTestFinished(user.dispose);
    const input = `${server.agentKey}\r\n`;
    await user.run(["login", `${server.url}/mcp`, "--as", "Ada"], { input });
    return { user, path: join(user.home, ".config/agent-mail/settings.json") };
  }

  it("saves a key that works, privately, and keeps it when given a wrong one", async () => {
    const { user, path } = await loggedIn();
    expect((await user.run(["login", server.url], { input: "wrong" })).code).toBe(EXIT.denied);

    expect(JSON.parse(await readFile(path, "utf8"))).toEqual({
      url: server.url,
      token: server.agentKey,
      agent: "Ada",
    });
    expect((await stat(path)).mode & 0o777).toBe(0o600);
  });

  it("sends the saved key to no other server", async () => {
    const { user } = await loggedIn();
    const other = await startProxy(server.url, () => undefined);

    const { code } = await user.run(["search", "x", "--everywhere"], {
      env: { AGENT_MAIL_URL: other.url },
    });

    expect({ code, calls: other.exchanges }).toEqual({ code: EXIT.denied, calls: [] });
  });

  it("has doctor say what is wrong with the file, and how to mend it", async () => {
    const { user, path } = await loggedIn();
    const cwd = await user.repository("app");
    expect((await user.run(["doctor"], { cwd })).code).toBe(EXIT.ok);

    await chmod(path, 0o644);
    expect(await user.run(["doctor"], { cwd })).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("chmod 600"),
    });
    await writeFile(path, `{"token": ${server.agentKey}}`);
    const { stdout } = await user.run(["doctor"], { cwd });
    expect(stdout).toContain(`${path} is not valid JSON`);
    expect(stdout).not.toContain(server.agentKey.slice(0, 8));
  });
});

it("repeats no key that was typed in the wrong place", async () => {
  const { run } = await team(server);
  const { url, agentKey, rootToken } = server;

  for (const args of [["login", url], ["keys", "revoke"], ["inbox", "--json", "--as"], []]) {
    const { code, stdout, stderr } = await run([...args, agentKey], {
      env: { AGENT_MAIL_TOKEN: rootToken },
    });
    expect(code).not.toBe(EXIT.ok);
    expect(stdout + stderr).not.toContain(agentKey);
  }
});

it("says that the server is away, with an exit code of its own", async () => {
  const { run } = await team(server);
  const env = { AGENT_MAIL_URL: (await startProxy(server.url, () => dropped)).url };

  expect((await run(["status"], { env })).code).toBe(EXIT.unavailable);
  expect((await run(["doctor"], { env })).stdout).toContain("Start it with agent-mail serve");
});

it.each([
  ["20.20.2", 1],
  ["22.9.0", 1],
  ["22.19.0", 0],
  ["24.0.0", 0],
])("on Node %s, exits with %i, and refuses an old one in a line", async (version, code) => {
  const user = await newUser();
  onTestFinished(user.dispose);
  const pretend = `Object.defineProperty(process.versions,'node',{value:'${version}'});${code ? "delete(process.getBuiltinModule)" : ""}`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${pretend}` };

  expect(await user.run(["serve", "--help"], { env })).toMatchObject({
    code,
    stderr: code ? expect.stringMatching(/^agent-mail needs Node 22\.19 or newer.*\n$/) : "",
  });
});

it("has help for each command, and only serve can load the server's code", async () => {
  const user = await newUser();
  onTestFinished(user.dispose);
  const names = (await user.run(["--help"])).stdout.match(/(?<=^ {2})\w+/gm) ?? [];
  const entry = await readFile(join(COMMAND_DIR, "agent-mail.js"), "utf8");

  /** A command's code, with every chunk that it reaches through such imports. */
  async function codeOf(command: string, imports: RegExp): Promise<string> {
    const files = new Set(entry.match(new RegExp(`(?<=\\./)${command}-\\w+\\.js`)));
    expect(files.size).toBe(1);
    let code = "";
    for (const file of files) {
      const text = await readFile(join(COMMAND_DIR, file), "utf8");
      for (const [, name = ""] of text.matchAll(imports)) files.add(name);
      code += text;
    }
    return code;
  }
  const serving: string[] = [];
  const slowToStart: string[] = [];
  for (const name of names) {
    expect((await user.run([name, "--help"])).stdout).toContain(`Usage: agent-mail ${name}`);
    const atStart = await codeOf(name, /(?:from|import) "\.\/([\w-]+-\w{8}\.js)"/g);
    if (atStart.includes("node_modules/zod/")) slowToStart.push(name);
    const ever = await codeOf(name, /"\.\/([\w-]+-\w{8}\.js)"/g);
    // The bridge lists the tools itself while the server is away.
    const server = /"miniflare"|^\/\/ (worker|cli\/serve)\/(?!mcp\/(tools|instructions)\.ts)/m;
    if (server.test(ever)) serving.push(name);
  }
  expect(serving).toEqual(["serve"]);
  // These read the list of tools, and no agent waits for them.
  expect(slowToStart.toSorted()).toEqual(["doctor", "init", "uninstall"]);
});
