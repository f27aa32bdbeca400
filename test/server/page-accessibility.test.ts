import type { Locator, Page } from "playwright-core";
import { expect, it } from "vitest";
import { button, describePage, isLive, isOn, PATIENCE, shop, shows } from "../support/page.ts";

function hasFocus(element: Locator): Promise<boolean> {
  return element.evaluate((node) => node.matches(":focus"));
}

async function tabTo(page: Page, element: Locator): Promise<void> {
  await element.waitFor();
  for (let presses = 0; !(await hasFocus(element)); presses++) {
    expect(presses).toBeLessThan(60);
    await page.keyboard.press("Tab");
  }
}

describePage("the overseer page's accessibility", () => {
  it("can be worked by keyboard alone", async () => {
    const { open, send } = await shop();
    await send("The plan");
    const { page } = await open("p/shop");
    const { keyboard } = page;
    await isLive(page);

    await tabTo(page, page.getByRole("link", { name: "Mail", exact: true }));
    await keyboard.press("Enter");
    await isOn(page, "Mail");
    await expect.poll(() => hasFocus(page.getByRole("main")), PATIENCE).toBe(true);
    await keyboard.press("/");
    await keyboard.type("plan\n");
    await isOn(page, "Search for “plan”");

    await tabTo(page, button(page, "Write"));
    await keyboard.press("Enter");
    await page.getByRole("dialog").waitFor();
    await keyboard.press("Escape");
    await page.locator("dialog").waitFor({ state: "detached" });
    expect(await hasFocus(button(page, "Write"))).toBe(true);
    await keyboard.press("Enter");
    await tabTo(page, page.getByRole("checkbox", { name: "Bo" }));
    await keyboard.press("Space");
    await tabTo(page, page.getByLabel("Subject"));
    await keyboard.type("By keyboard");
    await keyboard.press("Tab");
    await keyboard.type("See a/b");
    await keyboard.press("Control+Enter");
    await shows(page.getByRole("article"), "overseer to Bo", "See a/b");
    await tabTo(page, page.getByLabel("Reply"));
    await keyboard.type("And c");
    await keyboard.press("Control+Enter");
    await expect.poll(() => hasFocus(page.getByRole("article").first()), PATIENCE).toBe(true);
  });

  it("follows the system's theme until another is chosen, and remembers that", async () => {
    const { open } = await shop();
    const { page } = await open("projects", { colorScheme: "dark" });
    const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
    await isOn(page, "Projects");
    const dark = await background();
    await button(page, "Theme: system").click();
    await page.reload();
    await button(page, "Theme: light").waitFor();

    expect(await background()).not.toBe(dark);
    await page.emulateMedia({ colorScheme: "light" });
    await button(page, "Theme: light").click();
    expect(await background()).toBe(dark);
  });
});
