import { evictDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import {
  advanceSeconds,
  client,
  keyFor,
  ORIGIN,
  projectWith,
  range,
  refused,
  root,
  setVariable,
} from "../support/api.ts";
import { oauthAt } from "../support/oauth.ts";
import { connector, fetcher, oauth } from "../support/oauth-in-worker.ts";
import { eventually, listen } from "../support/sockets.ts";

const DAY_SECONDS = 24 * 3600;

describe("an approved app", () => {
  it("is listed with its scope, its key and its last use, to admins who reach it", async () => {
    const { admin, shared, slug } = await projectWith("ada");
    const granted = await connector(shared, { project: slug, agent: "ada", read_only: "on" });
    advanceSeconds(1800);
    await granted.rest("health_check");

    const row = await granted.listed(admin);
    expect(row).toMatchObject({
      kind: "app",
      name: `${granted.name} (app.test)`,
      role: "read",
      project: slug,
      agent: "ada",
      approved_by: { id: shared.id },
      revoked_ts: null,
    });
    expect(Date.parse(row.last_used_ts)).toBe(Date.now());
    const stranger = (await projectWith()).admin;
    expect(await granted.listed(stranger)).toBeUndefined();
    await refused(stranger.rest("revoke_key", { id: row.id }), "NOT_FOUND");
    await refused(client(row.id).rest("health_check"), "UNAUTHENTICATED");
  });

  it("is revoked singly, also if the root token approved it", async () => {
    const [gone, kept] = [await connector(root), await connector(root)];
    await gone.rest("health_check");
    await root.rest("revoke_key", { id: (await gone.listed()).id });

    await refused(gone.rest("health_check"), "UNAUTHENTICATED");
    expect(await gone.app.refresh(gone.tokens)).toMatchObject({ error: "invalid_grant" });
    await kept.rest("health_check");
    expect(await gone.listed()).toMatchObject({
      approved_by: { name: "root token" },
      revoked_ts: expect.any(String),
    });
  });

  it("shows as revoked once its key is", async () => {
    const key = await keyFor();
    const granted = await connector(key);
    const { revoked_ts } = await root.rest("revoke_key", { id: key.id });

    expect(await granted.listed()).toMatchObject({ revoked_ts });
  });

  it("that version 0.1.0 approved is listed from its next use", async () => {
    const granted = await connector(root);
    const { id } = await granted.listed();
    // That version kept a grant in KV alone.
    await env.DIRECTORY.prepare("delete from keys where id = ?").bind(id).run();
    advanceSeconds(30);
    await granted.rest("health_check");
    await root.rest("revoke_key", { id });

    await refused(granted.rest("health_check"), "UNAUTHENTICATED");
  });

  it("needs a new token after an hour, and leaves the list after 30 days with none", async () => {
    const granted = await connector(await keyFor());
    advanceSeconds(3600);
    await refused(granted.rest("health_check"), "UNAUTHENTICATED");
    advanceSeconds(29 * DAY_SECONDS);
    const renewed = await granted.app.refresh(granted.tokens);
    await client(renewed.access_token).rest("health_check");
    advanceSeconds(29 * DAY_SECONDS);
    expect(await granted.listed()).toBeDefined();
    advanceSeconds(2 * DAY_SECONDS);

    expect(await granted.app.refresh(renewed)).toMatchObject({ error: "invalid_grant" });
    expect(await granted.listed()).toBeUndefined();
  });

  it("ends when the root token that approved it is replaced, and can be approved again", async () => {
    const [ofRoot, ofKey] = [await connector(root), await connector(await keyFor())];
    setVariable("AGENT_MAIL_TOKEN", "another-root-token");
    const newRoot = client("another-root-token");

    await refused(ofRoot.rest("health_check"), "UNAUTHENTICATED");
    expect(await ofRoot.listed(newRoot)).toBeUndefined();
    expect(await ofKey.listed(newRoot)).toMatchObject({ revoked_ts: null });
    const again = await ofRoot.app.tokens({ key: newRoot.token });
    await client(again.access_token).rest("health_check");
    expect(await ofRoot.listed(newRoot)).toMatchObject({ revoked_ts: null });
  });

  it("follows events through an eviction and a reconnect, until it is revoked", async () => {
    const project = await projectWith("ada", "bo");
    const granted = await connector(project.shared);
    const first = await listen(granted, project.slug);
    await first.event({ agent: "bo" });
    await evictDurableObject(project.stub());
    const { id } = await project.as("ada", granted).send(["bo"]);
    const { seq } = (await first.event({ id })).at(-1);
    first.socket.close(1000);
    await evictDurableObject(project.stub());
    const missed = await project.ada.send(["bo"]);
    const second = await listen(granted, project.slug, `?after=${seq}`);
    expect(await second.event({ id: missed.id })).toHaveLength(1);

    await project.admin.rest("revoke_key", { id: (await granted.listed()).id });
    await project.ada.send(["bo"]);
    await eventually(() => expect(second.closed).toBe(1008));
    expect(second.events).toHaveLength(1);
  });
});

it("the consent page refuses choices with which no call could work", async () => {
  const project = await projectWith("ada", "bo");
  const other = await project.sibling("other");
  await project.key({ agent: "ada" });
  await keyFor({ agent: "everywhere" }, project.admin);
  const app = await oauth.app();
  const at = (slug) => ({ resource: `${ORIGIN}/mcp?project=${slug}` });
  const { token: key } = project.shared;

  for (const [form, request, words] of [
    [{ key, agent: "ada", project: project.slug }, {}, "has a key of its own"],
    [{ key, agent: "ada" }, at(project.slug), "has a key of its own"],
    [{ key, agent: "everywhere" }, {}, "has a key of its own"],
    [{ key, project: other.slug }, at(project.slug), "is not that project"],
    [{ key: (await project.key({})).token }, at(other.slug), "is not that project"],
    [{ key, read_only: "on" }, at("unmade"), "not found"],
  ]) {
    const page = await (await app.answer(form, request)).text();
    expect(page, JSON.stringify([form, request])).toContain(words);
    expect(page).not.toMatch(/ensure_project|out of the call/);
  }
  await app.code({ key, agent: "ada", project: other.slug });
});

it.each(["unmade", ""])(
  "an app for a new project reaches only that one, given %j",
  async (typed) => {
    const { shared } = await projectWith();
    const app = await oauth.app();
    const address = { resource: `${ORIGIN}/mcp?project=unmade` };
    const code = await app.code({ key: shared.token, project: typed }, address);
    const granted = client((await app.exchange(code, address)).access_token);

    expect((await granted.rest("list_projects")).result).toMatchObject([{ slug: "unmade" }]);
    const profile = { program: "chat", model: "none" };
    expect(await granted.rest("macro_start_session", profile)).toMatchObject({
      project: { slug: "unmade" },
    });
  },
);

describe("keys", () => {
  it("show their last use, and which one is asking", async () => {
    const { admin, key } = await projectWith();
    const [used, unused] = [await key({}), await key({})];
    await used.rest("health_check");
    const { result } = await admin.rest("list_keys");

    expect(result.filter(({ current }) => current)).toMatchObject([{ id: admin.id }]);
    expect(result.find(({ id }) => id === used.id).last_used_ts).not.toBeNull();
    expect(result.find(({ id }) => id === unused.id).last_used_ts).toBeNull();
  });

  it("that only read lock no running agent out", async () => {
    const { ada, key, as } = await projectWith("ada", "bo");
    const reader = await key({ agent: "ada", role: "read" });
    await ada.send(["ada"]);

    expect(await as("ada", reader).inbox()).toHaveLength(1);
  });

  it("are not made again for another project header under one idempotency key", async () => {
    const project = await projectWith();
    const other = await project.sibling("other");
    const create = ({ slug }) =>
      client(project.admin.token, { "x-agent-mail-project": slug }).rest("create_key", {
        name: "ci",
        idempotency_key: "once",
      });

    expect(await create(project)).toMatchObject({ token: (await create(project)).token });
    await refused(create(other), "IDEMPOTENCY_CONFLICT");
  });
});

describe("a flood from one address", () => {
  const from = (last) => ({ "cf-connecting-ip": `192.0.2.${last}` });

  it("of bad tokens stops costing reads, and stops no key that has worked", async () => {
    const [known, fresh] = [await keyFor(), await keyFor()];
    await known.rest("health_check");
    advanceSeconds(30);
    const ask = (token, last = 1) => client(token, from(last)).rest("health_check");
    for (const at of range(100)) await refused(ask(`am_bad${at}`), "UNAUTHENTICATED");
    const reads = [vi.spyOn(env.DIRECTORY, "prepare"), vi.spyOn(env.OAUTH_KV, "get")];

    await refused(ask("am_more"), "RATE_LIMITED");
    await refused(ask("oauth_a:b:c"), "RATE_LIMITED");
    for (const read of reads) expect(read).not.toHaveBeenCalled();
    await ask(known.token);
    await ask(root.token);
    await refused(ask("am_more", 2), "UNAUTHENTICATED");
    advanceSeconds(60);
    await ask(fresh.token);
  });

  it.each(["key", "app"])("of one revoked %s shuts out no new key beside it", async (kind) => {
    const [key, fresh] = [await keyFor(), await keyFor()];
    const old = kind === "app" ? await connector(key) : key;
    await root.rest("revoke_key", { id: key.id });
    const ask = ({ token }) => client(token, from(3)).rest("health_check");
    for (const _ of range(110)) await refused(ask(old), "UNAUTHENTICATED");

    await ask(fresh);
  });

  it("of registrations or bad codes is refused before the store", async () => {
    const flooder = oauthAt(ORIGIN, fetcher, from(4));
    const answers = await Promise.all(range(61).map(() => flooder.register()));
    const app = flooder.appWith("unknown");
    for (const _ of range(100)) await app.exchange("a:b:c");

    expect(answers.filter(({ status }) => status === 201)).toHaveLength(60);
    expect(answers.find(({ status }) => status === 429).headers.has("retry-after")).toBe(true);
    expect(await app.exchange("a:b:c")).toMatchObject({ error: "temporarily_unavailable" });
    expect((await oauthAt(ORIGIN, fetcher, from(5)).register()).status).toBe(201);
  });
});
