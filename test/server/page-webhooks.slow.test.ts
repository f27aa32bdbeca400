import { expect, it, onTestFinished } from "vitest";
import { button, card, describePage, isOn, shop, shows } from "../support/page.ts";
import { startReceiver } from "../support/receiver.ts";

describePage("webhooks on the page", () => {
  it("adds, tests and removes one, shows its failure, and its link opens the message", async () => {
    const { open, send } = await shop();
    const receiver = await startReceiver();
    onTestFinished(receiver.stop);
    const { page } = await open("p/shop/webhooks");
    await button(page, "New webhook").click();
    await page.getByLabel("Address", { exact: true }).fill(receiver.url);
    const carries = page.getByRole("combobox", { name: "Send" });
    await carries.selectOption("events");
    await page.getByLabel("Event types").fill("task.dead");
    await button(page, "Add webhook").click();
    await shows(page.getByRole("dialog").getByRole("alert"), "task.died");
    await carries.selectOption("mail");
    await page.getByLabel("Agent", { exact: true }).fill("  ");
    await button(page, "Add webhook").click();
    await shows(page.getByRole("dialog").getByRole("alert"), "Agent can't be only spaces.");
    await page.getByLabel("Agent", { exact: true }).fill("overseer");
    await button(page, "Add webhook").click();
    await shows(page.getByRole("main"), "whsec_", "Mail to overseer");

    receiver.answer = (response) => response.writeHead(410).end();
    await send("May I deploy?", { to: ["overseer"] });
    await expect.poll(() => receiver.requests.length).toBe(1);
    await page.goto(JSON.parse(receiver.requests[0].body).data.url);
    await isOn(page, "May I deploy?");
    await page.getByRole("link", { name: "Overview" }).click();
    await shows(card(page, "Needs attention"), /The standard webhook \S+ is failing/);
    await button(page, "See webhooks").click();
    await shows(card(page, "Webhooks"), "failing", "It answered 410");
    expect(await page.content()).not.toMatch(/s3cret|whsec_/);

    receiver.answer = (response) => response.end();
    await page.getByRole("button", { name: /^Test/ }).click();
    await shows(page.locator(".toast"), "took the test message");
    await card(page, "Webhooks").getByText("failing").waitFor({ state: "detached" });
    receiver.answer = (response) => response.writeHead(400).end();
    await send("Refused", { to: ["overseer"] });
    await card(page, "Webhooks").getByText("1 skipped").click();
    await shows(card(page, "Webhooks"), /Refused.*It answered 400/);
    receiver.answer = (response) => response.end();
    receiver.requests.length = 0;
    await button(page, "Send them again").click();
    await card(page, "Webhooks").getByText("1 skipped").waitFor({ state: "detached" });
    expect(receiver.requests.map(({ body }) => JSON.parse(body).data.subject)).toEqual(["Refused"]);
    await page.getByRole("button", { name: /^Remove/ }).click();
    await button(page, "Remove webhook").click();
    await shows(card(page, "Webhooks"), "No webhooks yet");
  });
});
