import {
  Client,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { expect, it, onTestFinished } from "vitest";
import { oauthAt } from "../support/oauth.ts";
import { clientFor } from "../support/requests.ts";
import { sharedServer } from "../support/shared-server.ts";
import { team } from "../support/team.ts";

const CALLBACK = "http://127.0.0.1:1/callback";
const profile = { program: "test", model: "none" };

const server = await sharedServer();

function withKey(token) {
  return clientFor((path, init) => fetch(server.url + path, init), token);
}

/** An app's memory, and a user who fills in the consent page. */
function appOf(form) {
  const kept = {};
  const keep = (name) => (value) => {
    kept[name] = value;
  };
  return {
    kept,
    redirectUrl: CALLBACK,
    // The SDK would use this in place of registering, if the server offered to fetch it.
    clientMetadataUrl: "https://app.test/client.json",
    clientMetadata: { client_name: "Official client", redirect_uris: [CALLBACK] },
    clientInformation: () => kept.client,
    saveClientInformation: keep("client"),
    tokens: () => kept.tokens,
    saveTokens: keep("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keep("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keep("discovery"),
    async redirectToAuthorization(url) {
      expect(await (await fetch(url)).text()).toContain("Official client");
      const body = new URLSearchParams({ decision: "allow", ...form });
      const { headers } = await fetch(url, { method: "POST", body, redirect: "manual" });
      kept.callback = new URL(headers.get("location")).searchParams;
    },
  };
}

async function signIn(url, mode, authProvider) {
  const newClient = () =>
    new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const first = newTransport();
  await expect(newClient().connect(first)).rejects.toThrow(UnauthorizedError);
  await first.finishAuth(authProvider.kept.callback);
  const client = newClient();
  await client.connect(newTransport());
  onTestFinished(() => client.close());
  return client;
}

it.each([
  ["legacy", "/mcp"],
  ["legacy", "/api/?tools=all"],
  ["modern", "/mcp/"],
  ["modern", "/api?project=shared"],
])("the official %s client signs in at %s, sends mail and refreshes", async (era, path) => {
  const { rest } = withKey(server.agentKey);
  const agent_name = `reader-${crypto.randomUUID()}`;
  await rest("macro_start_session", { human_key: "shared", ...profile, agent_name });
  const app = appOf({ key: server.agentKey, project: "shared", agent: "connector" });
  const client = await signIn(server.url + path, era === "modern" ? "auto" : era, app);
  const send = (subject) =>
    client.callTool({
      name: "send_message",
      arguments: { to: agent_name, subject, body_md: "Hi" },
    });

  await client.callTool({ name: "register_agent", arguments: profile });
  await send("first");
  const { refresh_token } = app.kept.tokens;
  app.kept.tokens = { ...app.kept.tokens, access_token: "lapsed" };
  await send("second");

  expect(client.getProtocolEra()).toBe(era);
  expect(app.kept.tokens.refresh_token).not.toBe(refresh_token);
  expect((await rest("fetch_inbox", { project_key: "shared", agent_name })).result).toMatchObject([
    { from: "connector", subject: "second" },
    { from: "connector", subject: "first" },
  ]);
});

it("keeps clients and grants across a restart", async () => {
  const app = await oauthAt(server.url, fetch).app();
  const tokens = await app.tokens({ key: server.agentKey });
  await server.restart();

  await withKey(tokens.access_token).rest("health_check");
  expect(await app.refresh(tokens)).toHaveProperty("access_token");
});

it("lists an app with the command, and revokes it alone", async () => {
  const { run } = await team(server);
  const asRoot = { env: { AGENT_MAIL_TOKEN: server.rootToken } };
  const app = await oauthAt(server.url, fetch).app({ client_name: "Notebook" });
  const { access_token } = await app.tokens({ key: server.agentKey, read_only: "on" });
  const { stdout } = await run(["keys"], asRoot);
  const [, id] = /^(app_\S+) +read .*Notebook \(app\.test\), approved with /m.exec(stdout);
  await run(["keys", "revoke", id], asRoot);

  await expect(withKey(access_token).rest("health_check")).rejects.toThrow("revoked");
  await withKey(server.agentKey).rest("health_check");
});

it("prints a refusal as one line of JSON", async () => {
  const id = (await fetch(`${server.url}/mcp`)).headers.get("x-request-id");
  const line = () => server.output.split("\n").find((text) => text.includes(id));

  await expect.poll(line, { timeout: 60_000 }).toBeDefined();
  expect(JSON.parse(line())).toMatchObject({ request_id: id, code: "UNAUTHENTICATED" });
});
