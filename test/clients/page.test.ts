import { expect, it } from "vitest";
import { signedIn } from "../support/browser.ts";
import { button, card, describePage, newTab, PHONE, server, shows } from "../support/page.ts";
import { newCheckout } from "./checkout.ts";
import { mcp } from "./driver/steps.ts";

describePage("a real client and the overseer page", () => {
  it("is woken by mail from a phone, and its answer shows there", async () => {
    const place = await newCheckout(server);
    const session = await place.start("claude", { env: { AGENT_NAME: "Ada" } });
    await session.prompt("Wait for word.");
    const { slug } = await place.mail.call("project_status", {});
    const { page } = await newTab(server.url, {
      storageState: signedIn(server.url, server.rootToken),
      ...PHONE,
    });
    await page.goto(`${server.url}/#/p/${slug}`);
    await shows(card(page, "Agents"), /Ada idle.* main/);
    await card(page, "Agents").getByRole("link", { name: /^Ada/ }).tap();
    await button(page, "Write to Ada").tap();
    await page.getByLabel("Subject").fill("Change of plan");
    await page.getByLabel("Message", { exact: true }).fill("Use Postgres");

    const woken = session.nextTurn((news) =>
      mcp("reply_message", {
        message_id: Number(/#(\d+)/.exec(news)?.[1]),
        body_md: "Switching now",
      }),
    );
    await button(page, "Send").tap();

    expect((await woken).heard[0]).toContain("Change of plan");
    await shows(page.getByRole("article").last(), "Ada to overseer", "Switching now");
  });
});
