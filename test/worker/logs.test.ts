import { env, exports } from "cloudflare:workers";
import { Hono } from "hono";
import { expect, it, vi } from "vitest";
import { logRequest } from "../../worker/request-log.ts";
import { client, keyFor, ORIGIN, projectWith, root, setVariable } from "../support/api.ts";
import { oauthAt } from "../support/oauth.ts";

const oauth = oauthAt(ORIGIN, (url, init) => exports.default.fetch(url, init));

/** Everything logged from now on. A line that is not JSON fails the test. */
function captureLog() {
  const lines = [];
  for (const level of ["log", "info", "warn", "error"]) {
    vi.spyOn(console, level).mockImplementation((line) => lines.push(line));
  }
  return () => lines.map((line) => JSON.parse(line));
}

it("logs a refusal under the id that its response carries, and no success", async () => {
  const key = await keyFor();
  const logged = captureLog();
  const served = await key.http("/v1/health");
  const refused = await key.http("/v1/keys");

  expect(served.headers.get("x-request-id")).toMatch(/^[\da-f-]{36}$/);
  expect(logged()).toEqual([
    {
      time: expect.any(String),
      level: "warn",
      event: "request",
      request_id: refused.headers.get("x-request-id"),
      key_id: key.id,
      code: "FORBIDDEN",
      method: "GET",
      route: "/v1/keys",
      status: 403,
      duration_ms: expect.any(Number),
    },
  ]);
});

it("gives an id to a request for an address that does not exist", async () => {
  const logged = captureLog();
  const { headers } = await root.http("/nowhere");

  expect(logged()).toMatchObject([{ request_id: headers.get("x-request-id"), status: 404 }]);
});

it("logs a tool's refusal, though its status is 200", async () => {
  const logged = captureLog();
  await root.tool("list_agents", { project_key: "nowhere" });

  expect(logged()).toMatchObject([{ operation: "list_agents", code: "NOT_FOUND", status: 200 }]);
});

it.each([
  ["info", [200, 401]],
  ["error", []],
])("logs the statuses that the level %s asks for", async (level, statuses) => {
  setVariable("AGENT_MAIL_LOG", level);
  const logged = captureLog();
  await root.http("/v1/health");
  await client().http("/v1/health");

  expect(logged().map(({ status }) => status)).toEqual(statuses);
});

it("gives each failure's cause the id of its own request, among many at once", async () => {
  const logged = captureLog();
  vi.spyOn(env.OAUTH_KV, "get").mockImplementation(async () => {
    await env.DIRECTORY.exec("select 1");
    throw new Error("KV is down");
  });
  const calls = ["a", "b", "c"].map((name) => client(`oauth_${name}:b:c`).http("/v1/health"));

  for (const { headers } of await Promise.all(calls)) {
    const own = logged().filter(({ request_id }) => request_id === headers.get("x-request-id"));
    expect(own).toMatchObject([{ event: "oauth.failed" }, { level: "error", status: 503 }]);
  }
});

it("holds no token, query or body, even where a caller has misplaced one", async () => {
  const project = await projectWith("ada");
  const { token } = project.shared;
  setVariable("AGENT_MAIL_LOG", "info");
  const logged = captureLog();
  await project.ada.send(["ada"], { subject: "hush", body_md: "hush" });
  await project.ada.search("hush");
  await project.ada.tool("hush");
  await project.admin.http(`/v1/keys/${token}`, { method: "DELETE" });
  await client().http(`/mcp/${token}?access_token=${token}`);
  const app = await oauth.app({ client_name: "hush" });
  const code = await app.code({ key: token }, { state: "hush" });
  const { access_token, refresh_token } = await app.exchange(code);
  await client(access_token).rest("health_check");
  await app.exchange(code);

  expect(logged()).toHaveLength(10);
  for (const secret of ["hush", token, code, access_token, refresh_token]) {
    expect(JSON.stringify(logged())).not.toContain(secret);
  }
});

it("puts the id on a socket's upgrade and on a response with frozen headers", async () => {
  const app = new Hono()
    .use(logRequest)
    .get("/frozen", () => Response.redirect(ORIGIN))
    .get("/socket", () => new Response(null, { status: 101, webSocket: new WebSocketPair()[0] }));
  const [frozen, socket] = [
    await app.request("/frozen", {}, env),
    await app.request("/socket", {}, env),
  ];

  expect([frozen, socket].map(({ headers }) => headers.has("x-request-id"))).toEqual([true, true]);
  expect(socket.webSocket).not.toBeNull();
});
