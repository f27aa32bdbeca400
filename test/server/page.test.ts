import { readFile } from "node:fs/promises";
import { expect, it } from "vitest";
import {
  button,
  card,
  describePage,
  isLive,
  isOn,
  PATIENCE,
  server,
  shop,
  shows,
  visit,
} from "../support/page.ts";

describePage("what the overseer page shows", () => {
  it("shows agents, mail and reservations as they come and go, with no reload", async () => {
    const { open, join, send, reserve, api } = await shop();
    const { page, requests } = await open("p/shop");
    await isLive(page);
    await shows(page.getByRole("main"), "No reservations", "All clear", "No queues");

    await join("Cyd", "Writing the docs");
    await send("The schema changed");
    await reserve("Ada", ["src/api/users.ts", "src/api/orders.ts"]);

    await shows(card(page, "Agents"), "Cyd active Writing the docs", /Bo.*1 unread/);
    await shows(card(page, "The team"), "Moving 3 working");
    await shows(card(page, "Activity"), "Ada to Bo: The schema changed");
    await page.getByRole("img", { name: "Ada to Bo: 1 message" }).waitFor();
    await shows(card(page, "Reservation map"), /src\/api\/ orders.ts Ada \d+[hm] \d+[ms] left/);
    await api.call("release_file_reservations", { agent_name: "Ada" });
    await shows(card(page, "Reservation map"), "No reservations");
    expect(requests.filter(({ url }) => new URL(url).pathname === "/")).toHaveLength(1);
  });

  it("says who blocks whom, what is dead and who owes an acknowledgement", async () => {
    const { open, send, reserve, waitInLine, killTask, api } = await shop();
    const { page } = await open("p/shop");
    await isLive(page);
    await reserve("Ada", ["src/**"]);
    await waitInLine("Bo", "src/app.ts");
    await killTask("Build it");
    const { id } = await send("Agreed?", { ack_required: true });

    const attention = card(page, "Needs attention");
    await shows(
      attention,
      /Bo waits for src\/app.ts: Ada has reserved src\/\*\* · \d+s so far/,
      "1 task in queue:build",
    );
    await shows(attention, "Awaited Bo has not acknowledged Agreed?");
    await shows(card(page, "Reservation map"), "Blocks Bo");
    await shows(card(page, "Queues"), "build 0 0 0 1");
    await api.call("acknowledge_message", { agent_name: "Bo", message_id: id });
    await attention.getByText("Agreed?").waitFor({ state: "detached" });

    await send("Seen this?", { to: ["overseer"], ack_required: true });
    await button(attention, "Acknowledge").press("Enter");
    await button(attention, "Requeue the dead tasks of build").press("Enter");
    await button(attention, "Release src/** from Ada for Bo").press("Enter");
    await button(page, "Force release").press("Enter");
    await shows(attention, "All clear");
  });

  it("calls an acknowledgement overdue after ten minutes", async () => {
    const { open, send } = await shop();
    await send("Agreed?", { ack_required: true });
    const { page } = await open("p/shop");
    await shows(card(page, "Needs attention"), "Awaited");
    await page.clock.setSystemTime(Date.now() + 601_000);

    await shows(
      card(page, "Needs attention"),
      /^Needs attention 1 Overdue Bo has not acknowledged Agreed\?[^?]*$/,
    );
  });

  it("puts an urgent question to the overseer first, however much else is owed", async () => {
    const { open, send } = await shop();
    const toOverseer = { to: ["overseer"], ack_required: true };
    for (let at = 0; at < 6; at++) await send("Agreed?", { ...toOverseer, cc: ["Bo"] });
    await send("Drop the database?", { ...toOverseer, importance: "urgent" });
    for (let at = 0; at < 6; at++) await send("Progress", { to: ["overseer"] });
    const { page } = await open("p/shop");

    await shows(
      card(page, "Needs attention"),
      /^Needs attention \d+ For you Ada asks you to acknowledge Drop the database\? urgent/,
    );
  });

  it("shows a thread's Markdown, payload, attachment and receipts, and marks nothing read", async () => {
    const { open, send, api } = await shop();
    const { id } = await send("The plan", {
      body_md: "We **must** ship.\n\n| Step | Owner |\n|-|-|\n| Test | Bo |\n\n- [x] Written",
      payload: { branch: "main", files: ["a.ts", "b.ts"], limits: { seconds: 5 } },
      attachments: [{ name: "plan.html", text: "<h1>Plan</h1>" }],
    });
    const { page } = await open(`p/shop/mail/${id}`);
    const message = page.getByRole("article");

    await shows(message, "branch main", "files a.ts b.ts", "limits seconds 5", "Bo: unread");
    expect(await message.locator("strong").innerText()).toBe("must");
    expect(await message.getByRole("cell").allInnerTexts()).toEqual(["Test", "Bo"]);
    expect(await message.getByRole("img", { name: "Done" }).count()).toBe(1);
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      message.getByRole("button", { name: "plan.html" }).click(),
    ]);
    expect(await readFile(await download.path(), "utf8")).toBe("<h1>Plan</h1>");
    expect((await api.call("get_message", { message_id: id })).recipients[0]?.read_at).toBeNull();

    await api.call("acknowledge_message", { agent_name: "Bo", message_id: id });
    await api.call("reply_message", { sender_name: "Bo", message_id: id, body_md: "On it" });
    await shows(message, "Bo: acknowledged", "On it");
  });

  it("searches with marked snippets, and leads to the message", async () => {
    const { open, send } = await shop();
    await send("Lunch");
    await send("Outage", { body_md: "The **flux** capacitor is `down` again" });
    const { page } = await open("p/shop");
    await page.getByRole("searchbox").fill("capacitor");
    await page.keyboard.press("Enter");

    await shows(page.getByRole("main"), "Ada: The flux capacitor is down again");
    expect(await page.locator("mark").allInnerTexts()).toEqual(["capacitor"]);
    await page.getByRole("link", { name: "Outage" }).click();
    await isOn(page, "Outage");
  });

  it("opens every view from its link, and goes back", async () => {
    const { open, send, reserve, killTask } = await shop();
    const { id } = await send("The plan", { thread_id: "plan-1" });
    await reserve("Ada", ["src/**", "docs/a.md"]);
    await killTask("Build it");
    const links = [
      ["p/shop/inbox", "Inbox", "Nothing for you"],
      ["p/shop/mail", "Mail", "The plan"],
      [`p/shop/messages/${id}`, "The plan", "Thread plan-1"],
      ["p/shop/search?q=plan", "Search for “plan”", "The plan"],
      ["p/shop/agents/ada", "Ada", "docs/a.md"],
      [
        "p/shop/reservations?path=src%2Fa.ts",
        "Reservations",
        /Who holds src\/a.ts Show all src\/\*\* Ada/,
      ],
      ["p/shop/queues/build", "queue:build", "Out of disk"],
      ["p/shop/activity/task", "Activity", "Build it in queue:build is dead"],
      ["p/shop/agents/nobody", "Not found", "link may be wrong"],
      ["p/shop/messages/999", "Not found", "link may be wrong"],
      ["p/%E0/mail", "Not found", "link may be wrong"],
      ["keys", "Keys", "admin"],
    ] as const;
    const { page } = await open("");
    await isOn(page, "shop");

    for (const [at, [view, title, text]] of links.entries()) {
      // A new query makes the browser load the page afresh.
      await page.goto(`${server.url}/?${at}#/${view}`);
      await isOn(page, title);
      await shows(page.getByRole("main"), text);
    }
    await page.getByRole("link", { name: "Projects" }).click();
    await isOn(page, "Projects");
    await page.goBack();
    await isOn(page, "Keys");
  });

  it("scrolls to the linked message of a long thread", async () => {
    const { open, api } = await shop();
    const messages = Array.from({ length: 20 }, (_, at) => ({
      to: ["Bo"],
      subject: "Long",
      thread_id: "long",
      body_md: `Step ${at + 1}${"\n\nMore.".repeat(8)}`,
    }));
    await api.call("send_message_batch", { sender_name: "Ada", messages });
    const { page } = await open("p/shop/mail/long?message=18");
    await isOn(page, "Long");

    const top = async () => (await page.getByText("Step 18").boundingBox())?.y ?? -1;
    await expect.poll(top, PATIENCE).toSatisfy((y) => y > 0 && y < 720);
  });

  it("drops erased text from what is on show", async () => {
    const { open, send, api } = await shop();
    const { id } = await send("The password is swordfish");
    const { page } = await open("p/shop/activity");
    await shows(page.getByRole("main"), "swordfish");
    await api.call("redact_message", { message_id: id });

    await shows(page.getByRole("main"), "An admin redacted 1 message");
    expect(await page.content()).not.toContain("swordfish");
  });

  it("shows that a view is loading, then why it failed, and recovers by itself", async () => {
    const { open } = await shop();
    const { page } = await open("projects");
    const failing = Promise.withResolvers<void>();
    await page.route(/\/queues/, (route) => failing.promise.then(() => route.abort()));
    await visit(page, "p/shop");

    const attention = card(page, "Needs attention");
    await shows(card(page, "Agents"), "Ada");
    expect(await attention.getByRole("status", { name: "Loading" }).count()).toBe(1);
    failing.resolve();
    await shows(attention.getByRole("alert"), "The server is not answering");
    await page.unrouteAll({ behavior: "wait" });
    await shows(attention, "All clear");
  });

  it.each([
    ["p/shop", /unacknowledged_only/, "Needs attention"],
    ["p/shop", /unread_only/, "Needs attention"],
    ["p/shop/agents/Ada", /include_refused/, "Who blocks whom"],
    ["p/shop/agents/Ada", /\/sessions\?/, "Sessions"],
  ])("does not take a list that failed for an empty one: %s, %s", async (view, list, title) => {
    const { open } = await shop();
    const { page } = await open("projects");
    await page.route(list, (route) => route.abort());
    await visit(page, view);

    await shows(card(page, title).getByRole("alert"), "The server is not answering");
  });

  it("says that the server is away, keeps a draft, and catches up after a restart", async () => {
    const { open, send, reserve } = await shop();
    await send("Before");
    const { page } = await open("p/shop");
    await isLive(page);
    await button(page, "Write").click();
    await page.getByLabel("Subject").fill("Half a thought");
    await server.stop();

    await shows(page.locator(".toolbar"), "Reconnecting", "may be out of date");
    // Keeps the page away until there is something to catch up on.
    await page.route(/\/events/, (route) => route.abort());
    await server.restart();
    await send("After");
    await reserve("Bo", ["late.ts"]);
    await page.unrouteAll({ behavior: "wait" });

    await shows(page.locator(".columns"), "Ada to Bo: After", "late.ts Bo");
    expect(await page.getByLabel("Subject").inputValue()).toBe("Half a thought");
    await button(page, "Cancel").click();
    await isLive(page);
    expect(
      await card(page, "Activity")
        .getByRole("link", { name: /^(Before|After)$/ })
        .count(),
    ).toBe(2);
  });
});
