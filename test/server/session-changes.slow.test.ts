import { mkdirSync, utimesSync } from "node:fs";
import { describe, expect, it, onTestFinished } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { newUser } from "../support/cli.ts";
import { newOrigin } from "../support/clones.ts";
import { working } from "../support/fake-client.ts";
import { applied, toolInput } from "../support/line-edits.ts";
import { sharedServer } from "../support/shared-server.ts";
import { PATIENTLY } from "../support/team.ts";

const server = await sharedServer();

const HELD = "Ways on:";
const APP = Array.from({ length: 40 }, (_, at) => `line ${at + 1}\n`).join("");

/** Ada and Bo, each at work in a clone. */
async function pair() {
  const origin = newOrigin({ "app.ts": APP });
  const user = await newUser(server);
  onTestFinished(origin[Symbol.dispose]);
  onTestFinished(user.dispose);
  async function join(name) {
    const tree = origin.clone(name);
    const client = await working({ user, repo: tree.top }, name, { relayed: true });
    /** Rewrites a line, and gives what the model is told. With `fails`, the tool writes nothing. */
    function edit(number, fails = false) {
      const change = { at: number - 1, removed: 1, added: [crypto.randomUUID()] };
      const text = tree.read("app.ts");
      const tool_input = toolInput("Edit", tree.top, "app.ts", text, change);
      return client.tool({ tool_name: "Edit", tool_input }, async () => {
        if (!fails) tree.write({ "app.ts": applied(text, change) });
      });
    }
    return { ...client, tree, edit };
  }
  const [ada, bo] = [await join("Ada"), await join("Bo")];
  const project = `${origin.folder}/origin.git`;
  const mail = new AgentMail({ url: server.url, token: server.agentKey, project });
  const known = async () =>
    ((await mail.call("check_file_reservations", { paths: ["app.ts"] })).changes ?? [])
      .map(({ agent, state, lines }) => `${agent} ${state} ${lines}`)
      .sort();
  const until = (...expected) => expect.poll(known, PATIENTLY).toEqual(expected);
  return { ada, bo, mail, known, until };
}

describe("sessions in two clones", () => {
  it("keep a refused session in line when its file is written during the check", async () => {
    const { ada, bo, mail } = await pair();
    await ada.edit(10);
    const touching = setInterval(
      () => utimesSync(`${bo.tree.top}/app.ts`, new Date(), new Date()),
      5,
    );
    const told = await bo.edit(10).finally(() => clearInterval(touching));
    expect(told).toContain("Wait: end your turn");
    await bo.hook("stop");
    expect((await mail.call("list_reservation_waits", {})).result).toMatchObject([{ agent: "Bo" }]);
  });

  it("leave no edit on record when a sidecar is killed in the middle of it", async () => {
    const { ada, until } = await pair();
    await ada.mayEdit("app.ts");
    await ada.killSidecar();
    ada.tree.write({ "app.ts": `${APP}more\n` });
    await ada.shell("true");
    await until("Ada uncommitted 40");
    await ada.shell("git restore app.ts");
    await until();
  });

  it("stop an edit of the other's lines once, and tell the other if it is repeated", async () => {
    const { ada, bo, mail, known } = await pair();
    expect([await ada.edit(10), await bo.edit(30)]).toEqual(["", ""]);

    expect(await bo.edit(11)).toContain(
      "app.ts conflicts at lines 10-11 with a change by Ada (working, uncommitted on main).",
    );
    expect(await known()).toEqual(["Ada uncommitted 10", "Bo uncommitted 30"]);
    expect(await bo.edit(11)).toBe("");

    await expect
      .poll(() => ada.shell("true"), PATIENTLY)
      .toContain("Bo has edited lines of app.ts");
    await expect
      .poll(async () => (await mail.call("list_conflicts", {})).result, PATIENTLY)
      .toMatchObject([{ path: "app.ts" }]);
    expect([await ada.edit(20), await bo.edit(10), await ada.edit(21)]).toEqual(["", "", ""]);
  });

  it("warn exactly one of two simultaneous edits, and forget one that fails", async () => {
    const { ada, bo, until } = await pair();
    await ada.edit(30, true);
    await until();

    const told = await Promise.all([ada.edit(10), bo.edit(10)]);

    expect(told.filter((text) => text.includes(HELD))).toHaveLength(1);
    await until(`${told[0] ? "Bo" : "Ada"} uncommitted 10`);
  });

  it("follow shell edits, pushes and pulls", async () => {
    const { ada, bo, until } = await pair();
    await ada.shell("sed -i 's/^line 10$/ten/' app.ts");
    await until("Ada uncommitted 10");
    await ada.shell("git commit -qam Ten && git push -q");
    await until("Ada merged ");

    expect(await bo.edit(10)).toMatch(/has changed on main since your last fetch/);
    expect(await bo.mcp("check_file_reservations", { paths: ["app.ts"] })).toMatch(/Ada.*merged/);
    await bo.shell("git pull -q");
    await expect
      .poll(() => bo.mcp("check_file_reservations", { paths: ["app.ts"] }), PATIENTLY)
      .not.toContain("merged");
    expect(await bo.edit(10)).toBe("");

    await ada.edit(20);
    await bo.shell("sed -i 's/^line 20$/twenty/' app.ts");
    await expect
      .poll(() => bo.shell("true"), PATIENTLY)
      .toMatch(/conflicts at line 20 with a change by Ada/);
  });

  it("take back a notice that is out of date before the model has read it", async () => {
    const { ada, bo, mail, until } = await pair();
    const listed = async () => (await mail.call("list_conflicts", {})).result.length;
    await ada.edit(10);
    await until("Ada uncommitted 10");

    const told = await bo.tool({ tool_name: "Bash", tool_input: { command: "make" } }, async () => {
      bo.tree.commit({ "app.ts": APP.replace("line 10", "ten") });
      await expect.poll(listed, PATIENTLY).toBe(1);
      bo.tree.commit({ "app.ts": APP });
      await expect.poll(listed, PATIENTLY).toBe(0);
    });

    expect(told + (await bo.shell("true"))).toBe("");
  });

  it.each([
    ["merge", "git merge side"],
    ["rebase", "git rebase side"],
    ["cherry-pick", "git cherry-pick side"],
    ["merge", "git merge --squash side"],
  ])("let a %s be finished, after `%s`, and only give notice", async (what, command) => {
    const { ada, bo, until } = await pair();
    const tenAs = (word) => ({ "app.ts": APP.replace("line 10", word) });
    await ada.shell("sed -i 's/^line 30$/thirty/' app.ts && git commit -qam Thirty");
    await until("Ada committed 30");
    bo.tree.git("switch", "-c", "side");
    bo.tree.commit(tenAs("side"));
    bo.tree.git("switch", "main");
    bo.tree.commit(tenAs("main"));
    await bo.shell(`${command}; true`);

    // The conflict's markers have moved line 30 down by four.
    const told = await bo.edit(34);

    expect(told).toMatch(/^Agent Mail: app.ts conflicts .* by Ada/);
    expect(told).toContain(`Build on it: finish the ${what}, then \`git `);
  });

  it("only give notice of lines added at one place, and of a shared number", async () => {
    const { ada, bo } = await pair();
    await ada.shell("echo Ada >> app.ts && mkdir db && touch db/0002_tags.sql db/2027-01-04.md");
    await ada.hook("stop");
    mkdirSync(`${bo.tree.top}/db`);
    const write = (path, content) =>
      bo.tool({ tool_name: "Write", tool_input: { file_path: path, content } }, async () =>
        bo.tree.write({ [path]: content }),
      );

    expect(await write("app.ts", `${APP}Bo\n`)).toMatch(/^Agent Mail: app.ts .*keep both/s);
    expect(await write("db/2027-01-05.md", "Notes")).toBe("");
    expect(await write("db/0002_notes.sql", "")).toBe(
      "Agent Mail: db/0002_notes.sql has the same number as db/0002_tags.sql, a new file by Ada in another checkout. The next free number is 0003.",
    );
  });

  it("report what was changed while the server was away", async () => {
    const { ada, until } = await pair();
    await server.stop();
    expect(await ada.edit(10)).toBe("");
    await server.restart();

    await until("Ada uncommitted 10");
  });
});
