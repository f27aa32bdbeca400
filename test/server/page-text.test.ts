import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import {
  button,
  describePage,
  isLive,
  isOn,
  PATIENCE,
  server,
  shop,
  shows,
  visit,
} from "../support/page.ts";

const AS_WRITTEN = [
  "See [the plan](docs/plan.md) and ![a chart](chart.png)",
  "[TODO]: fix",
  "Edit __init__.py and pkg/__main__.py",
  "Match src/**/*.ts, lib/**/*.js and a/*/b/*",
  "2*3*4 takes ~5 to 10~ steps",
  "Open C:\\repo\\.config\\_old",
  "| a | b |\n|-|-|\n| 1 | 2 | 3 |",
  "Skip *.env* files",
];

const DIFF = "- retries: 3\n+ retries: 5\n  timeout: 10";

describePage("mail on the overseer page", () => {
  it("comes in files that leave room for data in a first load of 100 KB", async () => {
    const paths = ["/", "/assets/page.js", "/assets/style.css", "/assets/icon.svg"];
    const files = await Promise.all(
      paths.map(async (path) => (await fetch(server.url + path)).bytes()),
    );

    expect(files.reduce((bytes, file) => bytes + gzipSync(file).length, 0)).toBeLessThan(90_000);
  });

  it("hides no text, and gives a bare payload and stack traces a readable form", async () => {
    const { open, send, api } = await shop();
    const body_md = `${AS_WRITTEN.join("\n\n")}\n\n**.env** and _slanted_ [](https://a.test/).\n${DIFF}`;
    const { id } = await send("Text", { body_md });
    const error = "TypeError: boom\n    at a.ts:1\n    at b.ts:2";
    await api.call("reply_message", { sender_name: "Bo", message_id: id, error });
    const bare = await api.call("send_message", {
      sender_name: "Ada",
      to: ["Bo"],
      payload: { n: 1 },
    });
    const { page } = await open(`p/shop/mail/${id}`);
    await isOn(page, "Text");

    const paragraphs = await page.locator(".markdown p").allInnerTexts();
    expect(paragraphs).toEqual([...AS_WRITTEN, ".env and slanted https://a.test/."]);
    expect(await page.locator(".markdown pre").textContent()).toBe(DIFF);
    expect(await page.locator(".error").innerText()).toBe("TypeError: boom");
    expect(await page.locator(".trace").textContent()).toBe("    at a.ts:1\n    at b.ts:2");
    await button(page, "Source").click();
    expect(await page.locator(".source").first().textContent()).toBe(body_md);
    await visit(page, "p/shop/mail");
    await shows(page.getByRole("main"), `Message ${bare.id} (no subject)`);
  });

  it("counts the overseer's mail in a hidden tab's title, and announces it", async () => {
    const { open, send } = await shop();
    await send("Old", { to: ["overseer"], thread_id: "ops" });
    const { page } = await open("projects");
    // A headless browser never hides a tab, and shows no notification.
    await page.addInitScript(`window.shown = [];
      window.Notification = class {
        static permission = "default";
        static requestPermission = async () => "granted";
        constructor(title, { body }) { shown.push([title, body]); }
      }`);
    await visit(page, "p/shop/inbox");
    await page.reload();
    await button(page, "Notify me of new mail").click();
    await expect.poll(() => page.title(), PATIENCE).toBe("(1) Inbox · Agent Mail");
    await page.getByRole("link", { name: "Old" }).click();
    await expect.poll(() => page.title(), PATIENCE).toBe("Old · Agent Mail");
    await isLive(page);
    const setHidden = (hidden: boolean) =>
      page.evaluate(`Object.defineProperty(document, "hidden", { value: ${hidden}, configurable: true });
        Object.defineProperty(document, "visibilityState", { value: "${hidden ? "hidden" : "visible"}", configurable: true });
        document.dispatchEvent(new Event("visibilitychange", { bubbles: true }))`);
    await setHidden(true);
    // The first request and the client's own retry both fail.
    await page.route(/\/inbox\?/, (route) => route.abort(), { times: 2 });
    await send("For Bo");
    await send("May I deploy?", { to: ["overseer"], thread_id: "ops" });

    await expect.poll(() => page.title(), PATIENCE).toBe("(1) Old · Agent Mail");
    expect(await page.evaluate("shown")).toEqual([["Ada in shop", "May I deploy?"]]);
    await setHidden(false);
    await page.getByRole("link", { name: "1 unread for you" }).click();
    await expect.poll(() => page.title(), PATIENCE).toBe("Old · Agent Mail");
  });
});
