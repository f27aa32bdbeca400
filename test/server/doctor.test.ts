import { execFileSync } from "node:child_process";
import { chmod, cp, rm, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { COMMAND_DIR } from "../../scripts/build-command.ts";
import { sharedServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

const server = await sharedServer();

async function setUp() {
  const place = await team(server);
  async function problems(env = {}): Promise<string[]> {
    const { code, stdout } = await place.run(["doctor", "--json"], { env });
    const found = JSON.parse(stdout)
      .findings.filter(({ level }) => level === "problem")
      .map(({ found }) => found);
    expect(code).toBe(found.length > 0 ? 1 : 0);
    return found;
  }
  return { ...place, problems };
}

it("reports a guard and agent setup whose command has moved, until they are installed again", async () => {
  const { user, cwd, run, problems } = await setUp();
  const copy = join(user.home, "Ada's copy");
  await cp(COMMAND_DIR, copy, { recursive: true });
  await writeFile(join(copy, "package.json"), '{"type":"module"}');
  const program = join(copy, "agent-mail.js");
  const installs = [
    ["init", "claude"],
    ["guard", "install"],
  ];
  for (const args of installs) {
    await user.start(process.execPath, [program, ...args], { cwd, env: { PATH: "/usr/bin:/bin" } })
      .ended;
  }
  expect(await problems()).toEqual([]);

  await rm(copy, { recursive: true });
  // The guard, and the gate that every client goes through.
  expect(await problems()).toEqual(Array(2).fill(expect.stringContaining(`${program} is missing`)));

  for (const args of installs) await run(args);
  expect(await problems()).toEqual([]);
});

it("has no warning for a repository that is set up, though its person has no agent's name", async () => {
  const { run } = await setUp();
  await run(["init", "claude", "gemini", "opencode", "copilot", "cursor"]);
  await run(["guard", "install"]);

  const { stdout } = await run(["doctor"], { env: { AGENT_NAME: undefined } });

  expect(stdout).toMatch(/^(ok .*\n)+$/);
});

it("reports hooks that git no longer runs the guard from, even with no server", async () => {
  const { cwd, run, problems } = await setUp();
  await run(["guard", "install"]);
  await writeFile(join(cwd, ".git/hooks/pre-commit"), "#!/bin/sh\nnpm test\n");
  await chmod(join(cwd, ".git/hooks/pre-push"), 0o644);

  expect(await problems({ AGENT_MAIL_URL: undefined })).toEqual([
    expect.stringContaining("No server is set"),
    expect.stringMatching(/does not run it from .*pre-commit or .*pre-push/),
  ]);
});

it("reports a client that is not set up, has lost or broken settings, or does not run our hooks", async () => {
  const { user, run, problems } = await setUp();
  await run(["init", "claude", "codex", "copilot"]);
  await rm(join(user.home, ".copilot/hooks/agent-mail.json"));
  await cp(join(user.home, ".claude.json"), join(user.home, ".cursor/mcp.json"));
  expect(await problems()).toEqual([]);
  const { stdout } = await run(["doctor"], { cwd: await user.repository("other") });
  expect(stdout).toContain("Agent Mail is off in this repository.");
  expect(stdout).toMatch(/Codex is set up, but does not run our hooks.\n.*\/hooks/);
  expect(stdout).toContain("~/.copilot/hooks/agent-mail.json are missing");
  expect(stdout).toContain("Cursor is not set up");

  await writeFile(join(user.home, ".claude.json"), '{"mcpServers": {"agent-mail": ');
  expect(await problems()).toEqual([expect.stringMatching(/^~\/\.claude\.json .*not valid JSON/)]);
});

it("lists what failed in the background, without keys, from a log that stays small", async () => {
  const { user, run } = await setUp();
  const failing = `
    const { logFailure } = await import(${JSON.stringify(resolve("cli/system/log.ts"))});
    for (let n = 0; n < 8000; n++) logFailure("Scanning", new Error("x".repeat(1000)));
    logFailure("Reporting", new Error("https://ada:pw@host refused " + process.env.AGENT_MAIL_TOKEN));
    try { JSON.parse("pin=739154") } catch (error) { logFailure("Reading", error) }`;
  await user.start(process.execPath, ["--input-type=module", "-e", failing]).ended;

  const { stdout } = await run(["doctor"]);

  expect(stdout).toMatch(/Reporting failed \d+s ago: https:\/\/host refused …\n/);
  expect(stdout).toMatch(/Reading failed \d+s ago: Some text could not be parsed/);
  expect(stdout).toMatch(/Scanning failed \d+ times, last/);
  const log = /The log is (.*)\.\n/.exec(stdout)[1];
  for (const path of [log, `${log}.1`]) expect((await stat(path)).size).toBeLessThan(1_100_000);
});

it("names the version of a git that is too old, as does a check that it breaks", async () => {
  const { user, run, problems } = await setUp();
  const real = execFileSync("sh", ["-c", "command -v git"]).toString().trim();
  const old = `#!/bin/sh
    case "$*" in
      *--version) echo "git version 2.34.1" ;;
      *--recurse-submodules*) echo "fatal: unsupported mode" >&2; exit 128 ;;
      *) exec ${real} "$@" ;;
    esac`;
  await writeFile(join(user.home, "git"), old, { mode: 0o755 });
  const env = { PATH: `${user.home}:${user.env.PATH}` };
  const refusal = "Agent Mail needs git 2.38 or newer, and this is 2.34.1.";

  expect(await problems(env)).toContain(refusal);
  expect(await run(["guard", "check"], { env })).toMatchObject({
    code: 6,
    stderr: expect.stringContaining(refusal),
  });
});
