import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import {
  button,
  card,
  describePage,
  emptyWorkspace,
  isOn,
  PATIENCE,
  shop,
  shows,
  visit,
} from "../support/page.ts";

describePage("acting as the overseer", () => {
  it("reads, acknowledges and answers its inbox", async () => {
    const { open, send, api } = await shop();
    const { page } = await open("p/shop/inbox");
    await shows(page.getByRole("main"), "Nothing for you");
    const { id } = await send("May I deploy?", { to: ["overseer"], ack_required: true });
    await page.getByRole("link", { name: "Inbox 1" }).waitFor();
    await page.getByRole("link", { name: "May I deploy?" }).click();

    await shows(page.getByRole("article"), "overseer: read");
    await page.getByRole("link", { name: "Inbox", exact: true }).waitFor();
    await button(page, "Acknowledge").click();
    await shows(page.getByRole("article"), "overseer: acknowledged");
    await page.getByLabel("Reply").fill("Go ahead");
    await button(page, "Send reply").click();
    await shows(page.getByRole("article"), "Go ahead");
    const { result } = await api.call("fetch_inbox", { agent_name: "Ada" });
    expect(result).toMatchObject([{ from: "overseer", reply_to: id }]);
  });

  it("writes to an agent, and keeps the draft when that is refused", async () => {
    const { open, api } = await shop();
    const { page } = await open("p/shop/agents/Bo");
    await button(page, "Write to Bo").click();
    await page.getByLabel("Other addresses").fill("Adda");
    await page.getByLabel("Subject").fill("Stop");
    await page.getByLabel("Message").fill("Wait for me");
    await page.getByLabel("Importance").selectOption("urgent");
    await page.getByLabel("Ask for acknowledgement").check();
    await button(page, "Send").click();
    await shows(page.getByRole("dialog").getByRole("alert"), "Adda");
    await page.getByLabel("Other addresses").clear();
    await button(page, "Send").click();

    await isOn(page, "Stop");
    const { result } = await api.call("fetch_inbox", { agent_name: "Bo", include_bodies: true });
    expect(result).toMatchObject([
      { from: "overseer", body_md: "Wait for me", importance: "urgent", ack_required: true },
    ]);
  });

  it("writes to everyone, but not to no one", async () => {
    const { open, api } = await shop();
    const { page } = await open("p/shop");
    await button(page, "Write").click();
    await page.getByLabel("Subject").fill("Freeze");
    await page.getByLabel("Message", { exact: true }).fill("No merges today");
    await button(page, "Send").click();
    await shows(page.getByRole("alert"), "Choose at least one recipient.");
    await page.getByLabel("Every active agent").check();
    await page.getByRole("checkbox", { name: "Bo" }).check();
    await button(page, "Send").click();

    await isOn(page, "Freeze");
    expect((await api.call("list_messages", {})).result).toMatchObject([{ to: ["Ada", "Bo"] }]);
  });

  it("leaves a reader who has moved on where they are when a slow send ends", async () => {
    const { open } = await shop();
    const { page } = await open("p/shop/agents/Bo");
    const slow = Promise.withResolvers<void>();
    await page.route(/\/messages$/, (route) => slow.promise.then(() => route.continue()));
    await button(page, "Write to Bo").click();
    await page.getByLabel("Subject").fill("Stop");
    await page.getByLabel("Message").fill("Wait for me");
    await button(page, "Send").click();
    await visit(page, "keys");
    await isOn(page, "Keys");
    slow.resolve();

    await shows(page.locator(".toast"), "Sent");
    expect(await page.evaluate("location.hash")).toBe("#/keys");
  });

  it("forces a release, which tells the holder and serves the line", async () => {
    const { open, reserve, waitInLine, api } = await shop();
    await reserve("Ada", ["src/app.ts"]);
    await waitInLine("Bo", "src/app.ts");
    const { page } = await open("p/shop/reservations");
    await button(page, "Release src/app.ts from Ada").click();
    await page.getByLabel("Note to Ada").fill("Bo has a hotfix");
    await button(page, "Force release").click();

    await shows(page.getByRole("main"), "src/app.ts Bo", "Nobody is waiting");
    const { result } = await api.call("fetch_inbox", { agent_name: "Ada", include_bodies: true });
    expect(result[0]?.body_md).toContain("Bo has a hotfix");
  });

  it("requeues a dead task", async () => {
    const { open, killTask, api } = await shop();
    await killTask("Build it");
    const { page } = await open("p/shop/queues/build");
    await button(page, "Requeue Build it").click();

    await shows(card(page, "Ready"), "Build it");
    await api.call("claim_task", { agent_name: "Bo", queue: "build" });
    await shows(card(page, "Claimed"), /Build it.*by Bo.* left/);
    await shows(card(page, "Dead"), "No dead tasks");
  });

  it("shows what a task waits for, its progress and its attempts, and cancels it", async () => {
    const { open, send, api } = await shop();
    const { id } = await send("Build it", { to: ["queue:build"] });
    await send("Ship it", { to: ["queue:build"], depends_on: [id] });
    const claim = async () => ({
      agent_name: "Bo",
      claim_id: (await api.call("claim_task", { agent_name: "Bo", queue: "build" })).task.claim_id,
    });
    await api.call("finish_task", { ...(await claim()), error: "Rate limit", retry_in_seconds: 0 });
    await api.call("extend_claim", { ...(await claim()), progress: "Linking" });
    const { page } = await open("p/shop/queues/build");

    await card(page, "Claimed").getByText("Every attempt").click();
    await shows(card(page, "Claimed"), "Progress: Linking", /Bo postponed.*Rate limit/);
    await button(page, "Cancel Build it").click();
    await shows(page.getByRole("dialog"), /These tasks depend on it.*Ship it/);
    expect((await api.call("get_message", { message_id: id })).task?.state).toBe("claimed");
    await button(page, "Cancel the task").press("Enter");
    await shows(card(page, "Blocked"), `Waits for task ${id} cancelled`);
    await shows(card(page, "Cancelled"), "Build it");

    await page.getByRole("link", { name: "Overview" }).click();
    await shows(
      card(page, "Needs attention"),
      `Ship it can't start: it depends on task ${id}, which was cancelled`,
    );
    await button(page, `Requeue task ${id}`).press("Enter");
    await shows(card(page, "Needs attention"), "All clear");
    expect(await page.evaluate("document.activeElement.className")).toBe("rows attention");
    expect((await api.call("get_message", { message_id: id })).task?.state).toBe("ready");
  });

  it("makes a key, shows it once, and revokes it", async () => {
    const { open, connect, api } = await shop();
    const { page } = await open("keys");
    await button(page, "New key").click();
    await page.getByLabel("Name").fill("dashboard");
    await page.getByLabel("Role").selectOption("read");
    await page.getByLabel("Project").selectOption("shop");
    await button(page, "Make key").click();
    const token = await page.locator(".copyable code").first().innerText();

    expect(await connect(token).call("health_check", {})).toMatchObject({
      role: "read",
      project: "shop",
    });
    await page.reload();
    await shows(card(page, "Keys"), /dashboard read.*used .*admin admin your key/);
    await button(page, "Revoke dashboard").click();
    expect(await page.content()).not.toContain(token);
    await button(page, "Revoke key").click();
    await shows(page.getByRole("main"), /dashboard.*revoked/);
    const { result } = await api.call("list_keys", {});
    expect(result.filter(({ revoked_ts }) => revoked_ts)).toMatchObject([{ name: "dashboard" }]);
  });

  it("connects an empty server's first agent with the command that it shows", async () => {
    const { open } = await emptyWorkspace();
    const { page } = await open("", { permissions: ["clipboard-read", "clipboard-write"] });
    await isOn(page, "Connect your first agent");
    await button(page, "Make a write key").click();
    await shows(page.getByRole("main"), "Bearer am_");
    await button(page, "Copy the curl command").click();
    await shows(page.locator(".toast"), "Copied.");
    const command = await page.evaluate<string>("navigator.clipboard.readText()");
    await promisify(execFile)("sh", ["-c", command], {
      env: { PATH: process.env.PATH },
      ...PATIENCE,
    });

    // The person comes back from their terminal.
    await page.evaluate(`dispatchEvent(new Event("focus"))`);
    await page.getByRole("link", { name: "open my-project" }).waitFor();
    await shows(page.getByRole("main"), "Bearer am_");
    await page.getByRole("link", { name: "open my-project" }).click();
    await isOn(page, "my-project");
    await shows(card(page, "Agents"), "active", "curl");
  });
});
