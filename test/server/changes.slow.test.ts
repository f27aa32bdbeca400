import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { ChangeTracker } from "../../cli/changes/tracker.ts";
import { readStatus } from "../../cli/checkout/status.ts";
import { CHANGE_LIMITS } from "../../contract/change-terms.ts";
import { newUser } from "../support/cli.ts";
import { newOrigin, workingTree } from "../support/clones.ts";
import { applied, EDIT_TOOLS } from "../support/line-edits.ts";
import { sharedServer } from "../support/shared-server.ts";
import { onMachine, tracked } from "../support/tracked.ts";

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
  const follow = (name, tree, machine) => tracked(server, project, name, tree, machine);
  const add = (name, ...flags) => follow(name, origin.clone(name, ...flags));
  return { origin, follow, add, ada: await add("Ada"), bo: await add("Bo") };
}

/** What an edit of that line is told, in short. */
async function told(agent, number, path = APP) {
  return (await agent.askEdit(path, line(number))).map(({ other, lines, certain }) =>
    `${other ? `${other.agent} ${other.state}` : "target"} ${certain ? lines : "?"}`.trim(),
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
      const found = [];
      for (const number of [28, 29, 30, 31, 32])
        found.push(await bo.askEdit(APP, line(number), tool));
      expect(found.map(({ length }) => length)).toEqual([0, 1, 1, 1, 0]);
    }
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

  it("meets what anyone pushed to the target, once that is fetched", async () => {
    const { origin, bo } = await clones();
    const person = origin.clone("person");
    person.change = (edit) => person.commit({ [APP]: applied(person.read(APP), edit) });
    person.change(line(30, "same"));
    person.git("push");
    bo.git("fetch");

    expect([await told(bo, 30), await told(bo, 10)]).toEqual([["target 30"], []]);
    expect(await bo.askEdit(APP, line(30, "same"))).toEqual([]);
    bo.git("merge");
    expect(await told(bo, 30)).toEqual([]);
  });

  it("is sent to fetch only for the lines that the target has changed, if those are known", async () => {
    const { ada, bo } = await clones();
    async function push(...edits) {
      for (const edit of edits) ada.commit({ [APP]: applied(ada.read(APP), edit) });
      ada.git("push");
      await ada.report();
    }
    await push(line(20));
    await push(tenOnTop, line(50));

    const counts = [];
    for (const number of [1, 10, 20, 30, 39, 40, 42, 50])
      counts.push((await told(bo, number)).length);
    expect(counts).toEqual([1, 0, 1, 0, 1, 1, 0, 0]);

    await push(...Array.from({ length: CHANGE_LIMITS.steps }, () => line(50)));
    expect(await told(bo, 10)).toEqual(["Ada merged ?"]);
  });

  it("meets an old commit that reached the target by a pull and a push", async () => {
    const { origin, ada, bo } = await clones();
    ada.change(APP, line(30));
    const earlier = `@${Math.floor(Date.now() / 1000) - 60} +0000`;
    ada.gitWith({ GIT_COMMITTER_DATE: earlier }, "commit", "--all", "--message", "Earlier");
    const person = origin.clone("person");
    person.commit({ "b.ts": applied(person.read("b.ts"), line(5)) });
    person.git("push");
    bo.git("pull");
    ada.git("pull", "--no-rebase", "--no-edit");
    ada.git("push");
    await ada.report();

    expect([await told(bo, 30), await told(bo, 10)]).toEqual([["Ada merged ?"], []]);
    expect(await told(bo, 5, "b.ts")).toEqual([]);
  });

  it("is compared by lines with 211 passages, and through a filter that strips lines", async () => {
    const { ada, bo } = await clones({
      ...FILES,
      "long.ts": numbered(900),
      ".gitattributes": "b.ts filter=strip",
    });
    ada.write({
      "long.ts":
        numbered(844).replace(/(.*\n.*\n.*\n)(.*\n)/g, "$1 $2") +
        numbered(900).slice(numbered(844).length),
    });
    for (const agent of [ada, bo]) {
      agent.git("config", "filter.strip.clean", "sed /^DEBUG/d");
      agent.change("b.ts", { at: 0, removed: 0, added: [`DEBUG ${agent.top}`] });
    }
    ada.change("b.ts", line(31));
    await ada.report();

    expect([await told(bo, 2, "long.ts"), await told(bo, 4, "long.ts")]).toEqual([
      [],
      ["Ada uncommitted 4"],
    ]);
    expect([await told(bo, 1, "b.ts"), await told(bo, 31, "b.ts")]).toEqual([
      [],
      ["Ada uncommitted 30"],
    ]);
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
      await ada.report();
      await cy.report();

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

  it("follows a rename, and meets a deletion, an added file and a binary file as a whole", async () => {
    const { ada, bo } = await clones();
    ada.write({ "moved.ts": applied(ada.read(APP), line(20)) });
    rmSync(join(ada.top, APP));
    ada.change("b.ts", line(9));
    ada.write({ "logo.png": "\0two", "yarn.lock": "one" });
    await ada.report();
    const write = (file_path) => bo.ask("Write", { file_path, content: "mine" });
    const patch = (body) =>
      bo.ask("apply_patch", { command: `*** Begin Patch\n${body}\n*** End Patch` });

    expect([await told(bo, 50), await told(bo, 20)]).toEqual([[], ["Ada uncommitted 20"]]);
    expect(await write("moved.ts")).toMatchObject([{ lines: "" }]);
    expect(await write("logo.png")).toMatchObject([{ lines: "" }]);
    expect(await write("yarn.lock")).toEqual([]);
    expect(await patch("*** Add File: moved.ts\n+mine")).toHaveLength(1);
    expect(await patch("*** Delete File: b.ts")).toMatchObject([{ lines: "" }]);
    expect(await patch(`*** Delete File: ${APP}`)).toHaveLength(1);
    bo.git("mv", APP, "elsewhere.ts");
    expect((await bo.report()).findings).toMatchObject([{ path: "elsewhere.ts" }]);
  });

  it("meets just the one of a crowd whose lines it touches", async () => {
    const { ada, bo, add } = await clones();
    for (const [at, agent] of [ada, await add("Cy"), await add("Di")].entries()) {
      agent.change(APP, line(10 * at + 10));
      await agent.report();
    }

    expect([await told(bo, 15), await told(bo, 20)]).toEqual([[], ["Cy uncommitted 20"]]);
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

    expect([await told(bo, 30), await told(bo, 10)]).toEqual([["Ada merged ?"], []]);
    expect(await told(bo, 30, "b.ts")).toEqual([]);
    bo.git("fetch", ada.top, "HEAD");
    expect(await told(bo, 30)).toEqual(["Ada merged ?"]);
    bo.git("fetch");
    expect([await told(bo, 30), await told(bo, 10)]).toEqual([["target 30"], []]);
    bo.git("merge");
    expect(await told(bo, 30)).toEqual([]);
    expect(await told(await add("Cy", "--depth=1"), 30)).toEqual([]);
  });

  it.each([
    ["merge --no-edit", []],
    ["rebase", []],
    ["merge --squash", ["Ada committed 40"]],
    ["cherry-pick", ["Ada committed 40"]],
  ])(
    "matters as it would to git, in a checkout that takes it by %s and changes it further",
    async (how, expected) => {
      const { ada, bo } = await clones();
      await commitOn(ada, "one", line(30));
      ada.git("push", "origin", "one");
      await ada.report();
      await commitOn(bo, "two", tenOnTop);
      expect(await told(bo, 40)).toEqual(["Ada committed 40"]);

      bo.git("fetch");
      bo.git(...how.split(" "), "origin/one");
      bo.commit();
      expect(await told(bo, 40)).toEqual(expected);
      bo.change(APP, line(40));
      expect((await bo.report()).findings).toHaveLength(expected.length);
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
    expect([await told(bo, 30), await told(bo, 10)]).toEqual([["target 30"], []]);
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
      ada.git("commit", "--message", "Done", APP);
      ada.git("push", "origin", "one");
      await ada.report();
      const host = origin.clone("host");
      const longer = (path) => ({ [path]: `${host.read(path)}more\n` });
      host.commit({ ...longer(APP), ...longer("b.ts") });
      host.git("merge", how, "origin/one");
      host.commit(longer(APP));
      host.git("push");
      cy.git("pull");
      await cy.report();

      bo.git("pull");
      expect(await told(bo, 30)).toEqual([]);
      expect(await told(bo, 5, "b.ts")).toEqual(["Ada uncommitted 5"]);
      expect(await told(await add("Di", "--depth=1"), 30)).toEqual([]);
      const asked = { agent_name: "Cy", paths: ["**"] };
      const { changes } = await cy.mail.call("check_file_reservations", asked);
      expect(changes.filter(({ checkout }) => checkout)).toMatchObject([{ path: "b.ts" }]);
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

    expect(await told(bo, 30)).toEqual(["target 30"]);
  });

  it("is not the work of a reviewer who has checked it out", async () => {
    const { ada, add } = await clones();
    await commitOn(ada, "one", line(30));
    ada.git("push", "origin", "one");
    const cy = await add("Cy", "--branch=one");
    await cy.report();
    ada.change(APP, line(30));
    ada.git("commit", "--all", "--amend", "--no-edit");

    expect(await told(ada, 30)).toEqual([]);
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
    await ada.report();
    await bo.report();
    expect([await told(bo, 10, "new.ts"), await told(ada, 10, "new.ts")]).toEqual([[], []]);

    bo.change("new.ts", line(10));
    ada.change("new.ts", line(30));
    await ada.report();
    expect((await bo.report()).findings).toEqual([]);
    expect(await told(ada, 20, "new.ts")).toEqual([]);
    expect(await ada.askEdit("new.ts", line(10))).toMatchObject([{ lines: "10", stacked: true }]);
    expect(await told(bo, 20, "new.ts")).toEqual([]);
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

  it("lasts however many merged branches its checkout has left since", async () => {
    const { ada, bo } = await clones();
    await commitOn(ada, "open", line(30));
    ada.git("checkout", "main");
    for (let n = 0; n < 7; n++) {
      ada.git("checkout", "-b", `merged-${n}`);
      ada.commit({ [`${n}.ts`]: "" });
      ada.git("push", "origin", "HEAD:main");
    }
    await ada.report();
    expect(await bo.askEdit(APP, line(30))).toMatchObject([{ other: { branch: "open" } }]);
  });

  it("ends with its worktree, or with that one's branch if it was committed", async () => {
    const { ada, bo, follow } = await clones();
    ada.git("worktree", "add", "-b", "two", `${ada.top}-two`);
    const cy = await follow("Cy", workingTree(`${ada.top}-two`), ada.machine);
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

  it("is seen in a worktree of the clone where no session runs, once it is committed", async () => {
    const { ada } = await clones();
    ada.git("worktree", "add", "-b", "two", `${ada.top}-two`);
    const person = workingTree(`${ada.top}-two`);
    for (const number of [10, 30]) {
      person.commit({ [APP]: applied(person.read(APP), line(number)) });
      await ada.report();
    }

    expect(await ada.askEdit(APP, line(30))).toMatchObject([
      { lines: "30", other: { branch: "two", presence: "offline" } },
    ]);
  });

  it("ends 7 days after its file last changed", async () => {
    const { ada, bo } = await clones();
    ada.change(APP, line(30));
    const then = new Date(Date.now() - 8 * 86_400_000);
    utimesSync(join(ada.top, APP), then, then);
    await ada.report();

    expect(await told(bo, 30)).toEqual([]);
  });

  it("counts as the whole file past the limit of its size", async () => {
    const { ada, bo } = await clones({ "long.ts": numbered(CHANGE_LIMITS.bytesPerFile / 10) });
    ada.change("long.ts", line(900));
    await ada.report();

    expect(await told(bo, 2, "long.ts")).toEqual(["Ada uncommitted"]);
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

it("sends the same reports whatever unpushed work says, so none can confirm a guess", async () => {
  const { ada } = await clones();
  await commitOn(ada, "one", line(5));
  ada.git("push", "origin", "one");
  async function sentFor(pin) {
    const sent = [];
    const call = (name, args) => sent.push(args) && ada.mail.call(name, args);
    const tracker = new ChangeTracker({ call }, ada.top);
    const report = () =>
      onMachine(ada.machine, async () => tracker.refresh(await readStatus(ada.top)));
    ada.git("reset", "--hard", "origin/one");
    ada.change(APP, line(30, `pin=${pin}`));
    ada.commit({ "new.ts": `pin=${pin}` });
    ada.change("b.ts", line(30, `pin=${pin}`));
    ada.write({ ".env.local": `pin=${pin}` });
    await report();
    await report();
    sent.push((await tracker.plan([{ path: "b.ts", apply: (text) => `${text}${pin}` }])).request);
    // These two come from the clock.
    return JSON.stringify(sent, (key, value) => {
      if (key === "changed") return value.toSorted((a, b) => a.path.localeCompare(b.path));
      return ["age_seconds", "stamp"].includes(key)
        ? 0
        : key === "touched"
          ? value.toSorted()
          : value;
    });
  }

  const sent = await sentFor(739154);
  expect(JSON.parse(sent)).toMatchObject([{ changed: { length: 4 } }, { files: { length: 1 } }]);
  expect(await sentFor(111111)).toBe(sent);
});

it("adds nothing to the repository, and leaves nothing in the temporary folder", async () => {
  const { origin, ada, bo } = await clones();
  const filesIn = (folder) =>
    readdirSync(folder, { recursive: true }).filter((name) => !name.includes("agent-mail-"));
  const before = [ada, bo].map(({ top }) => filesIn(join(top, ".git")));
  vi.stubEnv("TMPDIR", origin.folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  ada.change(APP, line(30));
  await ada.report();

  expect(await told(bo, 30)).toHaveLength(1);
  expect([ada, bo].map(({ top }) => filesIn(join(top, ".git")))).toEqual(before);
  expect(readdirSync(origin.folder).filter((name) => name.startsWith("agent-mail"))).toEqual([]);
});

it("has its scratch repository removed soon after a kill", async () => {
  const { origin, ada } = await clones();
  const script = `import { Scratch } from "./cli/changes/scratch.ts";
    await Scratch.use({ top: process.argv[1], objectFormat: "sha1" }, () => process.kill(process.pid, "SIGKILL"));`;
  const env = { PATH: process.env.PATH, TMPDIR: origin.folder };
  const left = () => readdirSync(origin.folder).filter((name) => name.startsWith("agent-mail"));
  spawnSync(process.execPath, ["--input-type=module", "-e", script, ada.top], {
    env,
    stdio: "ignore",
  });

  expect(left()).toHaveLength(1);
  await expect.poll(left, { timeout: 10_000 }).toEqual([]);
});

it("does not take what a pull brings in during a scan for the checkout's own change", async () => {
  const { origin, ada } = await clones();
  const person = origin.clone("person");
  person.commit({ [APP]: numbered(61) });
  person.git("push");
  const status = await readStatus(ada.top);
  ada.git("pull");

  await expect(ada.tracker.refresh(status)).rejects.toThrow("HEAD moved");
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
    const cy = await follow("Cy", workingTree(`${ada.top}-two`), ada.machine);
    await commitOn(cy, "two", line(10));
    await commitOn(ada, "main", line(30));

    expect([await told(ada, 10), await told(cy, 30)]).toEqual([["Cy committed 10"], ["target 30"]]);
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
    expect((await cy.report()).findings).toHaveLength(1);
  });

  it("when it is a partial clone that lacks some of the blobs", async () => {
    const { origin, ada, add } = await clones();
    workingTree(`${origin.folder}/origin.git`).git("config", "uploadpack.allowFilter", "true");
    const cy = await add("Cy", "--filter=blob:none");
    ada.change(APP, line(30));
    ada.commit();
    ada.git("push");
    for (const path of [APP, "b.ts"]) ada.change(path, line(10));
    await ada.report();
    cy.git("fetch");
    cy.change("b.ts", line(10));

    expect(await told(cy, 30)).toEqual(["target ?", "Ada uncommitted ?"]);
    expect((await cy.report()).findings).toMatchObject([{ path: "b.ts", lines: "10" }]);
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
      stdout: "No conflicts with main or other checkouts.\n",
    });
    expect(second.code).toBe(3);
    expect(second.stdout).toMatch(
      /the äpp.ts +lines 30-31 +\d+s ago +\w+ \(uncommitted, on main\)/,
    );
    expect(JSON.parse(all.stdout).result).toMatchObject([
      { path: APP, conflicts: [{ lines: "30-31" }] },
    ]);
    expect((await asBo("conflicts")).code).toBe(0);
    expect((await bo.mail.call("list_conflicts", {})).result).toEqual([]);
  });

  it("finds a checked-out branch's conflict with the target, or says that it could not check", async () => {
    const { ada, add, as } = await people();
    await commitOn(ada, "one", line(30));
    ada.git("push", "origin", "one");
    ada.git("checkout", "main");
    await commitOn(ada, "main", line(30, "on main"));
    ada.git("push");

    const full = await as(undefined, await add("Cy", "--branch=one"))("conflicts", "--diff");
    const shallow = await add("Di", "--branch=one", "--depth=1");
    const unchecked = await as(undefined, shallow)("conflicts");
    execFileSync("sh", ["-c", unchecked.stderr.split("Run: ")[1]], {
      cwd: shallow.top,
      stdio: "pipe",
    });

    expect(full.code).toBe(3);
    expect(full.stdout).toMatch(/line 30 .* origin\/main\n.*\n> \+on main\n/s);
    expect(unchecked).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("Could not check"),
    });
    expect((await as(undefined, shallow)("conflicts")).code).toBe(3);
  });

  it("dismisses rival attempts with one command, lists that and undoes it", async () => {
    const { ada, bo, asBo } = await people();
    await commitOn(ada, "try/1", line(30));

    await asBo("conflicts", "--dismiss", "try/*");
    expect(await told(bo, 30)).toEqual([]);
    expect((await asBo("conflicts", "--dismissed")).stdout).toContain("try/*");
    await asBo("conflicts", "--undismiss", "try/*");
    expect(await told(bo, 30)).toEqual(["Ada committed 30"]);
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
    expect(stale.stdout).toContain(`"${APP}": Ada (merged into main)`);
    expect(fresh.stdout).toBe("Nobody else holds them.\n");
  });
});
