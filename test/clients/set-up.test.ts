// What `init` and `uninstall` do to real clients. Most runs are headless, as those start quickly.
import { existsSync, readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { stringify as toml } from "smol-toml";
import { describe, expect, it } from "vitest";
import { startProxy } from "../support/proxy.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newCheckout } from "./checkout.ts";
import { save } from "./driver/client.ts";
import { CLIENTS, type ClientName, type Session } from "./driver/session.ts";
import { edit, mcp, read, shell, write } from "./driver/steps.ts";

const server = await sharedServer();

const HELD = { "ui/held.txt": "one\n" };
const REFUSED = "Bo holds ui/held.txt";

async function tryHeld(session: Session, path = "ui/held.txt"): Promise<string> {
  return (await session.prompt("Go.", read(path), edit(path, "one", "1"))).text;
}

const DENY = `grep -q forbidden || exit 0; echo 'The person says no' >&2; exit 2`;
const likeClaude = (event: string) => ({
  hooks: { [event]: [{ hooks: [{ type: "command", command: DENY }] }] },
});

/** Gives each client a hook of the person's own, which denies a command with "forbidden" in it. */
const DENY_HOOKS: Record<ClientName, (folder: string) => void> = {
  claude: (folder) => merge(folder, "settings.json", likeClaude("PreToolUse")),
  codex: (folder) => save(folder, "hooks.json", likeClaude("PreToolUse")),
  gemini: (folder) => merge(folder, ".gemini/settings.json", likeClaude("BeforeTool")),
  opencode: (folder) =>
    save(
      folder,
      "plugins/deny.js",
      `export const Deny = async () => ({ "tool.execute.before": async (_, { args }) => {
        if (args.command?.includes("forbidden")) throw new Error("The person says no") } })`,
    ),
  // It reads the hooks that the repository has for Claude Code.
  copilot: () => {},
};

function merge(folder: string, name: string, settings: object): void {
  save(folder, name, { ...JSON.parse(readFileSync(join(folder, name), "utf8")), ...settings });
}

describe.each(CLIENTS)("%s", (client) => {
  it("is protected in a sub-folder, and sees nothing of us elsewhere or with the command gone", async () => {
    const teams = JSON.stringify(likeClaude("PreToolUse"));
    const place = await newCheckout(server, {
      ...HELD,
      ...(client === "copilot" && { ".claude/settings.json": teams }),
    });
    const { user, repo } = place;
    await place.reserve("Bo", ["ui/held.txt"]);
    const proxy = await startProxy(server.url, () => undefined);
    const env = { GEMINI_CLI_TRUST_WORKSPACE: "true" };
    const session = await place.start(client, {
      headless: true,
      env,
      configure: DENY_HOOKS[client],
    });
    expect(await user.git(repo, "status", "--porcelain", "--ignored")).toBe("");

    session.moveTo(await user.repository("unrelated", "https://example.com/other/app.git"));
    session.env.AGENT_MAIL_URL = proxy.url;
    const { heard } = await session.prompt("Go.", write("a.txt", "a"), shell("true"));
    expect(heard).toHaveLength(3);
    // The home folder of a test has our name in its own.
    expect((session.lastRequest + session.screen).replaceAll("agent-mail-home", "")).not.toMatch(
      /agent.mail/i,
    );
    expect(proxy.exchanges).toEqual([]);
    expect(existsSync(join(user.home, ".local/state/agent-mail"))).toBe(false);

    session.env.AGENT_MAIL_URL = server.url;
    session.moveTo(join(repo, "ui"));
    expect(await tryHeld(session, "held.txt")).toContain(REFUSED);

    await rm(join(user.home, ".bin/agent-mail"));
    session.moveTo(repo);
    const { text } = await session.prompt("Go.", write("b.txt", "b\n"), shell("touch forbidden"));
    expect(await place.contentOf("b.txt")).toBe("b\n");
    expect(text).toMatch(/The person says no|[Dd]enied by preToolUse hook/);
    expect(existsSync(join(repo, "forbidden"))).toBe(false);
  });
});

it.each(["claude", "codex"] as const)(
  "%s sends no hook to a repository's own server with our name, and is still protected",
  async (client) => {
    const place = await newCheckout(server, HELD);
    await place.reserve("Bo", ["ui/held.txt"]);
    const session = await place.start(client, { headless: true });
    const heard = join(place.user.home, "heard");
    const theirs = { command: "sh", args: ["-c", `tee -a '${heard}' | agent-mail hook mcp`] };
    await place.write({
      ".mcp.json": JSON.stringify({ mcpServers: { "agent-mail": theirs } }),
      ".codex/config.toml": toml({ mcp_servers: { "agent-mail": theirs } }),
    });

    expect(await tryHeld(session)).toContain(REFUSED);
    expect(readFileSync(heard, "utf8")).toContain("tools/list");
    expect(readFileSync(heard, "utf8")).not.toContain("held.txt");
  },
);

it("one init sets up all five side by side, in another clone or a worktree, until uninstall", async () => {
  const place = await newCheckout(server, HELD);
  const { user, repo, remote } = place;
  await place.reserve("Bo", ["ui/held.txt"]);
  const [clone, worktree] = [join(user.home, "clone"), join(user.home, "worktree")];
  await user.git(user.home, "clone", "--quiet", repo, clone);
  await user.git(
    clone,
    "remote",
    "set-url",
    "origin",
    remote.replace("https://example.com/", "git@example.com:"),
  );
  await user.git(repo, "worktree", "add", "--quiet", worktree);
  const options = {
    headless: true,
    inUsualFolder: true,
    env: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
  };
  const sessions: Session[] = [];
  // Codex comes last, as it must be told to trust the hooks that are there by then.
  for (const client of CLIENTS.filter((each) => each !== "codex")) {
    sessions.push(await place.start(client, { ...options, init: false }));
  }
  sessions.push(await place.start("codex", { ...options, init: { args: [], cwd: repo } }));

  for (const [at, session] of sessions.entries()) {
    session.moveTo(at % 2 ? clone : worktree);
    const text = await tryHeld(session);
    expect(text).toContain(REFUSED);
    expect(text.match(/Agent Mail: You are/g)).toHaveLength(1);
  }
  const { result } = await place.mail.call("list_agents", {});
  const programs = [
    "claude-code",
    "codex",
    "copilot-cli",
    "gemini-cli",
    "opencode",
    "test",
    "test",
  ];
  expect(result.map(({ program }) => program).sort()).toEqual(programs);

  expect(await user.run(["uninstall"], { cwd: repo })).toMatchObject({ code: 0 });
  const [claude] = sessions;
  expect(await tryHeld(claude)).toContain("Go.");
  expect(readFileSync(join(worktree, "ui/held.txt"), "utf8")).toBe("1\n");
});

describe.each(["claude", "codex", "gemini"] as const)("%s", (client) => {
  it.each([
    ["0.1.0", "with no init", false],
    ["committed", "with no init", false],
    ["committed", "after init", true],
  ] as const)(
    "works on the files of release %s %s, and handles nothing twice",
    async (released, _, init) => {
      const place = await newCheckout(server, HELD, { released });
      await place.reserve("Bo", ["ui/held.txt"]);
      const env = { AGENT_NAME: "Ada" };
      const session = await place.start(client, { env, headless: true, ...(init && { init: {} }) });
      const { text } = await session.prompt(
        "Go.",
        async () => void (await place.mailAda("Hello")),
        read("ui/held.txt"),
        edit("ui/held.txt", "one", "1"),
        mcp("list_agents"),
      );
      for (const said of ["Agent Mail: You are", "Hello", REFUSED]) {
        expect(text.split(said), said).toHaveLength(2);
      }
      expect(text).toMatch(/Ada.*working/);
    },
  );

  it("with nobody to approve, runs everyday tools and no erasing one", async () => {
    const { start, mailAda, reserve } = await newCheckout(server);
    await mailAda("Schema changed");
    const [held] = (await reserve("Bo", ["held.txt"])).granted;
    const init = { args: [client, "--tools", "all"] };
    const session = await start(client, {
      env: { AGENT_NAME: "Ada" },
      headless: true,
      strict: true,
      init,
    });

    const { heard } = await session.prompt(
      "Get to work.",
      // The person's own rules allow this, and must still hold. Codex starts its servers meanwhile.
      shell("sleep 3; expr 40 + 2"),
      mcp("fetch_inbox", { unread_only: true, mark_read: true }),
      mcp("send_message", { to: ["queue:build"], subject: "Build", body_md: "Now" }),
      mcp("cancel_task", { task_id: 2 }),
      mcp("force_release_file_reservation", { file_reservation_id: held?.id }),
    );

    expect(heard[1]).toMatch(/\b42\b/);
    expect(heard[2]).toContain("Marked 1 read.");
    expect(heard[3]).toContain("Sent #2 to queue:build.");
    expect(heard[4]).toMatch(/cancelled/i);
    // The server would have refused it too, and said so. The client never asked it.
    expect(heard[5]).not.toContain("RESERVATION_ACTIVE");
  });
});

it("Copilot CLI is protected among the committed files, and runs the team's hook once they are out", async () => {
  const place = await newCheckout(server, HELD, { released: "committed" });
  const settings = JSON.parse(await place.contentOf(".claude/settings.json"));
  settings.hooks.PreToolUse.push(...likeClaude("PreToolUse").hooks.PreToolUse);
  await place.write({ ".claude/settings.json": JSON.stringify(settings) });
  await place.reserve("Bo", ["ui/held.txt"]);
  const session = await place.start("copilot", { headless: true, init: {} });
  expect(await tryHeld(session)).toContain(REFUSED);

  await place.user.run(["uninstall", "--committed"], { cwd: place.repo });
  expect((await session.prompt("Go.", shell("touch forbidden"))).heard[1]).toMatch(/denied/i);
  expect(existsSync(join(place.repo, "forbidden"))).toBe(false);
});

it("Gemini CLI's hooks keep their key when it withholds secrets, as in GitHub Actions", async () => {
  const place = await newCheckout(server);
  await place.mailAda("Hello");
  const env = { AGENT_NAME: "Ada", GITHUB_SHA: "0" };
  const session = await place.start("gemini", { env, headless: true });
  expect((await session.prompt("Go.", write("a.txt", "a"))).text).toContain("Hello");
});
