import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { beforeEach, describe, expect, it } from "vitest";
import { addressAmong } from "../../scripts/deploy/readiness.ts";
import { ROOT } from "../../scripts/wrangler-config.ts";
import type { Account } from "../support/fake-wrangler.ts";
import { sharedServer } from "../support/shared-server.ts";

const REAL_TOOLS = [join(ROOT, "node_modules/.bin"), dirname(process.execPath)].join(delimiter);

const server = await sharedServer();
let folder: string;

function account(): Account {
  return JSON.parse(readFileSync(join(folder, "account.json"), "utf8"));
}

function setAccount(state: Account): void {
  writeFileSync(join(folder, "account.json"), JSON.stringify(state));
}

/** The environment is made from nothing, so the developer's own Cloudflare login is out of reach. */
function node(args: string[], env: object): Promise<{ ok: boolean; output: string }> {
  const base = { HOME: folder, PATH: folder, FAKE_ACCOUNT: join(folder, "account.json") };
  return new Promise((resolve) => {
    execFile(process.execPath, args, { cwd: ROOT, env: { ...base, ...env } }, (error, out, err) =>
      resolve({ ok: !error, output: out + err }),
    );
  });
}

function deploy(flags: string[] = [], env: object = { AGENT_MAIL_TOKEN: server.rootToken }) {
  return node(["scripts/deploy.ts", "--wait", "0", ...flags], env);
}

function rootSecret(): string | undefined {
  return account().worker?.secrets.AGENT_MAIL_TOKEN;
}

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "agent-mail-"));
  const fake = join(ROOT, "test/support/fake-wrangler.ts");
  const script = `#!/bin/sh\nexec "${process.execPath}" "${fake}" "$@"\n`;
  writeFileSync(join(folder, "wrangler"), script, { mode: 0o755 });
  setAccount({ targets: [server.url], calls: [], databases: [], migrated: [], namespaces: [] });
  return () => rmSync(folder, { recursive: true });
});

describe("against a fake account", () => {
  it("takes it from empty to a working address, and never shows a given token", async () => {
    const { ok, output } = await deploy();

    expect(ok, output).toBe(true);
    expect(output).toContain(`Agent Mail is running at ${server.url}`);
    expect(account()).toMatchObject({
      migrated: ["agent-mail-directory", "agent-mail-history"],
      worker: { namespaceIds: ["id-of-agent-mail-oauth-kv"] },
    });
    expect(rootSecret()).toBe(server.rootToken);
    expect(output + account().calls).not.toContain(server.rootToken);
  });

  it("shows a token that it made once, even if the address then refuses it", async () => {
    const first = await deploy([], {});
    const token = String(rootSecret());
    const second = await deploy([], {});

    expect(first).toMatchObject({ ok: false, output: expect.stringContaining("answers 401") });
    expect(first.output.split(token)).toHaveLength(2);
    expect(second.ok, second.output).toBe(true);
    expect(second.output).not.toContain(token);
  });

  it("replaces the root token only when asked, and not when it can't see the secrets", async () => {
    const other = { AGENT_MAIL_TOKEN: "x".repeat(32) };
    await deploy();
    expect((await deploy([], other)).output).toContain("unchanged");
    setAccount({ ...account(), failing: "secret list" });
    expect((await deploy([], other)).ok).toBe(false);
    expect(rootSecret()).toBe(server.rootToken);

    setAccount({ ...account(), failing: undefined });
    await deploy(["--replace-root-token"], other);
    expect(rootSecret()).toBe(other.AGENT_MAIL_TOKEN);
  });

  it("stops at the step that fails, and goes on from there when run again", async () => {
    for (const failing of ["whoami", "d1 migrations apply HISTORY", "deploy", "secret put"]) {
      setAccount({ ...account(), failing });
      expect((await deploy()).ok, failing).toBe(false);
      expect(account().calls.at(-1)).toContain(failing);
    }
    setAccount({ ...account(), failing: undefined });
    const { ok, output } = await deploy();

    expect(ok, output).toBe(true);
  });

  it.each([
    ["a short token", [], { AGENT_MAIL_TOKEN: "dev" }, "32 or more"],
    ["an unknown flag", ["--force"], {}, "--help"],
  ])("refuses %s before it touches anything", async (_, flags, env, advice) => {
    expect(await deploy(flags, env)).toEqual({
      ok: false,
      output: expect.stringContaining(advice),
    });
    expect(account().calls).toEqual([]);
  });

  it("checks an address that serves the whole Worker", () => {
    const domain = "mail.example.com (custom domain - zone name: example.com)";

    expect(addressAmong(["example.com/mail/*", domain])).toBe("https://mail.example.com");
    expect(addressAmong([domain, "https://a.b.workers.dev"])).toBe("https://a.b.workers.dev");
    expect(addressAmong(["https://example.com/mail/*"])).toBeUndefined();
  });
});

describe("the real wrangler", () => {
  it("accepts the Worker and its bindings in a dry run", async () => {
    const { ok, output } = await deploy(["--dry-run"], { PATH: REAL_TOOLS });

    expect(ok, output).toBe(true);
    for (const binding of ["PROJECT", "DIRECTORY", "HISTORY", "ARCHIVE", "OAUTH_KV"]) {
      expect(output).toContain(`env.${binding}`);
    }
  });

  it("has every command and flag that a deploy uses", async () => {
    await deploy();
    const calls = account().calls.map((call) => call.split(" "));
    const flagsOf = new Map(
      calls.map((words) => [
        words.filter((word) => /^[a-z]\w+$/.test(word) && word !== "json").join(" "),
        words.filter((word) => word.startsWith("--")),
      ]),
    );

    for (const [command, flags] of flagsOf) {
      const args = ["node_modules/wrangler/wrangler-dist/cli.js", ...command.split(" "), "--help"];
      const offline = { WRANGLER_HIDE_BANNER: "true", WRANGLER_SEND_METRICS: "false" };
      const { output } = await node(args, offline);
      expect(output).toMatch(new RegExp(`^wrangler ${command}\\b`, "m"));
      for (const flag of flags) expect(output, command).toContain(`${flag} `);
    }
  });
});
