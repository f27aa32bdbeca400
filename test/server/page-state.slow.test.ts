import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { oauthAt } from "../support/oauth.ts";
import {
  button,
  card,
  describePage,
  isLive,
  isOn,
  PATIENCE,
  PHONE,
  server,
  shop,
  shows,
  visit,
} from "../support/page.ts";

function times<Item>(length: number, make: (at: number) => Item): Item[] {
  return Array.from({ length }, (_, at) => make(at));
}

describePage("the overseer page's lists", () => {
  it("fetches one page for each Show more, and keeps its place on Back", async () => {
    const { open, api } = await shop();
    for (const round of [0, 1]) {
      const messages = times(80, (at) => ({
        to: ["overseer"],
        subject: `S${round * 80 + at}.`,
        body_md: "Hi",
      }));
      await api.call("send_message_batch", { sender_name: "Ada", messages });
    }
    const { page, requests } = await open("p/shop/inbox");
    await isLive(page);
    await button(page, "Show more").click();
    await shows(page.getByRole("main"), "S60.");
    requests.length = 0;
    await button(page, "Show more").click();
    const row = page.getByRole("link", { name: "S30." });
    await row.scrollIntoViewIfNeeded();
    expect(requests.filter(({ url }) => url.includes("/inbox"))).toHaveLength(1);

    const place = await row.boundingBox();
    await row.click();
    await shows(page.getByRole("article"), "overseer: read");
    await page.goBack();
    await expect.poll(() => row.boundingBox(), PATIENCE).toMatchObject({ y: place?.y });
    await row.getByText("unread").waitFor({ state: "detached" });
  });

  it("keeps a search live, and shows the search's warnings", async () => {
    const { open, send } = await shop();
    const { page } = await open("p/shop/search?q=capacitor");
    await isLive(page);
    await shows(page.getByRole("main"), "No mail matches");
    // Only an index that keeps rejecting a message gives this warning, which no caller can cause.
    await page.route(/\/search\?/, async (route) => {
      const json = await (await route.fetch()).json();
      await route.fulfill({ json: { ...json, warnings: ["Search leaves out 1 message."] } });
    });
    await send("The flux capacitor");

    await shows(page.getByRole("main"), "The flux capacitor", "Search leaves out 1 message.");
  });

  it.each([
    ["a desktop", {}],
    ["a phone", PHONE],
  ])(
    "shows a late message among its neighbours, and marks only what was seen, on %s",
    async (_, device) => {
      const { open, api, send } = await shop();
      const chat = { to: ["Ada"], subject: "Chat", thread_id: "long", body_md: "Hi\n\nthere" };
      const chatter = (count: number) =>
        api.call("send_message_batch", { sender_name: "Bo", messages: times(count, () => chat) });
      const ask = { to: ["overseer"], thread_id: "long" };
      for (const count of [100, 100, 50]) await chatter(count);
      const { id } = await send("May I deploy?", ask);
      const folded = await send("The disk is full", { ...ask, importance: "urgent" });
      await chatter(20);
      const below = await send("It is on fire", { ...ask, importance: "urgent" });
      const unread = async () =>
        (await api.call("fetch_inbox", { agent_name: "overseer", unread_only: true })).result.map(
          ({ id }) => id,
        );
      const { page } = await open(`p/shop/messages/${id}`, device);

      await shows(
        page.getByRole("main"),
        "Show earlier messages",
        "It is on fire",
        "2 unread for you",
      );
      await shows(page.getByRole("button", { name: "The disk is full" }), "urgent unread");
      await page.getByLabel("Reply").fill("Yes, go");
      await button(page, "Send reply").click();
      await shows(page.getByRole("article").last(), "Yes, go");
      expect(await unread()).toEqual([below.id, folded.id]);
      expect((await api.call("fetch_outbox", { agent_name: "overseer" })).result).toMatchObject([
        { reply_to: id },
      ]);
      const fire = page.getByRole("article").filter({ hasText: "It is on fire" });
      await fire.evaluate((node) => node.scrollIntoView({ block: "center" }));
      await expect.poll(unread, PATIENCE).toEqual([folded.id]);
    },
  );

  it("filters the inbox and marks all of it read, and Back closes a dialog, on a phone", async () => {
    const { open, api, send } = await shop();
    await send("Sign this", { to: ["overseer"], ack_required: true });
    const messages = times(100, () => ({ to: ["overseer"], subject: "News", body_md: "Hi" }));
    for (const _ of [0, 1]) await api.call("send_message_batch", { sender_name: "Ada", messages });
    const { page } = await open("p/shop/inbox", PHONE);
    await page.getByRole("link", { name: "To acknowledge" }).tap();
    await shows(page.locator(".view .rows"), /^Sign this[^N]*$/);
    await page.getByRole("link", { name: "Unread", exact: true }).tap();
    await button(page, "Mark all read").tap();

    await shows(page.locator("body"), "Marked 201 messages read.", "Nothing for you");
    expect(
      (await api.call("fetch_inbox", { agent_name: "overseer", unread_only: true })).result,
    ).toEqual([]);
    await button(page, "Write").tap();
    await page.getByRole("dialog").waitFor();
    await page.goBack();
    await page.locator("dialog").waitFor({ state: "detached" });
  });

  it("ends a pipeline that was forwarded to it by answering the first sender", async () => {
    const { open, api, send } = await shop();
    const { id } = await send("Ship it", { to: ["queue:build"] });
    const { task } = await api.call("claim_task", { agent_name: "Bo", queue: "build" });
    const claim = { agent_name: "Bo", claim_id: task?.claim_id ?? "" };
    await api.call("finish_task", { ...claim, forward_to: "overseer", body_md: "Built" });
    const { page } = await open("p/shop/inbox");
    await page.getByRole("link", { name: "Ship it" }).click();
    await page.getByLabel("Reply").fill("Approved");
    await button(page, "Send reply").click();

    await shows(page.locator(".toast"), "Sent to Ada.");
    const { result } = await api.call("fetch_inbox", { agent_name: "Ada" });
    expect(result).toMatchObject([{ from: "overseer", reply_to: id }]);
  });

  it("finds one of many agents, its old activity, and a dead task in a late queue", async () => {
    const { open, api, join, send } = await shop();
    await send("Long ago");
    await join("Cy");
    for (const name of times(60, (at) => `Idle${at}`)) await join(name);
    const messages = times(100, (at) => ({ to: [`queue:a${at}`], subject: "Work", body_md: "Hi" }));
    await api.call("send_message_batch", { sender_name: "Cy", messages });
    await send("Doomed", { sender_name: "Cy", to: ["queue:z"], max_attempts: 1 });
    const { task } = await api.call("claim_task", { agent_name: "Cy", queue: "z" });
    await api.call("finish_task", {
      agent_name: "Cy",
      claim_id: task?.claim_id ?? "",
      error: "No",
    });
    const { page } = await open("p/shop");

    await shows(card(page, "Needs attention"), "1 task in queue:z");
    await page.getByLabel("Find an agent").fill("ada");
    await shows(card(page, "Agents"), /^Agents Ada active[^:]*$/);
    await join("Cy", "Helping Ada");
    await shows(card(page, "Agents"), "Helping Ada");
    await card(page, "Agents").getByRole("link", { name: /^Ada/ }).click();
    await shows(card(page, "Mail and activity"), /Ada to Bo: Long ago.*Ada joined/);
    await send("Just now");
    await shows(card(page, "Mail and activity"), "Just now");
  });
});

describePage("the overseer page's keys", () => {
  it("lists the newest first, finds one by name, and revokes one OAuth app", async () => {
    const { open, api, token, connect } = await shop();
    for (const name of times(110, (at) => `key-${at}.`)) await api.call("create_key", { name });
    const approve = async (client_name: string) =>
      (await (await oauthAt(server.url, fetch).app({ client_name })).tokens({ key: token }))
        .access_token;
    const [gone, kept] = [await approve("Chat"), await approve("Notes")];
    const { page } = await open("keys");

    await shows(card(page, "Keys"), /^Keys key-109\. .* key-108\./);
    await page.getByLabel("Find a key or app").fill("KEY-3.");
    await shows(card(page, "Keys"), /^Keys key-3\. write[^.]*Revoke$/);
    await page.getByLabel("Find a key or app").clear();
    await button(page, "Revoke Chat (app.test)").click();
    await button(page, "Revoke app").click();
    await shows(card(page, "OAuth apps"), /Chat \(app.test\) write.*approved with admin.*revoked/);
    await expect(connect(gone).call("health_check", {})).rejects.toThrow("revoked");
    await connect(kept).call("health_check", {});
  });

  it("offers no key but the one that the view made, and only while it works", async () => {
    const { open, api } = await shop();
    const { page } = await open("keys");
    const slow = Promise.withResolvers<void>();
    await page.route(/\/v1\/keys$/, (route) => slow.promise.then(() => route.continue()));
    await button(page, "New key").click();
    await page.getByLabel("Role").selectOption("admin");
    await page.getByLabel("Name").fill("boss");
    await button(page, "Make key").click();
    await visit(page, "connect");
    await isOn(page, "Connect an agent");
    const answered = page.waitForResponse(/\/v1\/keys$/);
    slow.resolve();
    await answered;
    await page.getByRole("link", { name: "Keys" }).click();
    await shows(card(page, "Keys"), "boss");
    await page.goBack();
    await shows(page.getByRole("main"), "Put one in place of KEY");

    await button(page, "Make a write key").click();
    await shows(page.getByRole("main"), "called “agents”");
    await page.getByRole("link", { name: "Keys" }).click();
    await button(page, "Revoke agents").click();
    await button(page, "Revoke key").press("Enter");
    await shows(card(page, "Keys"), /agents write.*?revoked/);
    expect(await page.evaluate("document.activeElement.innerText")).toMatch(/^agents/);
    await page.goBack();
    await button(page, "Make a write key").click();
    await shows(page.getByRole("main"), "called “agents 2”");

    await api.call("create_key", { name: "scoped", project: "shop" });
    await api.call("delete_project", { project_key: "shop" });
    await page.getByRole("link", { name: "Keys" }).click();
    await shows(card(page, "Keys"), "scoped write A deleted project");
    await button(page, "New key").click();
    await page.getByLabel("Name").fill("x".repeat(300));
    await button(page, "Make key").click();
    await shows(page.getByRole("alert"), /^The name is over the limit of 256 characters\.$/);
  });

  it("gives a curl line that runs, whatever the key's scope", async () => {
    const { open } = await shop();
    const { page } = await open("keys");
    for (const [role, project, agent] of [
      ["write", "shop", ""],
      ["write", "shop", "Cy"],
      ["read", "shop", ""],
      ["admin", "", "overseer"],
    ]) {
      await button(page, "New key").click();
      await page.getByLabel("Name").fill(`${role}-${agent}`);
      await page.getByLabel("Role").selectOption(role);
      await page.getByLabel("Project").selectOption(project);
      await page.getByLabel("Agent", { exact: true }).fill(agent);
      await button(page, "Make key").click();
      const line = await card(page, `Copy the key for ${role}-${agent} now`)
        .getByText(/^curl /)
        .innerText();
      const { stdout } = await promisify(execFile)("sh", ["-c", line], {
        env: { PATH: process.env.PATH },
      });
      expect(JSON.parse(stdout), line).not.toHaveProperty("error");
    }
  });

  it("signs a revoked key out of a quiet view, and leaves another tab's key alone", async () => {
    const { open, api, send } = await shop();
    const { id } = await send("Secret plan");
    const other = await api.call("create_key", { name: "guest", role: "read" });
    const { page: admin } = await open("p/shop");
    const guest = await admin.context().newPage();
    await guest.addInitScript(`sessionStorage.setItem("agent-mail.key", "${other.token}")`);
    await visit(guest, `p/shop/mail/${id}`);
    await isOn(guest, "Secret plan");
    await api.call("revoke_key", { id: other.id });

    await isOn(guest, "Sign in");
    expect(await guest.content()).not.toContain("Secret plan");
    const late = await admin.context().newPage();
    await late.goto(`${server.url}/#key=${other.token}`);
    await shows(late.locator("body"), "That link no longer works", "Overseer");
    await admin.reload();
    await isLive(admin);
  });
});

describePage("the overseer page's failures", () => {
  it("words a mistyped name, a cut download and a silent server for a person", async () => {
    const { open, send } = await shop();
    const { id } = await send("Logs", { attachments: [{ name: "a.log", text: "Hi" }] });
    const { page } = await open(`p/shop/mail/${id}`);
    await page.getByLabel("Other addresses").fill("Adda");
    await page.getByLabel("Reply").fill("Thanks");
    await button(page, "Send reply").click();
    await shows(
      page.getByRole("alert"),
      /^There is no agent called Adda\. Did you mean Ada\? Nothing was sent\.$/,
    );

    await page.getByLabel("Other addresses").clear();
    for (const [text, words] of [
      ["x".repeat(270_000), /^The message is too long\. It can have up to 262\.1 KB\.$/],
      [" \n ", /^Reply can't be only spaces\.$/],
    ] as const) {
      await page.getByLabel("Reply").fill(text);
      await button(page, "Send reply").press("Enter");
      await shows(page.getByRole("alert"), words);
    }
    await page.getByLabel("Reply").fill("Thanks");

    await page.evaluate(`{
      const real = fetch;
      const cut = () => new ReadableStream({ pull: (stream) => stream.error(new TypeError()) });
      window.fetch = async (url, init) => url.includes("/attachments/") ? new Response(cut()) : real(url, init);
    }`);
    await page.getByRole("button", { name: "a.log" }).click();
    await shows(page.locator(".toast"), "The download of a.log was cut off.");

    await page.route(/\/replies$/, () => {});
    await button(page, "Send reply").click();
    await shows(page.getByRole("alert"), "The server is not answering");
    expect(await page.getByLabel("Reply").inputValue()).toBe("Thanks");
  });

  it("goes by the server's clock when the device's is two hours ahead", async () => {
    const { open, reserve } = await shop();
    await reserve("Ada", ["a.ts"]);
    const { page } = await open("projects");
    await page.clock.setSystemTime(Date.now() + 2 * 3600_000);
    await page.goto(`${server.url}/?again#/p/shop`);

    await shows(card(page, "Reservation map"), /a\.ts Ada (59m|1h) \d+[ms] left/);
    await shows(card(page, "The team"), "2 working");
  });

  it("puts the answer to a path lookup on a phone's first screen", async () => {
    const { open, join, reserve, waitInLine } = await shop();
    await reserve("Ada", ["src/**"]);
    for (const name of times(8, (at) => `Waiter${at}`)) {
      await join(name);
      await waitInLine(name, `src/${name}.ts`);
    }
    const { page } = await open("p/shop/reservations?path=src%2Fa.ts", PHONE);
    await isOn(page, "Reservations");

    const answer = await card(page, "Who holds src/a.ts")
      .getByRole("link", { name: "Ada" })
      .boundingBox();
    expect(answer?.y).toBeLessThan(PHONE.viewport.height - 50);
  });
});
