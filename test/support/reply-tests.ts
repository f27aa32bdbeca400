import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { button, card, isLive, isOn, PATIENCE, shop, shows, visit } from "./page.ts";

const ASK = { to: ["overseer"], thread_id: "ops" };

function message(page: Page, text: string) {
  return page.getByRole("article").filter({ hasText: text });
}

/** The server gets every write to this path, and the page gets no answer until `mend` is called. */
async function loseAnswers(page: Page, path: RegExp) {
  await page.evaluate(`{
    const real = fetch;
    window.fetch = async (url, init) => {
      const response = await real(url, init);
      if (init.method === "POST" && ${path}.test(url)) throw new TypeError("Cut off");
      return response;
    };
    window.mend = () => { window.fetch = real; };
  }`);
  return () => page.evaluate("mend()");
}

/** Whether the page can be trusted to act. These run in Chromium and in Firefox. */
export function replyTests(): void {
  it("answers the message that was chosen, and keeps the draft with it", async () => {
    const { open, send, api, join } = await shop();
    await join("Cy");
    const { id } = await send("May I deploy?", ASK);
    await send("Drop the database?", { ...ASK, sender_name: "Bo" });
    const { page } = await open("p/shop/mail/ops");
    const question = page.getByRole("article").first();
    await button(question, "Reply").click();
    await page.getByLabel("Reply").fill("Yes, go ahead");
    await send("Delete the backups?", { ...ASK, sender_name: "Cy" });
    await message(page, "Delete the backups?").waitFor();

    await page.getByRole("link", { name: "Queues" }).click();
    await isOn(page, "Queues");
    await page.goBack();
    await isOn(page, "May I deploy?");
    await page.reload();
    await shows(question, `Answering Ada's message ${id}: “May I deploy?”`);
    expect(await page.getByLabel("Reply").inputValue()).toBe("Yes, go ahead");
    await button(page, "Send reply").click();

    await shows(page.locator(".toast"), "Sent to Ada.");
    const { result } = await api.call("fetch_outbox", { agent_name: "overseer" });
    expect(result).toMatchObject([{ reply_to: id, to: ["Ada"], cc: [] }]);
  });

  it("delivers a draft once, however often its answer is lost", async () => {
    const { open, api } = await shop();
    const { page } = await open("p/shop/agents/Bo");
    await button(page, "Write to Bo").click();
    await page.getByLabel("Subject").fill("Stop");
    await page.getByLabel("Message").fill("Wait for me");
    await page.keyboard.press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
    await button(page, "Write to Bo").click();
    const mend = await loseAnswers(page, /messages$/);
    await button(page, "Send").click();
    await shows(page.getByRole("alert"), "The server is not answering");
    await mend();
    await button(page, "Send").click();

    await isOn(page, "Stop");
    const inbox = () => api.call("fetch_inbox", { agent_name: "Bo", include_bodies: true });
    expect((await inbox()).result).toMatchObject([{ body_md: "Wait for me" }]);

    const mendAgain = await loseAnswers(page, /replies$/);
    await page.getByLabel("Reply").fill("Go on");
    await button(page, "Send reply").click();
    await shows(page.getByRole("alert"), "The server is not answering");
    await mendAgain();
    await page.getByLabel("Reply").fill("Go on now");
    await button(page, "Send reply").click();
    await shows(page.getByRole("alert"), "already delivered");
    const refused = page.waitForResponse(/replies$/);
    await button(page, "Send reply").press("Enter");
    expect((await refused).ok()).toBe(false);
    expect((await inbox()).result).toHaveLength(2);
    await button(page, "Send this version too").press("Enter");
    await expect.poll(async () => (await inbox()).result[0]?.body_md, PATIENCE).toBe("Go on now");
  });

  it("answers a typed question with a form made from its reply schema", async () => {
    const { open, send, api } = await shop();
    const properties = {
      approved: { type: "boolean" },
      region: { $ref: "#/$defs/region" },
      limits: { type: "object", properties: { replicas: { type: "integer" } } },
      files: { type: "array", items: { type: "string" } },
      extra: { anyOf: [{ type: "string" }, { type: "array" }] },
      note: { type: "string" },
    };
    const $defs = { region: { enum: ["eu", "us"] } };
    const reply_schema = { type: "object", properties, required: ["approved"], $defs };
    await api.call("define_message_type", { name: "deploy", schema: {}, reply_schema });
    const { id } = await send("Deploy?", { ...ASK, message_type: "deploy", payload: {} });
    // The question keeps the version that it was sent with.
    await api.call("define_message_type", { name: "deploy", schema: {} });
    const { page } = await open(`p/shop/messages/${id}`);
    await page.getByLabel("approved").selectOption({ label: "No" });
    await page.getByLabel("region").selectOption({ label: "us" });
    await page.getByLabel("limits › replicas").fill("3");
    await page.getByLabel("files").fill("a.ts\nb.ts\n");
    await page.getByLabel("extra").fill("[1,");
    await button(page, "Send reply").click();
    await shows(page.getByRole("alert"), "extra is not valid JSON");
    await page.getByLabel("extra").fill("[1]");
    await button(page, "Send reply").click();

    await button(page.getByRole("article").first(), "Reply").press("Enter");
    await page.getByLabel("I can't answer this").check();
    await page.getByLabel("Reply").fill("Ask Bo");
    await button(page, "Send reply").click();
    await shows(page.locator(".error"), "Ask Bo");
    const { result } = await api.call("get_thread", { thread_id: "ops" });
    expect(result.slice(1).map(({ payload, error }) => payload ?? error)).toEqual([
      {
        approved: false,
        region: "us",
        limits: { replicas: 3 },
        files: ["a.ts", "b.ts"],
        extra: [1],
      },
      "Ask Bo",
    ]);
  });

  it("follows up to the same people or the task's worker, and keeps what is typed meanwhile", async () => {
    const { open, send, api, join } = await shop();
    await join("Cy");
    const own = { sender_name: "overseer" };
    const { id } = await send("Freeze", { ...own, to: ["Ada", "Bo"], cc: ["Cy"] });
    await api.call("reply_message", { sender_name: "Ada", message_id: id, body_md: "OK" });
    const task = await send("Build", { ...own, to: ["queue:build"] });
    await api.call("claim_task", { agent_name: "Bo", queue: "build" });
    const newest = async () => (await api.call("list_messages", { limit: 1 })).result[0];
    const { page } = await open(`p/shop/messages/${id}`);
    await page.getByLabel("Reply").fill("Until noon.");
    // Typing goes on in the same instant as the press, before any answer can come.
    await page.evaluate(`{
      const field = document.querySelector("textarea");
      field.form.requestSubmit();
      field.value += " And one more thing";
      field.dispatchEvent(new Event("input"));
    }`);

    await expect
      .poll(() => page.getByLabel("Reply").inputValue(), PATIENCE)
      .toBe("And one more thing");
    expect(await newest()).toMatchObject({ reply_to: id, to: ["Ada", "Bo"], cc: ["Cy"] });
    await visit(page, `p/shop/messages/${task.id}`);
    await isOn(page, "Build");
    await page.getByLabel("Reply").fill("Use the cache");
    await button(page, "Send reply").click();
    await expect.poll(newest, PATIENCE).toMatchObject({ reply_to: task.id, to: ["Bo"] });
    expect((await api.call("list_queues", {})).result).toMatchObject([{ depth: 0, claimed: 1 }]);
  });

  it("requeues one task on a double click, though the next row moves under the pointer", async () => {
    const { open, killTask, api } = await shop();
    for (const subject of ["First", "Second"]) await killTask(subject);
    const { page } = await open("p/shop/queues/build");
    await isLive(page);
    await button(page, "Requeue First").hover();
    await page.mouse.down();
    await page.mouse.up();
    await shows(card(page, "Ready"), "First");
    await button(page, "Requeue First").waitFor({ state: "detached" });
    // The browser counts the clicks, whatever has come under the pointer since the first.
    await button(page, "Requeue Second").dispatchEvent("click", { detail: 2 });

    await api.call("claim_task", { agent_name: "Bo", queue: "build" });
    await shows(card(page, "Claimed"), "First");
    expect((await api.call("list_queues", {})).result).toMatchObject([{ dead: 1 }]);
  });
}
