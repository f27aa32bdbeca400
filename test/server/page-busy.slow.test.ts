import { expect, it } from "vitest";
import {
  button,
  card,
  describePage,
  isLive,
  isOn,
  PATIENCE,
  shop,
  shows,
  untilQuiet,
  visit,
} from "../support/page.ts";

const MOST_ELEMENTS = 3000;

function times<Item>(length: number, make: (at: number) => Item): Item[] {
  return Array.from({ length }, (_, at) => make(at));
}

function batch(subject: string) {
  const messages = times(100, (at) => ({ to: ["Bo"], subject: `${subject}.${at}`, body_md: "Hi" }));
  return { sender_name: "Ada", messages };
}

describePage("the overseer page in a busy project", () => {
  it("stays small among many agents and reservations, and still shows what matters", async () => {
    const { open, join, send, reserve, waitInLine } = await shop();
    await send("Sent before the flood");
    await Promise.all(
      times(4, async (part) => {
        for (const name of times(40, (at) => `Idle${part}x${at}`)) await join(name);
      }),
    );
    await join("Newcomer");
    for (const part of ["a", "b"])
      await reserve(
        "Ada",
        times(1000, (at) => `${part}/${at}.ts`),
      );
    await waitInLine("Newcomer", "b/999.ts");
    const { page } = await open("p/shop");

    await shows(card(page, "Agents"), "Newcomer");
    await shows(card(page, "The team"), "49+ working 1 blocked");
    await shows(card(page, "Reservation map"), /b\/999.ts Ada.*Blocks Newcomer/);
    for (const [view, title, text] of [
      ["", "shop", "Last 1 message"],
      ["/mail", "Mail", "Sent before the flood"],
      ["/agents/Ada", "Ada", "Show more"],
      ["/activity", "Activity", "Show earlier"],
      ["/reservations?path=b%2F500.ts", "Reservations", "b/500.ts Ada"],
      ["/reservations", "Reservations", "Show more"],
    ] as const) {
      await visit(page, `p/shop${view}`);
      await isOn(page, title);
      await shows(page.getByRole("main"), text);
      expect(await page.locator("*").count(), view).toBeLessThan(MOST_ELEMENTS);
    }
    await button(page, "Show more").click();
    await shows(card(page, "Reservation map"), "199.ts");
    await visit(page, "p/shop/activity/message");
    await shows(page.getByRole("main"), "Sent before the flood");
  });

  it("keeps up with thousands of events, on far fewer requests", async () => {
    const { open, api } = await shop();
    const { page, requests } = await open("p/shop");
    await isLive(page);
    await isOn(page, "shop");
    requests.length = 0;
    for (let round = 0; round < 30; round++)
      await api.call("send_message_batch", batch(`R${round}`));

    await shows(card(page, "Activity"), "R29.99");
    await shows(card(page, "Agents"), "3,000 unread");
    // However slow the machine, a batch can make each of the view's lists stale only so often.
    expect(requests.length).toBeLessThan(300);
    expect(await page.locator("*").count()).toBeLessThan(MOST_ELEMENTS);
  });

  it("holds the log still on request, and then reads back with no gap", async () => {
    const { open, api, send } = await shop();
    const { page } = await open("p/shop/activity");
    await isLive(page);
    await button(page, "Pause").click();
    for (let round = 0; round < 11; round++)
      await api.call("send_message_batch", batch(`R${round}`));
    await send("Last", { to: ["overseer"] });
    await page.getByRole("link", { name: "Inbox 1" }).waitFor();
    const lines = page.locator(".log li");
    expect(await lines.count()).toBe(3);

    await button(page, "Resume").click();
    for (let shown = 100; shown <= 1100; shown += 100) {
      await expect.poll(() => lines.count(), PATIENCE).toBe(shown);
      await page.locator("button.more").click();
    }
    await shows(lines.last(), "The project was created");
    // After a flood the page draws once a second, so the newest line may come last.
    await expect.poll(() => lines.count()).toBe((await api.call("project_status", {})).last_seq);
  });

  it("asks for nothing while its tab is hidden, and catches up when it is shown", async () => {
    const { open, reserve } = await shop();
    const { page, requests } = await open("p/shop");
    await isLive(page);
    await isOn(page, "shop");
    // A headless browser never hides a tab.
    const setHidden = (hidden: boolean) =>
      page.evaluate(`Object.defineProperty(document, "hidden", { value: ${hidden}, configurable: true });
        document.dispatchEvent(new Event("visibilitychange", { bubbles: true }))`);
    await untilQuiet(requests);
    await setHidden(true);
    requests.length = 0;
    for (const path of ["a.ts", "b.ts"]) {
      await reserve("Ada", [path]);
      await shows(card(page, "Activity"), `Ada reserved ${path}`);
    }

    expect(requests).toEqual([]);
    await setHidden(false);
    await shows(card(page, "Reservation map"), "a.ts Ada", "b.ts Ada");
  });
});
