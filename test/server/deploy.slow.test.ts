import { describe, expect, it } from "vitest";
import { addressAmong } from "../../scripts/deploy/readiness.ts";
import { fakeAccount } from "../support/fake-account.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

describe("against a fake account", () => {
  it("takes it from empty to a working address, and never shows a given token", async () => {
    const { account, deploy, rootSecret } = await fakeAccount(server);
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
    const { deploy, rootSecret } = await fakeAccount(server);
    const first = await deploy([], {});
    const token = String(rootSecret());
    const second = await deploy([], {});

    expect(first).toMatchObject({ ok: false, output: expect.stringContaining("answers 401") });
    expect(first.output.split(token)).toHaveLength(2);
    expect(second.ok, second.output).toBe(true);
    expect(second.output).not.toContain(token);
  });

  it("never makes a key that agents hold the root token", async () => {
    const { deploy, rootSecret } = await fakeAccount(server);

    const { output } = await deploy([], { AGENT_MAIL_TOKEN: server.agentKey });

    expect(rootSecret()).not.toBe(server.agentKey);
    expect(output).toContain("holds a client's key");
    expect(output).toContain(rootSecret());
  });

  it("replaces the root token only when asked, and not when it can't see the secrets", async () => {
    const { account, deploy, rootSecret, setAccount } = await fakeAccount(server);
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
    const { account, deploy, setAccount } = await fakeAccount(server);
    for (const failing of ["whoami", "d1 migrations apply HISTORY", "deploy", "secret put"]) {
      setAccount({ ...account(), failing });
      expect((await deploy()).ok, failing).toBe(false);
      expect(account().calls.at(-1)).toContain(failing);
    }
    setAccount({ ...account(), failing: undefined });
    const { ok, output } = await deploy();

    expect(ok, output).toBe(true);
  });

  it("makes nothing on an account that has R2 switched off", async () => {
    const { account, deploy, setAccount } = await fakeAccount(server);
    setAccount({ ...account(), failing: "r2" });

    expect(await deploy()).toEqual({ ok: false, output: expect.stringContaining("Switch R2 on") });
    expect(account().calls).toEqual(["whoami --json", "r2 bucket list"]);
  });

  it.each([
    ["a short token", [], { AGENT_MAIL_TOKEN: "dev" }, "32 or more"],
    ["an unknown flag", ["--force"], {}, "--help"],
  ])("refuses %s before it touches anything", async (_, flags, env, advice) => {
    const { account, deploy } = await fakeAccount(server);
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
