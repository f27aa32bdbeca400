import { rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { Scanner } from "../../cli/changes/scan.ts";
import { ChangeTracker } from "../../cli/changes/tracker.ts";
import { Warnings } from "../../cli/changes/warning.ts";
import { CHANGE_LIMITS } from "../../contract/change-terms.ts";
import { newUser } from "../support/cli.ts";
import { newOrigin, workingTree } from "../support/clones.ts";
import { EDIT_TOOLS } from "../support/line-edits.ts";
import { sharedServer } from "../support/shared-server.ts";
import { tracked } from "../support/tracked.ts";

const server = await sharedServer();

const numbered = (count, word = "line") =>
  Array.from({ length: count }, (_, at) => `${word} ${at + 1}\n`).join("");
const APP = "src/the äpp.ts";
const FILES = { [APP]: numbered(60), "b.ts": numbered(60), "logo.png": "\0one" };

/** Rewrites one line, counted from 1. */
const line = (number, text = crypto.randomUUID()) => ({
  at: number - 1,
  removed: 1,
  added: [text],
});
const tenOnTop = { at: 0, removed: 0, added: numbered(10, "new").split("\n", 10) };

async function clones(files = FILES) {
  const origin = newOrigin(files || undefined);
  onTestFinished(origin[Symbol.dispose]);
  const project = `${origin.folder}/origin.git`;
  const follow = (name, tree) => tracked(server, project, name, tree);
  const add = (name, ...flags) => follow(name, origin.clone(name, ...flags));
  return { origin, follow, add, ada: await add("Ada"), bo: await add("Bo") };
}

/** What an edit of that line is told, in short. */
async function told(agent, number, path = APP) {
  return (await agent.askEdit(path, line(number))).map(({ other, lines, certain }) =>
    `${other.agent} ${other.state} ${certain ? lines : "?"}`.trim(),
  );
}

async function commitOn(agent, branch, edit) {
  agent.git("checkout", "-B", branch);
  agent.change(APP, edit);
  agent.commit();
  await agent.report();
}

describe("an edit", () => {
  it("meets a change to its lines or the next, through every tool, and no other", async () => {
    const { ada, bo } = await clones();
    ada.change(APP, line(30, "same"));
    await ada.report();

    for (const tool of EDIT_TOOLS) {
      const found = [28, 29, 30, 31, 32].map((number) => bo.askEdit(APP, line(number), tool));
      expect((await Promise.all(found)).map(({ length }) => length)).toEqual([0, 1, 1, 1, 0]);
    }
    expect(await bo.askEdit(APP, line(30, "same"))).toEqual([]);
    expect(await told(ada, 30)).toEqual([]);
    ada.git("checkout", ".");
    await ada.report();
    expect(await told(bo, 30)).toEqual([]);
  });

  it("is compared across shifted lines and different bases", async () => {
    const { add, ada, bo } = await clones();
    const person = await add("Cy");
    person.change(APP, tenOnTop);
    person.commit();
    person.git("push");
    bo.git("pull");
    bo.change(APP, tenOnTop);
    ada.change(APP, line(30));
    await ada.report();

    expect(await told(bo, 50)).toEqual(["Ada uncommitted 50"]);
    expect(await told(bo, 30)).toEqual([]);

    bo.change(APP, line(70));
    await bo.report();
    expect([await told(ada, 5), await told(ada, 50)]).toEqual([[], ["Bo uncommitted ?"]]);
    ada.git("fetch");
    expect(await told(ada, 5)).toEqual([]);
    expect(await told(ada, 50)).toEqual(["Bo uncommitted 50"]);
  });

  it("is told to pull, whatever its lines, if its copy is too far behind to compare", async () => {
    const { ada, bo } = await clones();
    const advance = async () => {
      ada.change(APP, line(30));
      ada.commit();
      ada.git("push");
      ada.git("reflog", "expire", "--expire=all", "--all");
      ada.change(APP, line(50));
      await ada.report();
    };
    for (let behind = 0; behind < CHANGE_LIMITS.earlierPerFile; behind++) await advance();
    expect(await told(bo, 5)).toEqual([]);

    await advance();
    expect(await told(bo, 5)).toEqual(["Ada uncommitted ?"]);
  });

  it("is compared by lines in a CRLF checkout, and in a file committed with CRLF", async () => {
    const { ada, add } = await clones({
      ...FILES,
      "dos.txt": numbered(9).replaceAll("\n", "\r\n"),
    });
    const cy = await add("Cy", "--config", "core.autocrlf=true");
    expect(cy.read(APP)).toContain("\r\n");
    for (const path of [APP, "dos.txt"]) {
      ada.change(path, line(2));
      cy.change(path, line(8));
      await Promise.all([ada.report(), cy.report()]);

      expect([await told(cy, 2, path), await told(cy, 5, path)]).toEqual([
        ["Ada uncommitted 2"],
        [],
      ]);
      expect([await told(ada, 8, path), await told(ada, 5, path)]).toEqual([
        ["Cy uncommitted 8"],
        [],
      ]);
    }
  });

  it("meets a rename, a deletion, an added file and a binary file as a whole", async () => {
    const { ada, bo } = await clones();
    ada.git("mv", APP, "moved.ts");
    ada.change("b.ts", line(9));
    ada.write({ "logo.png": "\0two", "yarn.lock": "one" });
    await ada.report();
    const write = (file_path) => bo.ask("Write", { file_path, content: "mine" });
    const patch = (body) =>
      bo.ask("apply_patch", { command: `*** Begin Patch\n${body}\n*** End Patch` });

    expect(await told(bo, 50)).toEqual(["Ada uncommitted"]);
    expect(await write("moved.ts")).toMatchObject([{ lines: "" }]);
    expect(await write("logo.png")).toMatchObject([{ lines: "" }]);
    expect(await write("yarn.lock")).toEqual([]);
    expect(await patch("*** Add File: moved.ts\n+mine")).toHaveLength(1);
    expect(await patch("*** Delete File: b.ts")).toMatchObject([{ lines: "9" }]);
    expect(await patch("*** Update File: b.ts\n*** Move to: c.ts")).toHaveLength(1);
    expect(await patch(`*** Delete File: ${APP}`)).toEqual([]);
    expect(await bo.ask("Delete", { file_path: "b.ts" })).toHaveLength(1);
  });

  it("is compared only with checkouts that have the same target", async () => {
    const { ada, bo } = await clones();
    ada.git("push", "origin", "main:next");
    ada.git("config", "agent-mail.base", "origin/next");
    ada.change(APP, line(30));
    await ada.report();

    expect(await told(bo, 30)).toEqual([]);
    bo.git("config", "agent-mail.base", "next");
    expect(await told(bo, 30)).toEqual(["Ada uncommitted 30"]);
  });
});

describe("a change", () => {
  it("matters after it is pushed, even unseen, until the other checkout has pulled it", async () => {
    const { ada, bo, add } = await clones();
    ada.change(APP, line(30));
    ada.commit();
    ada.git("push");
    await ada.report();

    expect([await told(bo, 30), await told(bo, 10)]).toEqual([["Ada merged 30"], []]);
    bo.git("fetch");
    expect(await told(bo, 30)).toEqual(["Ada merged 30"]);
    bo.git("merge");
    expect(await told(bo, 30)).toEqual([]);
    expect(await told(await add("Cy", "--depth=1"), 30)).toEqual([]);
  });

  it.each(["merge --no-edit", "merge --squash", "rebase", "cherry-pick"])(
    "stops mattering to a checkout that takes it by %s",
    async (how) => {
      const { ada, bo } = await clones();
      await commitOn(ada, "one", line(30));
      ada.git("push", "origin", "one");
      await commitOn(bo, "two", tenOnTop);
      expect(await told(bo, 40)).toEqual(["Ada committed 40"]);

      bo.git("fetch");
      bo.git(...how.split(" "), "origin/one");
      bo.commit();
      expect(await told(bo, 40)).toEqual([]);
      bo.change(APP, line(40));
      expect(await told(bo, 40)).toEqual([]);
      expect(await bo.report()).toEqual([]);
    },
  );

  it("outlives its branch when that is squashed into a target that has moved", async () => {
    const { origin, ada, bo } = await clones();
    await commitOn(ada, "one", line(30));
    ada.git("push", "origin", "one");
    const host = origin.clone("host");
    host.commit({ [APP]: `${host.read(APP)}more\n` });
    host.git("merge", "--squash", "origin/one");
    host.commit();
    host.git("push", "origin", "main", ":one");
    ada.git("checkout", "main");
    ada.git("pull", "--prune");
    ada.git("branch", "-D", "one");
    await ada.report();

    bo.git("fetch");
    expect([await told(bo, 30), await told(bo, 10)]).toEqual([["Ada merged 30"], []]);
    bo.git("merge");
    expect(await told(bo, 30)).toEqual([]);
  });

  it.each(["--squash", "--no-ff"])(
    "is known to be merged by %s once anyone fetches that, though its author has gone",
    async (how) => {
      const { origin, add, ada, bo } = await clones();
      const cy = await add("Cy", "--config", "log.diffMerges=combined");
      ada.change("b.ts", line(5));
      ada.git("checkout", "-b", "one");
      ada.change(APP, line(30));
      await ada.report();
      ada.git("commit", "--message", "By a person", APP);
      ada.git("push", "origin", "one");
      const host = origin.clone("host");
      const longer = (path) => ({ [path]: `${host.read(path)}more\n` });
      host.commit({ ...longer(APP), ...longer("b.ts") });
      host.git("merge", how, "origin/one");
      host.commit(longer(APP));
      host.git("push");
      cy.git("pull");
      await cy.report();

      expect(await told(bo, 30)).toEqual(["Ada merged 30"]);
      expect(await told(bo, 5, "b.ts")).toEqual(["Ada uncommitted 5"]);
      expect(await told(await add("Di", "--depth=1"), 30)).toEqual([]);
      const asked = { agent_name: "Cy", paths: ["**"] };
      expect((await cy.mail.call("check_file_reservations", asked)).changes).toMatchObject([
        { path: "b.ts" },
      ]);
    },
  );

  it("matters to a branch that was merged into the target after it, and goes on", async () => {
    const { origin, ada, bo } = await clones();
    ada.change(APP, line(30));
    ada.commit();
    ada.git("push");
    await ada.report();
    bo.git("checkout", "-b", "two");
    bo.change("b.ts", line(1));
    const later = `@${Math.floor(Date.now() / 1000) + 60} +0000`;
    bo.gitWith({ GIT_COMMITTER_DATE: later }, "commit", "--all", "--message", "Later");
    bo.git("push", "origin", "two");
    const host = origin.clone("host");
    host.gitWith({ GIT_COMMITTER_DATE: later }, "merge", "--no-ff", "origin/two");
    host.git("push");
    bo.git("fetch");

    expect(await told(bo, 30)).toEqual(["Ada merged 30"]);
  });

  it("is not taken from a branch that a checkout only looked at", async () => {
    const { origin, ada, bo } = await clones();
    const person = origin.clone("person");
    person.commit({ [APP]: "rewritten\n" });
    person.git("push", "origin", "HEAD:old-release");
    await commitOn(ada, "one", line(10));
    ada.git("fetch");
    ada.git("checkout", "old-release");
    ada.git("checkout", "main");
    await ada.report();

    expect([await told(bo, 10), await told(bo, 30)]).toEqual([["Ada committed 10"], []]);
  });

  it("is compared from where a stacked branch began", async () => {
    const { ada, bo } = await clones();
    ada.git("checkout", "-b", "one");
    ada.commit({ "new.ts": numbered(40) });
    ada.git("push", "origin", "one");
    bo.git("fetch");
    bo.git("checkout", "-b", "two", "origin/one");
    await Promise.all([ada.report(), bo.report()]);
    expect([await told(bo, 10, "new.ts"), await told(ada, 10, "new.ts")]).toEqual([[], []]);

    bo.change("new.ts", line(10));
    ada.change("new.ts", line(30));
    await ada.report();
    expect(await bo.report()).toEqual([]);
    expect(await told(ada, 20, "new.ts")).toEqual([]);
    expect(await told(ada, 10, "new.ts")).toEqual(["Bo uncommitted 10"]);
    expect(await told(bo, 30, "new.ts")).toEqual(["Ada uncommitted 30"]);
  });

  it("lasts when its checkout switches branches, and ends with its branch", async () => {
    const { ada, bo } = await clones();
    await commitOn(ada, "one", line(30));
    ada.git("checkout", "main");
    await ada.report();

    expect(await bo.askEdit(APP, line(30))).toMatchObject([{ other: { branch: "one" } }]);
    ada.git("branch", "-D", "one");
    await ada.report();
    expect(await told(bo, 30)).toEqual([]);
  });

  it("ends with its worktree, or with that one's branch if it was committed", async () => {
    const { ada, bo, follow } = await clones();
    ada.git("worktree", "add", "-b", "two", `${ada.top}-two`);
    const cy = await follow("Cy", workingTree(`${ada.top}-two`));
    await commitOn(cy, "two", line(10));
    cy.change("b.ts", line(10));
    await cy.report();

    ada.git("worktree", "remove", "--force", cy.top);
    await ada.report();
    expect([await told(bo, 10), await told(bo, 10, "b.ts")]).toEqual([["Cy committed 10"], []]);
    ada.git("branch", "-D", "two");
    await ada.report();
    expect(await told(bo, 10)).toEqual([]);
  });

  it("ends 7 days after its file last changed", async () => {
    const { ada, bo } = await clones();
    ada.change(APP, line(30));
    const then = new Date(Date.now() - 8 * 86_400_000);
    utimesSync(join(ada.top, APP), then, then);
    await ada.report();

    expect(await told(bo, 30)).toEqual([]);
  });

  it("counts as the whole file past the limits", async () => {
    const long = numbered(4 * CHANGE_LIMITS.hunksPerFile + 4);
    const many = (text) =>
      Object.fromEntries(
        Array.from({ length: CHANGE_LIMITS.filesWithLines }, (_, at) => [`many/${at}`, text]),
      );
    const { ada, bo } = await clones({ ...FILES, "long.ts": long });
    ada.write({ "long.ts": long.replace(/(.*\n.*\n.*\n)(.*\n)/g, "$1 $2") });
    ada.change(APP, line(30));
    await ada.report();
    expect([await told(bo, 2, "long.ts"), await told(bo, 2)]).toEqual([["Ada uncommitted"], []]);

    ada.write(many("new"));
    utimesSync(join(ada.top, APP), new Date(), new Date(Date.now() - 60_000));
    await ada.report();
    expect(await told(bo, 2)).toEqual(["Ada uncommitted"]);
  });

  it("is reported rightly by two sessions of one checkout", async () => {
    const { ada, bo, follow } = await clones();
    const cy = await follow("Cy", ada);
    await ada.report();
    cy.change(APP, line(30));
    await cy.report();
    ada.commit();
    await ada.report();
    expect(await told(bo, 30)).toEqual(["Cy committed 30"]);

    ada.git("reset", "--hard", "origin/main");
    await ada.report();
    cy.change(APP, line(30));
    await cy.report();
    ada.git("checkout", ".");
    await ada.report();
    expect(await told(bo, 30)).toEqual([]);
  });
});

it("sends no file's content, and nothing at all when nothing has changed", async () => {
  const { ada } = await clones();
  const sent = [];
  const call = (name, args) => sent.push(args) && ada.mail.call(name, args);
  const tracker = new ChangeTracker({ call }, ada.top);
  ada.change(APP, line(30, "a secret"));
  ada.write({ "new.ts": "a secret" });
  await tracker.refresh();
  await tracker.refresh();

  expect(sent).toMatchObject([{ changed: { length: 2 } }]);
  expect(JSON.stringify(sent)).not.toMatch(/secret|line \d/);
});

it("does not take what a pull brings in during a scan for the checkout's own change", async () => {
  const { origin, ada } = await clones();
  const person = origin.clone("person");
  person.commit({ [APP]: numbered(61) });
  person.git("push");
  const scanner = new Scanner(ada.top);
  await scanner.scan();
  await scanner.standing();

  const scan = scanner.scan([APP]);
  ada.git("pull");

  expect((await scan).changes).toEqual([]);
});

it("names all of the other checkout's lines in the one warning that a session gets", async () => {
  const { ada, bo } = await clones();
  for (const number of [5, 30, 50, 51]) ada.change(APP, line(number));
  await ada.report();
  bo.change(APP, { at: 20, removed: 0, added: ["one more"] });

  expect(new Warnings().refusal(await bo.askEdit(APP, line(31)))).toContain(
    "changed line 31. Elsewhere in the file, they changed lines 5, 51-52.",
  );
  expect(new Warnings().refusal(await bo.askEdit(APP, line(31)), "Ada")).not.toContain("write to");
});

it("warns a session again only of what a pull has made new", async () => {
  const { ada, bo, add } = await clones();
  const warnings = new Warnings();
  const warned = async (number) => warnings.refusal(await bo.askEdit(APP, line(number)));
  const cy = await add("Cy");
  await commitOn(cy, "main", line(50));
  cy.git("push");
  ada.git("pull");
  await commitOn(ada, "main", line(30));

  expect(await warned(30)).toContain("Pull, so that lines can be compared");
  expect(await warned(30)).toBeUndefined();
  bo.git("pull");
  expect(await warned(30)).toContain("changed line 30");
  await commitOn(ada, "main", line(10));
  expect(await warned(10)).toBeUndefined();

  ada.git("push");
  bo.git("pull");
  await commitOn(ada, "main", line(20));
  expect(await warned(20)).toContain("changed line 20");
});

describe("an unusual repository gets what can be known", () => {
  it("when it is empty", async () => {
    const { ada, bo } = await clones(false);
    ada.write({ "a.ts": "one" });
    await ada.report();

    expect(await bo.ask("Write", { file_path: "a.ts", content: "two" })).toHaveLength(1);
    expect(await bo.ask("Write", { file_path: "b.ts", content: "two" })).toEqual([]);
  });

  it("when it has no remote", async () => {
    const { ada, follow } = await clones();
    ada.git("remote", "remove", "origin");
    ada.git("worktree", "add", "-b", "two", `${ada.top}-two`);
    const cy = await follow("Cy", workingTree(`${ada.top}-two`));
    await commitOn(cy, "two", line(10));
    await commitOn(ada, "main", line(30));

    expect([await told(ada, 10), await told(cy, 30)]).toEqual([
      ["Cy committed 10"],
      ["Ada merged 30"],
    ]);
    expect(await told(cy, 20)).toEqual([]);
  });

  it("when it is a shallow clone of another branch, or has no branch", async () => {
    const { ada, bo, add } = await clones();
    ada.git("push", "origin", "main:one");
    const cy = await add("Cy", "--depth=1", "--branch=one");
    await commitOn(cy, "one", line(10));
    bo.git("checkout", "--detach");
    bo.change(APP, line(30));
    await bo.report();

    expect([await told(bo, 10), await told(cy, 30)]).toEqual([
      ["Cy committed 10"],
      ["Bo uncommitted 30"],
    ]);
    rmSync(join(cy.top, "src"), { recursive: true });
    expect(await cy.report()).toHaveLength(1);
  });
});

describe("the command, with no hooks", () => {
  async function people() {
    const team = await clones();
    const user = await newUser(server);
    onTestFinished(user.dispose);
    const as =
      (AGENT_NAME, { top }) =>
      (...args) =>
        user.run(args, { cwd: top, env: { AGENT_NAME } });
    return { ...team, asAda: as("Ada", team.ada), asBo: as("Bo", team.bo), as };
  }

  it("lists conflicts and exits with 3, until they are settled", async () => {
    const { ada, bo, as, asBo } = await people();
    ada.change(APP, line(30));
    bo.change(APP, line(31));

    const first = await as(undefined, ada)("conflicts");
    const second = await asBo("conflicts");
    const all = await asBo("conflicts", "--all", "--json");
    bo.git("checkout", ".");

    expect(first).toMatchObject({
      code: 0,
      stdout: "No conflicts with other checkouts of main.\n",
    });
    expect(second.code).toBe(3);
    expect(second.stdout).toMatch(
      /the äpp.ts +line 30 +\d+s ago +someone \(uncommitted, on main\)/,
    );
    expect(JSON.parse(all.stdout).result).toMatchObject([
      { path: APP, conflicts: [{ lines: "30" }] },
    ]);
    expect((await asBo("conflicts")).code).toBe(0);
    expect((await bo.mail.call("list_conflicts", {})).result).toEqual([]);
  });

  it("tells the next holder of a file what the last one did, unless it has that", async () => {
    const { ada, bo, asAda, asBo } = await people();
    await ada.mail.call("file_reservation_paths", { agent_name: "Ada", paths: ["src"] });
    ada.change(APP, line(30));
    ada.commit();
    ada.git("push");
    await asAda("release", "--all");

    const stale = await asBo("reserve", "src");
    bo.git("pull");
    const fresh = await asBo("reserve", "--check", "src");

    expect(stale.code).toBe(0);
    expect(stale.stdout).toContain(`"${APP}", line 30: Ada (merged into main)`);
    expect(fresh.stdout).toBe("Nobody else holds them.\n");
  });
});
