import { env } from "cloudflare:workers";
import { describe, expect, it, vi } from "vitest";
import {
  advanceSeconds,
  breakTable,
  client,
  keyFor,
  ORIGIN,
  profile,
  projectWith,
  refused,
  root,
  setVariable,
} from "../support/api.ts";
import { oauthAt } from "../support/oauth.ts";
import { connector, fetcher, oauth } from "../support/oauth-in-worker.ts";

const DAY_SECONDS = 24 * 3600;

describe("discovery", () => {
  it.each([
    ["/mcp", "/mcp"],
    ["/mcp/", "/mcp/"],
    ["/api?tools=all", "/api?tools=all"],
    ["/api/?project=%2Fsrv%2Fpin&tools=all", "/api/?project=%2Fsrv%2Fpin&tools=all"],
    ["/mcp?project=a|b", "/mcp"],
    ["/mcp?access_token=secret", "/mcp"],
    ["/v1/projects", ""],
  ])("leads from %s to a token for it, on any host", async (typed, suffix) => {
    const origin = "https://other-name.test:8443";
    const challenge = (await fetcher(origin + typed)).headers.get("www-authenticate");
    const [, metadataUrl] = /^Bearer resource_metadata="(.+)"$/.exec(challenge);
    const { resource, authorization_servers } = await (await fetcher(metadataUrl)).json();
    const app = await oauthAt(origin, fetcher).app();
    const code = await app.code({ key: root.token }, { resource });
    const { access_token } = await app.exchange(code, { resource });
    const headers = { authorization: `Bearer ${access_token}` };

    expect([resource, authorization_servers]).toEqual([origin + suffix, [origin]]);
    expect((await fetcher(`${origin}/v1/health`, { headers })).status).toBe(200);
    expect((await fetcher(`${ORIGIN}/v1/health`, { headers })).status).toBe(401);
  });

  it("offers what claude.ai and ChatGPT look for", async () => {
    expect(
      await (await oauth.http("/.well-known/oauth-authorization-server")).json(),
    ).toMatchObject({
      issuer: ORIGIN,
      registration_endpoint: `${ORIGIN}/oauth/register`,
      code_challenge_methods_supported: ["S256"],
      token_endpoint_auth_methods_supported: expect.arrayContaining(["none"]),
      client_id_metadata_document_supported: true,
      authorization_response_iss_parameter_supported: true,
    });
  });

  it("offers no OAuth over plain HTTP, unless a proxy has ended TLS", async () => {
    const plain = oauthAt("http://lan.test", fetcher);
    const proxied = oauthAt("http://lan.test", fetcher, { "x-forwarded-proto": "https" });
    const { access_token } = await (await proxied.app()).tokens({ key: root.token });
    const headers = { authorization: `Bearer ${access_token}` };

    expect((await plain.http("/mcp")).headers.get("www-authenticate")).toBe("Bearer");
    expect((await plain.register()).status).toBe(404);
    expect((await proxied.http("/v1/health", { headers })).status).toBe(200);
  });

  it("is closed while the server has no root token", async () => {
    const granted = await connector(await keyFor());
    setVariable("AGENT_MAIL_TOKEN", "");
    const documents = ["oauth-authorization-server", "oauth-protected-resource/mcp"];
    const paths = ["/authorize", "/oauth/token", "/oauth/register", "/mcp"];

    for (const path of [...documents.map((name) => `/.well-known/${name}`), ...paths]) {
      expect((await (await granted.http(path)).json()).error.code, path).toBe("NOT_CONFIGURED");
    }
  });
});

describe("a grant", () => {
  it("is never admin, and from the root token writes in the default workspace", async () => {
    const { admin, slug } = await projectWith();
    const [ofAdmin, ofRoot] = [await connector(admin), await connector(root)];
    const { id } = await ofRoot.mcp("ensure_project", { human_key: "made-by-grant" });

    expect(await root.rest("ensure_project", { human_key: "made-by-grant" })).toMatchObject({ id });
    await refused(ofRoot.rest("list_agents", { project_key: slug }), "NOT_FOUND");
    for (const granted of [ofAdmin, ofRoot]) {
      await refused(granted.rest("create_key", { name: "more" }), "FORBIDDEN");
    }
    const asOverseer = { project_key: slug, ...profile, name: "overseer" };
    await refused(ofAdmin.mcp("register_agent", asOverseer), "FORBIDDEN");
  });

  it("can be narrowed to a project, an agent or reading", async () => {
    const project = await projectWith("ada", "bo");
    const other = await project.shared.rest("ensure_project", { human_key: "other" });
    const narrowed = await connector(project.shared, { project: project.path, agent: "ada" });
    const reader = await connector(project.shared, { read_only: "on" });
    await project.as("ada", narrowed).send(["bo"]);

    await refused(project.as("bo", narrowed).inbox(), "FORBIDDEN", "only as 'ada'");
    await refused(narrowed.rest("list_agents", { project_key: other.slug }), "FORBIDDEN");
    await refused(project.as("ada", reader).send(["bo"]), "FORBIDDEN");
    expect(await project.as("bo", reader).inbox()).toHaveLength(1);
  });

  it("keeps every bound of its key", async () => {
    const project = await projectWith("ada", "bo");
    await project.shared.rest("ensure_project", { human_key: "other" });
    const key = await project.key({ agent: "ada", role: "read" });
    const granted = await connector(key);

    await refused(project.as("ada", granted).send(["bo"]), "FORBIDDEN");
    await refused(project.as("bo", granted).inbox(), "FORBIDDEN");
    await refused(granted.rest("list_agents", { project_key: "other" }), "FORBIDDEN");
    for (const wider of [{ agent: "bo" }, { project: "other" }]) {
      expect((await granted.app.answer({ key: key.token, ...wider })).status).toBe(403);
    }
  });

  it("is verified only if its key is the agent's own, and binds nobody", async () => {
    const project = await projectWith("ada", "bo");
    const narrowed = project.as("ada", await connector(project.admin, { agent: "ada" }));
    await narrowed.send(["bo"]);
    await project.ada.send(["bo"]);
    await project.as("ada", await connector(await project.key({ agent: "ada" }))).send(["bo"]);
    const inbox = await project.bo.inbox({ after_id: 0 });

    expect(inbox.map((message) => Boolean(message.verified_sender))).toEqual([false, false, true]);
    await refused(narrowed.send(["bo"]), "FORBIDDEN", "has a key of its own");
  });

  it("lives beside other grants of the same key and app", async () => {
    const key = await keyFor();
    const first = await connector(key);
    await first.app.tokens({ key: key.token, read_only: "on" });

    await first.rest("health_check");
  });

  it("dies with its key, refresh and unused code included", async () => {
    const key = await keyFor();
    const granted = await connector(key);
    const code = await granted.app.code({ key: key.token });
    await granted.rest("health_check");
    await root.rest("revoke_key", { id: key.id });

    const response = await granted.http("/mcp");
    expect(response.headers.get("www-authenticate")).toMatch(/invalid_token.*resource_metadata/);
    expect(await granted.app.refresh(granted.tokens)).toMatchObject({ error: "invalid_grant" });
    expect(await granted.app.exchange(code)).toMatchObject({ error: "invalid_grant" });
  });

  it("dies within 30 seconds when another isolate revokes its key", async () => {
    const key = await keyFor();
    const granted = await connector(key);
    advanceSeconds(29);
    await env.DIRECTORY.prepare("update keys set revokedAtMs = 1 where id = ?").bind(key.id).run();
    advanceSeconds(29);
    await granted.http("/v1/health");
    advanceSeconds(1);

    await refused(granted.rest("health_check"), "UNAUTHENTICATED");
  });

  it("from the root token dies when that changes, and others do not", async () => {
    const [ofRoot, ofKey] = [await connector(root), await connector(await keyFor())];
    await ofRoot.rest("health_check");
    setVariable("AGENT_MAIL_TOKEN", "another-root-token");

    await refused(ofRoot.rest("health_check"), "UNAUTHENTICATED");
    expect(await ofRoot.app.refresh(ofRoot.tokens)).toMatchObject({ error: "invalid_grant" });
    await ofKey.rest("health_check");
  });
});

describe("tokens", () => {
  it("are read from the store once, yet expire on time", async () => {
    const granted = await connector(await keyFor());
    advanceSeconds(granted.tokens.expires_in - 20);
    const reads = vi.spyOn(env.OAUTH_KV, "get");
    await granted.rest("health_check");
    await granted.mcp("health_check");
    advanceSeconds(20);

    await refused(granted.rest("health_check"), "UNAUTHENTICATED");
    expect(reads).toHaveBeenCalledTimes(1);
  });

  it("refresh with the same narrowing for as long as the app keeps coming back", async () => {
    const { app, tokens } = await connector(await keyFor(), { read_only: "on" });
    advanceSeconds(29 * DAY_SECONDS);
    const second = await app.refresh(tokens);
    advanceSeconds(29 * DAY_SECONDS);
    const third = await app.refresh(second);

    await refused(
      client(third.access_token).rest("ensure_project", { human_key: "a" }),
      "FORBIDDEN",
    );
    await refused(client(third.refresh_token).rest("health_check"), "UNAUTHENTICATED");
    expect(await app.refresh(tokens)).toMatchObject({ error: "invalid_grant" });
    advanceSeconds(31 * DAY_SECONDS);
    expect(await app.refresh(third)).toMatchObject({ error: "invalid_grant" });
  });

  it("can be given up by the app", async () => {
    const granted = await connector(await keyFor());
    await granted.rest("health_check");
    await granted.app.revoke(granted.tokens.refresh_token);
    advanceSeconds(30);

    await refused(granted.rest("health_check"), "UNAUTHENTICATED");
  });

  it("outlast a directory outage", async () => {
    const { app, tokens } = await connector(await keyFor());
    const mend = await breakTable(env.DIRECTORY, "keys");
    advanceSeconds(30);
    expect(await app.refresh(tokens)).toMatchObject({ error: "temporarily_unavailable" });
    await mend();

    expect(await app.refresh(tokens)).toHaveProperty("access_token");
  });

  it("get a retryable error while their store is down, and keys still work", async () => {
    const key = await keyFor();
    const granted = await connector(key);
    vi.spyOn(console, "error").mockImplementation(() => {});
    vi.spyOn(env.OAUTH_KV, "get").mockRejectedValue(new Error("KV GET failed: 503"));

    await refused(granted.rest("health_check"), "UNAVAILABLE");
    expect(await granted.app.refresh(granted.tokens)).toMatchObject({
      error: "temporarily_unavailable",
    });
    await key.rest("health_check");
  });
});
