import { existsSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { type LandingSite, newLandingSite } from "../support/landing.ts";
import { sharedServer } from "../support/shared-server.ts";
import { Session, type SessionOptions } from "./driver/session.ts";
import { shell } from "./driver/steps.ts";

const server = await sharedServer();

type Client = "claude" | "codex";

/** A real client in a clone that has one commit to land. */
async function withWorkToLand(
  client: Client,
  options: SessionOptions,
  files: (site: LandingSite) => object = () => ({}),
) {
  const site = await newLandingSite(server);
  onTestFinished(() => site[Symbol.asyncDispose]());
  const { clone, user } = site;
  clone.git("switch", "--quiet", "--create", "tags");
  expect(await user.run(["init", client], { cwd: clone.top })).toMatchObject({ code: 0 });
  clone.commit({ tags: "", ...files(site) });
  const session = await Session.start(client, user, clone.top, options);
  onTestFinished(() => session.dispose());
  return { site, session };
}

const claudeSandbox = (more: object) => () => ({
  ".claude/settings.local.json": JSON.stringify({
    sandbox: { enabled: true, enableWeakerNestedSandbox: true, ...more },
  }),
});

describe.each(["claude", "codex"] as const)("%s, with no sandbox,", (client) => {
  it("is briefed on land, and woken by the result of a check that outlasts the command", async () => {
    const { site, session } = await withWorkToLand(client, {});
    writeFileSync(site.note("hold"), "");
    const { heard } = await session.prompt("Land it.", shell("agent-mail land --wait 2s"));
    expect(heard[1]).toContain("The result will come as mail");
    const woken = session.nextTurn("Good.");
    rmSync(site.note("hold"));
    expect((await woken).text).toContain("tags has landed on main.");
    expect(heard[0]).toContain("agent-mail land");
  });

  it("still lands, and hears of it, after its tool call is cut off", async () => {
    const { site, session } = await withWorkToLand(client, {});
    writeFileSync(site.note("hold"), "");
    const turn = session.prompt("Land it.", shell("agent-mail land"));
    await expect.poll(site.runs).toBe(1);
    await session.interrupt();
    await turn;
    await session.quit();
    rmSync(site.note("hold"));
    await expect.poll(site.runners).toEqual([]);
    expect([site.runs(), site.filesOnMain()]).toEqual([1, expect.arrayContaining(["tags"])]);
    await session.resume();
    expect((await session.prompt("Well?", "Good.")).text).toContain("tags has landed on main.");
  });
});

it.each([
  ["claude", claudeSandbox({}), "sandbox.excludedCommands"],
  ["codex", undefined, "outside the sandbox"],
] as const)(
  "%s's sandbox stops land at once, which names the setting",
  async (client, files, setting) => {
    const { site, session } = await withWorkToLand(client, { strict: true }, files);
    const { heard } = await session.prompt("Land it.", shell("agent-mail land"));
    expect(heard[1]).toContain(setting);
    expect([site.runs(), site.runners()]).toEqual([0, []]);
  },
);

it("claude lands from its sandbox once that setting is made", async () => {
  const files = claudeSandbox({ excludedCommands: ["agent-mail *"] });
  const { session } = await withWorkToLand("claude", {}, files);
  const { heard } = await session.prompt("Land it.", shell("agent-mail land"));
  expect(heard[1]).toContain("tags has landed on main.");
});

it("a sandbox that allows all that land needs, but would end its runner, gets the result", async () => {
  const { site, session } = await withWorkToLand("codex", { strict: true }, (site) => {
    const roots = JSON.stringify([site.user.home, site.origin.folder, `${site.clone.top}/.git`]);
    const path = ".codex/config.toml";
    const before = existsSync(`${site.clone.top}/${path}`) ? site.clone.read(path) : "";
    const allowed = `[sandbox_workspace_write]\nnetwork_access = true\nwritable_roots = ${roots}`;
    return { [path]: `sandbox_mode = "workspace-write"\n${before}\n${allowed}` };
  });
  const { heard } = await session.prompt("Land it.", shell("agent-mail land --wait 0"));
  expect(heard[1]).toContain("This sandbox ends the runner");
  await expect.poll(site.filesOnMain).toContain("tags");
});
