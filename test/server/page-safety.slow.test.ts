import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import {
  button,
  describePage,
  isLive,
  isOn,
  newTab,
  PATIENCE,
  server,
  shop,
  shows,
  visit,
} from "../support/page.ts";
import { startTestServer } from "../support/server.ts";

/** Another origin, which notes what it is asked for. */
async function elsewhere(): Promise<{ url: string; asked: unknown[] }> {
  const asked: unknown[] = [];
  const mock = createServer((request, response) => response.end(String(asked.push(request.url))));
  await once(mock.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void mock.close());
  return { url: `http://127.0.0.1:${(mock.address() as AddressInfo).port}`, asked };
}

describePage("the overseer page's safety", () => {
  it("signs in by the printed link, whose key reaches no address, log or history", async () => {
    const logging = await startTestServer({ env: { AGENT_MAIL_LOG: "info" } });
    onTestFinished(logging.dispose);
    const [link = "", key = ""] = /\S+#key=(\S+)/.exec(logging.output) ?? [];
    const mail = new AgentMail({ url: logging.url, token: logging.agentKey });
    await mail.call("ensure_project", { human_key: "shop" });
    const { page, requests } = await newTab(logging.url);
    const sockets: string[] = [];
    const carriers = new Set<string>();
    page.on("websocket", (socket) => sockets.push(socket.url()));
    page.on("request", (request) => {
      const parts = Object.entries({ ...request.headers(), body: request.postData() });
      for (const [name, value] of parts) if (value?.includes(key)) carriers.add(name);
    });
    await page.goto(link);
    await isLive(page);
    await page.reload();
    await isLive(page);

    expect(sockets).not.toEqual([]);
    expect([...carriers]).toEqual(["authorization"]);
    const history = await page.evaluate("navigation.entries().map(({ url }) => url)");
    expect(JSON.stringify([requests, sockets, history])).not.toContain(key);
    await expect.poll(() => logging.output, PATIENCE).toContain('"status":101');
    expect(logging.output.replace(link, "")).not.toContain(key);
  });

  it("signs in by key to the linked view, refuses a wrong key, and forgets on signing out", async () => {
    const { token } = await shop();
    const { page } = await newTab(server.url);
    await visit(page, "p/shop/queues");
    for (const key of ["am_wrong", "clé secrète"]) {
      await page.getByLabel("Key").fill(key);
      await button(page, "Sign in").click();
      await shows(page.getByRole("alert"), "unknown or revoked");
    }
    await page.getByLabel("Key").fill(token);
    await button(page, "Sign in").click();

    await isOn(page, "Queues");
    expect(await page.evaluate("localStorage.length")).toBe(0);
    // Other tabs have copies of their own, and one of them is at another address just now.
    const tabs = [await page.context().newPage(), await page.context().newPage()];
    for (const tab of tabs) {
      await visit(tab, "p/shop/queues");
      await tab.getByLabel("Key").fill(token);
      await button(tab, "Sign in").click();
      await isOn(tab, "Queues");
    }
    await tabs[1].goto(`${server.url}/docs`);
    await button(page, "Sign out").click();
    await tabs[1].goBack();
    for (const tab of [page, ...tabs]) {
      await isOn(tab, "Sign in");
      expect(await tab.evaluate("JSON.stringify([sessionStorage, localStorage])")).not.toContain(
        token,
      );
    }
  });

  it("goes back to the sign-in when its key has been revoked", async () => {
    const { open, api } = await shop();
    const { id, token: key } = await api.call("create_key", { name: "old" });
    await api.call("revoke_key", { id });
    const { page } = await open("p/shop", { key });

    await isOn(page, "Sign in");
    await shows(page.getByRole("alert"), "unknown or revoked");
  });

  it.each([
    { role: "read" },
    { role: "read", project: "shop", agent: "Bo" },
    { role: "write" },
  ] as const)("only looks with the key %j", async (scope) => {
    const { open, api, send, reserve, killTask } = await shop();
    const { token: key } = await api.call("create_key", { name: "viewer", ...scope });
    const { page, requests } = await open("p/shop", { key });
    await isLive(page);
    const { id } = await send("For the human", { to: ["overseer"], ack_required: true });
    await reserve("Ada", ["a.ts"]);
    await killTask("Build it");

    for (const [view, text] of [
      ["p/shop", /a\.ts Ada.*Build it/],
      [`p/shop/mail/${id}`, "overseer: unread"],
      ["p/shop/agents/Ada", "a.ts Ada"],
      ["p/shop/queues/build", "Out of disk"],
      ["p/shop/inbox", "Not found"],
      ["connect", "An admin can make one"],
      ["keys", "Not found"],
    ] as const) {
      await visit(page, view);
      await shows(page.getByRole("main"), text);
      const actions = await page.getByRole("main").getByRole("button").allInnerTexts();
      expect(
        actions.filter((name) => name !== "Copy" && name !== "Source"),
        view,
      ).toEqual([]);
    }
    await shows(page.getByRole("banner"), "Read-only");
    expect(requests.filter(({ method }) => method !== "GET")).toEqual([]);
  });

  it("keeps hostile text as text in every view, and loads nothing that it names", async () => {
    const { open, send, join, api } = await shop();
    const remote = await elsewhere();
    const html = `<img src="${remote.url}/a.png" onerror="reportFault('ran')">`;
    const body_md = [
      html,
      "<script>reportFault('ran')</script>",
      `<iframe src="${remote.url}"></iframe><style>@import "${remote.url}/a.css"</style>`,
      `![pixel](${remote.url}/b.png) ![again][ref]\n\n[ref]: ${remote.url}/c.png`,
      "[one](javascript:reportFault('ran')) [two](JaVa&#115;cript:x) [three](data:text/html,x)",
      "<javascript:reportFault('ran')> [four](#key=am_other) [five](/v1/keys) &lt;b&gt;",
    ].join("\n\n");
    await join("Ada", html);
    await api.call("file_reservation_paths", {
      agent_name: "Ada",
      paths: ["<b>.ts"],
      reason: html,
    });
    const { id } = await send(html, { to: ["overseer"], body_md, payload: { [html]: html } });
    const { page } = await open(`p/shop/mail/${id}`);

    const body = page.locator(".markdown");
    await shows(
      body,
      html,
      "<script>reportFault('ran')</script>",
      "[one](javascript:reportFault('ran'))",
      "[four](#key=am_other) [five](/v1/keys) <b>",
    );
    const links = await body
      .getByRole("link")
      .evaluateAll((all) => all.map((link) => link.getAttribute("href")));
    expect(links).toEqual([`${remote.url}/b.png`, `${remote.url}/c.png`]);
    for (const [view, title] of [
      [`/mail/${id}`, html],
      ["", "shop"],
      ["/inbox", "Inbox"],
      ["/mail", "Mail"],
      ["/agents/Ada", "Ada"],
      ["/search?q=onerror", "Search for “onerror”"],
    ] as const) {
      await visit(page, `p/shop${view}`);
      await isOn(page, title);
      await shows(page.getByRole("main"), html);
      expect(await page.locator("main :is(img, script, iframe, style)").count(), view).toBe(0);
    }
    expect(remote.asked).toEqual([]);
  });

  it("draws few elements for Markdown that asks for millions", async () => {
    const { open, send } = await shop();
    const bodies = [
      `${"|a".repeat(2400)}\n${"|-".repeat(2400)}\n${"a\n".repeat(5000)}`,
      `${"- ".repeat(9000)}deep`,
      `${"*".repeat(9000)}deep${"*".repeat(9000)}`,
      "Line\n\n".repeat(40_000),
    ];
    for (const body_md of bodies) await send("Heavy", { thread_id: "heavy", body_md });
    const { page } = await open("p/shop/mail/heavy");
    await isOn(page, "Heavy");

    expect(await page.locator(".markdown").count()).toBe(bodies.length);
    expect(await page.locator(".markdown *").count()).toBeLessThan(10_000);
    await button(page, "Show the rest as plain text").click();
    expect((await page.locator(".markdown").last().textContent())?.split("Line")).toHaveLength(
      40_001,
    );
  });

  it("has a policy that allows only its own files, which the browser enforces", async () => {
    const remote = await elsewhere();
    const { page, faults } = await newTab(server.url);
    const policy = (await page.goto(server.url))?.headers()["content-security-policy"] ?? "";

    expect(policy.split("; ")).toEqual(
      expect.arrayContaining(["default-src 'none'", "script-src 'self'", "frame-ancestors 'none'"]),
    );
    expect(policy).not.toMatch(/unsafe|\*|:/);
    await expect(page.evaluate("document.body.innerHTML = '<b>'")).rejects.toThrow("TrustedHTML");
    await expect(page.evaluate(`fetch("${remote.url}")`)).rejects.toThrow("Failed to fetch");
    await expect
      .poll(() => faults, PATIENCE)
      .toEqual(["Broke require-trusted-types-for", "Broke connect-src"]);
    faults.length = 0;
    expect(remote.asked).toEqual([]);
  });
});
