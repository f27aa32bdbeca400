import { mkdtemp, readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { ROOT } from "../../scripts/wrangler-config.ts";
import { card, describeInBrowser, newTab, PATIENCE, shows } from "../support/page.ts";
import { launch } from "../support/server.ts";

async function startDemo() {
  const scratch = await mkdtemp(join(tmpdir(), "agent-mail-"));
  const demo = await launch(["--speed", "10"], {
    command: [process.execPath, join(ROOT, "scripts/demo.ts")],
    env: { TMPDIR: scratch },
  });
  onTestFinished(async () => {
    demo.child.kill();
    await demo.ended;
    await rm(scratch, { recursive: true });
  });
  await expect.poll(() => demo.output, PATIENCE).toContain("Ctrl-C");
  const [link = "", url = "", token = ""] = /(\S+)\/#key=(\S+)/.exec(demo.output) ?? [];
  return { demo, scratch, link, url, api: new AgentMail({ url, token, project: "storefront" }) };
}

it("runs a demo whose agents work, answer the overseer and leave nothing behind", async () => {
  const { demo, scratch, api } = await startDemo();
  const hello = { sender_name: "overseer", to: ["RedStone"], subject: "Hi", body_md: "Hello" };
  const { id } = await api.call("send_message", hello);
  const seen = new Set<string>();
  for await (const event of api.events({
    after: 0,
    signal: AbortSignal.timeout(PATIENCE.timeout),
  })) {
    seen.add(event.type);
    if (event.type === "message.sent" && event.subject === "API for wishlist") break;
  }

  expect([...seen]).toEqual(
    expect.arrayContaining([
      "message.acknowledged",
      "reservation.wait_started",
      "reservation.released",
      "task.done",
      "task.died",
    ]),
  );
  await expect
    .poll(async () => (await api.call("fetch_inbox", { agent_name: "overseer" })).result, PATIENCE)
    .toContainEqual(expect.objectContaining({ from: "RedStone", reply_to: id }));
  demo.child.kill("SIGINT");
  expect(await demo.ended).toBe(0);
  expect(demo.output).not.toContain("gave up");
  expect((await readdir(scratch)).filter((name) => name.startsWith("agent-mail"))).toEqual([]);
});

describeInBrowser("the demo's page", () => {
  it("opens from the printed link on three agents at work", async () => {
    const { link, url } = await startDemo();
    const { page } = await newTab(url);
    await page.goto(link);

    await shows(card(page, "Agents"), "BlueLake", "GreenCastle", "RedStone");
    await shows(card(page, "Needs attention"), "RedStone asks you to acknowledge", "queue:tests");
    await shows(
      card(page, "Needs attention"),
      /Conflict GreenCastle \(uncommitted on \w+-screens\) and BlueLake .* lines 12-14 of src.routes.ts/,
    );
  });
});
