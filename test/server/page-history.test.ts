import { expect, it } from "vitest";
import { button, card, describePage, shop, shows } from "../support/page.ts";

describePage("the history", () => {
  it("lists threads, pins a decision and filters a search", async () => {
    const { open, send, api } = await shop();
    await send("We migrate on Friday", { sender_name: "Ada", to: ["Bo"] });
    await send("Migrations are slow", { sender_name: "Bo", to: ["Ada"] });
    const { page } = await open("p/shop/mail");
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
  });
});
