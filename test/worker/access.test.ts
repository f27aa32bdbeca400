import { env } from "cloudflare:workers";
import { describe, expect, it } from "vitest";
import {
  advanceSeconds,
  breakTable,
  client,
  keyFor,
  profile,
  projectWith,
  refused,
  root,
  setVariable,
} from "../support/api.ts";

describe("a server", () => {
  it("answers only health while it has no root token", async () => {
    const key = await keyFor();
    setVariable("AGENT_MAIL_TOKEN", "");

    for (const path of ["/mcp", "/v1/projects", "/docs", "/openapi.json", "/other"]) {
      expect((await (await key.http(path)).json()).error.code, path).toBe("NOT_CONFIGURED");
    }
    expect(await (await client().http("/health/liveness")).json()).toEqual({ status: "alive" });
    expect(await (await client().http("/health/readiness")).json()).toEqual({ status: "ready" });
  });

  it("takes no token from the address", async () => {
    const response = await client().http(`/v1/projects?access_token=${root.token}`);

    expect(response.status).toBe(401);
    expect(response.headers.get("www-authenticate")).toMatch(/^Bearer/);
  });

  it("serves known keys for 30 seconds of a directory outage, then fails closed", async () => {
    const { ada } = await projectWith("ada");
    await breakTable(env.DIRECTORY, "keys");
    await ada.send(["ada"]);
    advanceSeconds(30);

    await expect(ada.inbox()).rejects.toMatchObject({ code: "UNAVAILABLE", retryable: true });
    expect((await client().http("/health/readiness")).status).toBe(503);
  });

  it("caps each key's request rate, and says when to come back", async () => {
    const [busy, other] = [await keyFor(), await keyFor()];
    setVariable("AGENT_MAIL_RATE_LIMIT", "2");
    await busy.rest("health_check");
    await busy.mcp("health_check");
    const response = await busy.http("/v1/health");

    expect(response.status).toBe(429);
    await other.rest("health_check");
    advanceSeconds(Number(response.headers.get("retry-after")));
    await busy.rest("health_check");
  });
});

describe("keys", () => {
  it("are stored only as hashes, and shown only once", async () => {
    const { admin } = await projectWith();
    const { token } = await admin.rest("create_key", { name: "once", idempotency_key: "k" });
    const tables = await env.DIRECTORY.batch(
      ["keys", "receipts"].map((table) => env.DIRECTORY.prepare(`select * from ${table}`)),
    );

    expect(JSON.stringify([tables, await admin.rest("list_keys")])).not.toContain(token.slice(3));
    await refused(admin.mcp("create_key", { name: "tool" }), "UNKNOWN_TOOL");
  });

  it("are made once for one idempotency key", async () => {
    const { admin } = await projectWith();
    const create = (args) => admin.rest("create_key", { name: "a", idempotency_key: "k", ...args });
    await refused(create({ project: "missing" }), "NOT_FOUND");
    const first = await create();

    expect(await create()).toEqual(first);
    await refused(create({ role: "admin" }), "IDEMPOTENCY_CONFLICT");
  });

  it("are never wider than the admin who makes them", async () => {
    const { key, admin, slug, workspace } = await projectWith();
    await admin.rest("ensure_project", { human_key: "other" });
    const narrow = await key({ role: "admin", agent: "ada" });
    const create = (args) => narrow.rest("create_key", { name: "child", ...args });

    expect(await create()).toMatchObject({ workspace, project: slug, agent: "ada", role: "write" });
    await refused(create({ project: "other" }), "FORBIDDEN");
    await refused(create({ agent: "bo" }), "FORBIDDEN");
    await refused(admin.rest("create_key", { name: "x", workspace: "default" }), "FORBIDDEN");
    await refused(narrow.rest("revoke_key", { id: admin.id }), "NOT_FOUND");
    expect((await narrow.rest("list_keys")).result).toHaveLength(2);
  });

  it.each(["workspace", "project", "agent", "role"])(
    "are not made wider by a blank %s",
    async (field) => {
      await refused(
        root.rest("create_key", { name: "ci", [field]: "" }),
        "INVALID_ARGUMENT",
        field,
      );
    },
  );

  it("can be listed a page at a time", async () => {
    const { admin, key } = await projectWith();
    await key({});
    const first = await admin.rest("list_keys", { limit: 2 });
    const second = await admin.rest("list_keys", first.next);

    expect(new Set([...first.result, ...second.result].map(({ id }) => id)).size).toBe(3);
    expect(second.has_more).toBe(false);
  });

  it("stop working within 30 seconds of a revocation made elsewhere", async () => {
    const key = await keyFor();
    await key.rest("health_check");
    await env.DIRECTORY.prepare("update keys set revokedAtMs = 1 where id = ?").bind(key.id).run();
    advanceSeconds(30);

    await refused(key.rest("health_check"), "UNAUTHENTICATED");
  });
});

describe("workspaces", () => {
  it("see nothing of each other, though their projects have one name", async () => {
    const [first, second] = [await projectWith("ada"), await projectWith("ada")];
    await first.ada.send(["ada"]);

    expect(second.slug).toBe(first.slug);
    expect(await second.ada.inbox()).toEqual([]);
    expect((await second.shared.rest("list_projects")).result).toHaveLength(1);
    expect(await root.rest("health_check")).toMatchObject({ workspace: "default", role: "admin" });
  });
});

describe("identity", () => {
  it("marks mail from a bound key as verified, and needs no name from it", async () => {
    const { key, bo, slug } = await projectWith("ada", "bo");
    const own = await key({ agent: "ada" });
    const sent = await own.mcp("send_message", { to: "bo", subject: "s", body_md: "b" });
    await bo.send(["bo"]);

    expect(sent.verified_sender).toBe(true);
    expect((await bo.inbox()).map(({ verified_sender }) => verified_sender)).toEqual([
      undefined,
      true,
    ]);
    expect((await own.rest("health_check")).project).toBe(slug);
  });

  it("registers a bound key's agent under its name", async () => {
    const own = await (await projectWith()).key({ agent: "Auditor" });

    expect((await own.mcp("list_agents")).result).toEqual([]);
    await refused(own.mcp("fetch_inbox"), "NOT_FOUND", "register_agent");
    expect((await own.mcp("macro_start_session", profile)).agent.name).toBe("Auditor");
  });

  it("refuses a forged sender hidden in a batch", async () => {
    const { key, as, bo } = await projectWith("ada", "bo", "cy");
    const forged = (sender_name) => [{ sender_name, to: "bo", subject: "s", body_md: "b" }];

    await refused(as("ada", await key({ agent: "ada" })).sendBatch(forged("cy")), "FORBIDDEN");
    await refused(bo.sendBatch(forged("ada")), "FORBIDDEN");
    await refused(bo.sendBatch(forged("overseer")), "FORBIDDEN");
  });

  it("frees an agent for shared keys when its own key is revoked", async () => {
    const { key, admin, ada } = await projectWith("ada");
    const { id } = await key({ agent: "ada" });
    await refused(ada.inbox(), "FORBIDDEN");
    await admin.rest("revoke_key", { id });

    expect(await ada.inbox()).toEqual([]);
  });

  it("lets anyone mail the overseer, and only an admin act as it", async () => {
    const { ada, as, admin, join, key } = await projectWith("ada");
    const { id } = await ada.send(["Overseer"]);

    await refused(as("overseer").send(["ada"]), "FORBIDDEN");
    await refused(as("OVERSEER").inbox(), "FORBIDDEN");
    await refused(join("overseer"), "FORBIDDEN");
    await refused(key({ agent: "overseer" }), "FORBIDDEN");
    await refused(as("postmaster", admin).send(["ada"]), "FORBIDDEN");
    expect(await as("overseer", admin).reply(id)).toMatchObject({ from: "overseer", to: ["ada"] });
  });
});
