import { describe, expect, it, vi } from "vitest";
import { client, keyFor, ORIGIN, range, refused, root, setVariable } from "../support/api.ts";
import { CALLBACK } from "../support/oauth.ts";
import { fetcher, oauth } from "../support/oauth-in-worker.ts";
import { rpc } from "../support/requests.ts";

async function expectRefusal(pending, status, fragment) {
  const response = await pending;
  const page = await response.text();
  expect([response.status, response.headers.get("location")]).toEqual([status, null]);
  expect(page).toContain(fragment);
  return page;
}

describe("the consent page", () => {
  it("names the app and where access goes, and can't be framed or cached", async () => {
    const app = await oauth.app({ client_name: "Helper" });
    const response = await app.page({ resource: `${ORIGIN}/mcp?project=backend` });

    expect(await response.text()).toMatch(/Helper.*<strong>app\.test<.*value="backend"/s);
    expect(Object.fromEntries(response.headers)).toMatchObject({
      "content-security-policy": expect.stringMatching(/^default-src 'none'.*ancestors 'none'$/),
      "cache-control": "no-store",
    });
  });

  it("shows hostile text as text", async () => {
    const markup = `"'></title><img src=x onerror=alert(1)>`;
    const redirect_uri = `https://app.test/${markup}`;
    const app = await oauth.app({ client_name: `\u202e${markup}`, redirect_uris: [redirect_uri] });
    const pages = [
      await app.page({ redirect_uri }),
      await app.page({ redirect_uri, state: markup, response_type: markup }),
      await app.answer({ key: root.token, project: markup }, { redirect_uri }),
      await app.answer({ key: root.token, agent: markup }, { redirect_uri }),
    ];
    const texts = await Promise.all(pages.map((page) => page.text()));

    expect(texts[0]).toContain("<bdi>&quot;&#39;&gt;&lt;/title&gt;&lt;img");
    for (const text of texts) expect(text).not.toMatch(/<img|\u202e/);
  });

  it("sends the code, state and issuer back, and never the key", async () => {
    const response = await (await oauth.app()).answer({ key: ` ${root.token}\n` });
    const location = new URL(response.headers.get("location"));

    expect(location.origin + location.pathname).toBe(CALLBACK);
    expect(Object.fromEntries(location.searchParams)).toEqual({
      code: expect.not.stringContaining(root.token),
      state: "s1",
      iss: ORIGIN,
    });
  });

  it("tells the app of a denial", async () => {
    const response = await (await oauth.app()).answer({ key: root.token, decision: "deny" });

    expect(response.headers.get("location")).toMatch(/\?error=access_denied&state=s1&iss=/);
  });

  it("asks again after a slip, keeping the choices but not the key", async () => {
    const app = await oauth.app();
    const choices = { key: root.token, project: "nowhere", read_only: "on" };
    const page = await expectRefusal(app.answer(choices), 404, "not found");

    expect(page).toMatch(/value="nowhere".*checked/s);
    expect(page).not.toContain(root.token);
    await expectRefusal(app.answer({ key: "" }), 403, "unknown or revoked");
    await expectRefusal(app.answer({ key: root.token, agent: "a b" }), 400, "letters");
  });

  it("makes no grant from another grant, or for a reserved name", async () => {
    const app = await oauth.app();
    const { access_token } = await app.tokens({ key: root.token, read_only: "on" });
    const overseer = await keyFor({ role: "admin", agent: "overseer" });

    await expectRefusal(app.answer({ key: access_token }), 403, "unknown or revoked");
    await expectRefusal(app.answer({ key: root.token, agent: "Overseer" }), 403, "overseer");
    await expectRefusal(app.answer({ key: root.token, agent: "postmaster" }), 403, "postmaster");
    await expectRefusal(app.answer({ key: overseer.token }), 403, "overseer");
  });

  it.each([{ origin: "https://app.test" }, { origin: "null" }, { "sec-fetch-site": "same-site" }])(
    "refuses a form sent with %o",
    async (headers) => {
      const app = await oauth.app();

      await expectRefusal(app.answer({ key: root.token }, {}, headers), 403, "another site");
    },
  );
});

describe("an authorization request", () => {
  it.each(["none", "client_secret_post"])("needs S256 from a client with auth %s", async (auth) => {
    const app = await oauth.app({ token_endpoint_auth_method: auth });
    const without = { code_challenge: "", code_challenge_method: "" };

    for (const changes of [without, { code_challenge_method: "plain" }]) {
      await expectRefusal(app.page(changes), 400, "PKCE");
      await expectRefusal(app.answer({ key: root.token }, changes), 400, "error=invalid_request");
    }
  });

  it("gives a code that works once, and only with its verifier and redirect", async () => {
    const app = await oauth.app();
    const code = await app.code({ key: root.token });

    for (const changes of [{ code_verifier: "w".repeat(43) }, { redirect_uri: `${CALLBACK}2` }]) {
      expect(await app.exchange(code, changes)).toMatchObject({ error: "invalid_grant" });
    }
    expect(await app.exchange(code)).toHaveProperty("access_token");
    expect(await app.exchange(code)).toMatchObject({ error: "invalid_grant" });
  });

  it("is refused for a redirect that was not registered, or another server", async () => {
    const app = await oauth.app();
    const elsewhere = { redirect_uri: "https://elsewhere.test/callback" };
    const page = await expectRefusal(app.page(elsewhere), 400, "redirect URI");

    expect(page).not.toContain("elsewhere.test");
    await expectRefusal(app.answer({ key: root.token }, elsewhere), 400, "redirect URI");
    await expectRefusal(app.page({ resource: "https://elsewhere.test/mcp" }), 400, "resource");
  });

  it("may name its client by a metadata document, where those are on", async () => {
    const client_id = "https://app.test/client.json";
    const document = { client_id, client_name: "Published", redirect_uris: [CALLBACK] };
    const fetches = vi.spyOn(globalThis, "fetch");
    fetches.mockImplementation(async () => Response.json(document));
    const app = oauth.appWith(client_id);

    expect(await (await app.page()).text()).toContain("Published by</dt><dd><strong>app.test<");
    await client((await app.tokens({ key: root.token })).access_token).rest("health_check");
    vi.spyOn(console, "warn").mockImplementation(() => {});
    await expectRefusal(oauth.appWith(`${client_id}2`).page(), 400, "metadata document");

    fetches.mockClear();
    setVariable("AGENT_MAIL_CLIENT_DOCUMENTS", "off");
    await expectRefusal(app.page(), 400, "client_id");
    expect(fetches).not.toHaveBeenCalled();
  });
});

describe("input that needs no key", () => {
  it.each([
    ["a long name", { client_name: "n".repeat(201) }, 400],
    ["many redirects", { redirect_uris: range(11).map((index) => CALLBACK + index) }, 400],
    ["a script as redirect", { redirect_uris: ["javascript:alert(1)"] }, 400],
    ["a large body", { contacts: ["c".repeat(9000)] }, 413],
  ])("can't register %s", async (_, metadata, status) => {
    expect((await oauth.register(metadata)).status).toBe(status);
  });

  it("is bounded when its length is not declared", async () => {
    const body = new Blob([" ".repeat(9000)]).stream().pipeThrough(new TransformStream());

    expect((await oauth.http("/oauth/register", { method: "POST", body })).status).toBe(413);
  });

  it("is the caller's fault when it is too long to look up", async () => {
    const long = "x".repeat(600);
    const app = await oauth.app();

    await expectRefusal(oauth.appWith(long).page(), 400, "client");
    expect((await app.exchange(`a:${long}:c`)).error).toMatch(/^invalid_/);
    await refused(client(`oauth_${long}:b:c`).rest("health_check"), "UNAUTHENTICATED");
  });
});

describe("a page in a browser", () => {
  const ping = (url, headers) => fetcher(url, { method: "POST", body: rpc("ping"), headers });

  it("is refused under a plain HTTP name, which anyone could have pointed here", async () => {
    const statusAt = async (origin) => (await ping(`${origin}/mcp`, { origin })).status;

    expect(await statusAt("http://rebound.test:8765")).toBe(403);
    expect(await statusAt("http://localhost:8765")).toBe(401);
  });

  it("can read answers and challenges if its host is listed", async () => {
    setVariable("AGENT_MAIL_ORIGINS", "app.test");
    const origin = "https://app.test";
    const asks = { origin, "access-control-request-headers": "authorization" };
    const responses = [
      await oauth.http("/mcp", { method: "OPTIONS", headers: asks }),
      await ping(`${ORIGIN}/mcp`, { origin }),
      await ping(`${ORIGIN}/mcp`, { origin, authorization: `Bearer ${root.token}` }),
    ];

    expect(responses.map(({ status }) => status)).toEqual([204, 401, 200]);
    expect(responses[0].headers.get("access-control-allow-headers")).toBe("authorization");
    for (const { headers } of responses) {
      expect(headers.get("access-control-allow-origin")).toBe(origin);
    }
  });
});
