import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "playwright-core";
import { expect, it } from "vitest";
import { button, describePage, isOn, PHONE, shop, visit } from "../support/page.ts";

const VIEWS = {
  "p/shop": "shop",
  "p/shop/inbox": "Inbox",
  "p/shop/mail": "Mail",
  "p/shop/mail/plan": "The plan",
  "p/shop/search?q=ship": "Search for “ship”",
  "p/shop/agents/Ada": "Ada",
  "p/shop/reservations": "Reservations",
  "p/shop/queues": "Queues",
  "p/shop/queues/build": "queue:build",
  "p/shop/activity": "Activity",
  "p/shop/webhooks": "Webhooks",
  "p/none": "Not found",
  projects: "Projects",
  connect: "Connect an agent",
  keys: "Keys",
};

async function shopWithEverything() {
  const project = await shop();
  const long = "x".repeat(150);
  await project.join("GoldenRiver", long);
  await project.send("The plan", {
    thread_id: "plan",
    cc: ["overseer", "GoldenRiver"],
    importance: "urgent",
    ack_required: true,
    body_md: `# Ship\n\n> ${long}\n\n- [x] a\n- [ ] b\n\n|${long}|b|\n|-|-|\n|\`c\`|d|\n\n\`\`\`\n${long}\n\`\`\``,
    payload: { [long]: [1, 2], nested: [{ a: null }] },
    attachments: [{ name: `${long}.txt`, text: "Hi" }],
  });
  await project.send(long, { to: ["overseer"], importance: "high" });
  await project.reserve("Ada", ["src/a.ts", `src/${long}.ts`, "tool://build"]);
  await project.waitInLine("Bo", "src/a.ts");
  await project.killTask("Build it");
  return project;
}

async function faultsOf(page: Page): Promise<string[]> {
  const { violations } = await new AxeBuilder({ page })
    .setLegacyMode()
    .options({ resultTypes: ["violations"] })
    .analyze();
  const faults = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) =>
      nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
    );
  const overflows = await page.evaluate("document.documentElement.scrollWidth > innerWidth");
  return overflows ? [...faults, "The page scrolls sideways."] : faults;
}

describePage("the overseer page, as axe sees it", () => {
  it.each([
    ["light", "desktop"],
    ["dark", "desktop"],
    ["light", "phone"],
  ] as const)(
    "has no serious fault in any view, %s on a %s",
    { timeout: 300_000 },
    async (colorScheme, device) => {
      const { open } = await shopWithEverything();
      const { page } = await open("", { colorScheme, ...(device === "phone" && PHONE) });

      for (const [view, title] of Object.entries(VIEWS)) {
        await visit(page, view);
        await isOn(page, title);
        expect.soft(await faultsOf(page), view).toEqual([]);
      }
      for (const [view, name] of [
        ["keys", "New key"],
        ["p/shop/reservations", "Release src/a.ts from Ada"],
        ["p/shop/reservations", "Write"],
      ] as const) {
        await visit(page, view);
        await button(page, name).click();
        await page.getByRole("dialog").waitFor();
        expect.soft(await faultsOf(page), name).toEqual([]);
        await button(page, "Cancel").click();
      }
      await button(page, "Sign out").click();
      await isOn(page, "Sign in");
      expect(await faultsOf(page)).toEqual([]);
    },
  );
});
