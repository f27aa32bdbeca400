import { expect, it } from "vitest";
import { button, card, describePage, shop, shows } from "../support/page.ts";

describePage("the history", () => {
  it("lists threads, pins a decision and filters a search", async () => {
    const { open, send, api } = await shop();
    await send("We migrate on Friday", { sender_name: "Ada", to: ["Bo"] });
    await send("Migrations are slow", { sender_name: "Bo", to: ["Ada"] });
    const { page } = await open("p/shop/mail", { timezoneId: "Asia/Tokyo" });
    await page.getByRole("link", { name: /migrate on Friday.*Ada, Bo/ }).click();
    await button(page, "Pin").click();
    await button(page, "Unpin").waitFor();
    expect((await api.call("list_pins", {})).result).toMatchObject([{ pinned_by: "overseer" }]);
    await page.goBack();
    await shows(card(page, "Pinned decisions"), "migrate on Friday");

    await page.getByLabel("Search mail").fill("migration");
    await page.keyboard.press("Enter");
    await shows(page.getByRole("main"), "Search for");
    await page.getByText("Filter by sender").click();
    await page.getByLabel("From", { exact: true }).fill("Bo");
    await button(page, "Filter").click();
    await shows(page.getByRole("main"), "migration from:Bo");
    await expect
      .poll(() => page.getByRole("main").getByRole("listitem").allInnerTexts())
      .toEqual([expect.stringContaining("Migrations are slow")]);

    await page.getByLabel("From", { exact: true }).fill("Ada");
    await page.getByLabel("After", { exact: true }).fill("2020-01-15");
    await button(page, "Filter").click();
    await shows(page.getByRole("main"), "“migration from:Ada after:2020-01-15T00:00+0900”");
    await expect.poll(() => page.locator("mark").allInnerTexts()).toEqual(["migrate"]);
  });

  it("calls delayed mail by that name in the activity", async () => {
    const { open, send } = await shop();
    await send("Later", { delay_seconds: 3600 });
    const { page } = await open("p/shop");

    await shows(card(page, "Activity"), "Delayed mail 1 was queued");
  });
});
