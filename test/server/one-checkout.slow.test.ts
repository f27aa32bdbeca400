import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { type FakeClient, working } from "../support/fake-client.ts";
import { sharedCheckout, suggestionIn } from "../support/shared-checkout.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

/** Is refused the command, and runs the one that the refusal suggests. */
async function follow(session: FakeClient, command: string): Promise<string> {
  const suggested = suggestionIn(await session.mayRun(command)) ?? "false";
  expect(await session.shell(suggested)).not.toContain("refused");
  return suggested;
}

/** Gathers what a session is told after its tool calls, until it has heard this. */
async function hears(session: FakeClient, words: string, heard = ""): Promise<void> {
  const all = [heard];
  const listen = async () => all.push(await session.hook("after-tool")) && all.join("\n");
  await expect.poll(listen).toContain(words);
}

describe("a suggested command", () => {
  it("leaves out every file that the person has changed, and lists those apart", async () => {
    const { ada, bo, write, stage, git, contentOf } = await sharedCheckout(server);
    await stage(["notes.md", "before.ts", "after.ts"]);
    await git("commit", "-qm", "More");
    await write({ "before.ts": "The person's" });
    await bo.edit("b.ts");
    for (const path of ["a.ts", "before.ts", "after.ts"]) await ada.edit(path);
    await ada.tool({ tool_name: "Bash", tool_input: { command: "npm test" } }, () =>
      write({ "notes.md": "The person's", "after.ts": "The person's" }),
    );
    expect(await ada.mayRun("git checkout -- .")).toMatchInlineSnapshot(`
      "Agent Mail refused this: git checkout would discard another agent's uncommitted edits in this checkout.
        Bo (working): b.ts
      These may hold your user's changes, so take only those that you know to be yours: after.ts, before.ts, notes.md
      Limit it to your own files: git restore -SW -- a.ts
      It is refused for as long as Bo is working. If you need it as it is, send mail to ask, or tell your user."
    `);
    await follow(ada, "git checkout -- .");
    expect(await contentOf("notes.md")).toBe("The person's");
  });

  it.each(["git commit -am All", "git stash -u", "git reset --hard"])(
    "runs in place of %s after renames, removals and new files",
    async (command) => {
      const { ada, bo, git } = await sharedCheckout(server);
      await bo.edit("b.ts");
      await ada.shell("git mv a.ts 'moved [1].ts'");
      await ada.shell("git rm -q src/c.ts");
      await ada.edit("new.ts");
      await ada.shell("git add new.ts");
      await follow(ada, command);
      expect(await git("status", "--porcelain")).toBe("M b.ts");
    },
  );
});

describe("harm to another's work", () => {
  it("is refused while its owner works, then once, and then the owner is told", async () => {
    const { ada, bo, git } = await sharedCheckout(server);
    await ada.edit("a.ts");
    const command = "git add -A && git commit -qm All";
    for (const _ of [1, 2]) expect(await bo.shell(command)).toContain("Ada (working): a.ts");
    await ada.hook("stop");
    expect(await bo.shell(command)).toMatchInlineSnapshot(`
      "Agent Mail refused this: git commit would commit another agent's uncommitted edits in this checkout.
        Ada (idle): a.ts
      If your user wants just this, repeat the command, and it will go through."
    `);
    expect(await bo.shell(command)).toBe("");
    expect(await git("status", "--porcelain")).toBe("");
    await hears(ada, "Bo went on to commit your edits of a.ts.");

    await ada.edit("b.ts");
    await ada.quit();
    expect(await bo.shell("git stash -q")).toContain("Ada (offline): b.ts");
    expect(await bo.shell("git stash -q")).toBe("");
  });

  it("is refused once for changes with no owner, but only in a shared checkout", async () => {
    const { ada, bo, write } = await sharedCheckout(server);
    await write({ "a.ts": "The person's", "b.ts": "The person's" });
    expect(await ada.mayRun("git checkout b.ts")).toBe("");
    expect(await ada.mayRun("git reset --hard")).toMatchInlineSnapshot(`
      "Agent Mail refused this: git reset would discard changes that no session is known to have made, and another session is in this checkout.
      These may hold your user's changes, so take only those that you know to be yours: a.ts, b.ts
      If your user wants just this, repeat the command, and it will go through."
    `);
    expect(await ada.mayRun("git reset --hard")).toBe("");
    await bo.quit();
    expect(await ada.mayRun("git checkout .")).toBe("");
  });

  it("covers amending or dropping its commit, even after a rebase, and nobody's own", async () => {
    const { ada, bo, git } = await sharedCheckout(server);
    const base = await git("rev-parse", "HEAD");
    await ada.shell("echo 1 > a.ts && git commit -qam First");
    expect(await ada.shell("git commit -q --amend -m 'By Ada'")).toBe("");
    await bo.shell("echo 2 > b.ts && git commit -qam 'By Bo'");
    const upstream = await git("commit-tree", "-p", base, "-m", "Upstream", `${base}^{tree}`);
    expect(await ada.shell(`git rebase -q ${upstream}`)).toBe("");

    for (const line of [
      "git commit --amend --no-edit",
      "git reset --hard HEAD~1",
      "git reset --soft HEAD~2",
      "git rebase --onto HEAD~2 HEAD",
      "GIT_SEQUENCE_EDITOR='sed -i 2d' git rebase -i HEAD~2",
      "git checkout -B main HEAD~1",
      "git branch -D main",
    ]) {
      expect(await ada.mayRun(line), line).toMatch(/commit\.\n {2}Bo \(working\): "\w{8} By Bo"\n/);
    }
    for (const line of [
      "git reset a.ts",
      "git reset HEAD~1 -- a.ts",
      "git reset --hard HEAD",
      "git commit --allow-empty -m x && git commit --amend",
    ]) {
      expect(await ada.mayRun(line), line).toBe("");
    }
    expect(await bo.mayRun("git reset --hard HEAD~1")).toBe("");
    await git("commit", "--allow-empty", "-qm", "By the person");
    expect(await bo.mayRun("git commit --amend")).toBe("");
  });

  it("takes no commit for a session's own that was made while its command ran", async () => {
    const { ada, bo, git } = await sharedCheckout(server);
    const command = "npm test && git commit --allow-empty -m 'By Ada'";
    await ada.tool({ tool_name: "Bash", tool_input: { command } }, async () => {
      for (const who of ["Bo", "Ada"]) await git("commit", "--allow-empty", "-qm", `By ${who}`);
    });
    expect(await bo.mayRun("git reset HEAD~2")).toMatch(/Ada \(working\): "\w{8} By Ada"\n/);
  });

  it("covers the branch, and a session is told when that has changed", async () => {
    const { ada, bo, git, user, repo } = await sharedCheckout(server);
    await git("branch", "old");
    expect(await bo.mayRun("git switch -c other")).toMatchInlineSnapshot(`
      "Agent Mail refused this: git switch would change the branch under another session in this checkout.
        Ada (working): main
      Make a worktree of your own, and work in that folder: git worktree add -b other '../my app-other'
      It is refused for as long as Ada is working. If you need it as it is, send mail to ask, or tell your user."
    `);
    await follow(bo, "git switch -c other");
    await follow(bo, "git checkout old");
    expect(await user.git(`${repo}-other`, "branch", "--show-current")).toBe("other");

    await git("switch", "-qc", "by-the-person");
    await hears(ada, "was on main, and is now on by-the-person");
    await hears(bo, "was on main, and is now on by-the-person");
    await ada.hook("stop");
    expect(await bo.shell("git switch -q main")).toContain("Ada (idle): by-the-person");
    expect(await bo.shell("git switch -q main")).toBe("");
    await hears(ada, "is now on main");
  });

  it("covers its stash, from any worktree, and the worktree that it runs in", async () => {
    const { place, ada, git, repo } = await sharedCheckout(server);
    const cwd = `${repo}-cy`;
    await git("worktree", "add", "--quiet", "--detach", cwd);
    const cy = await working(place, "Cy", { relayed: true, cwd });
    await cy.edit("b.ts", "Cy's work");
    await cy.shell("git stash -q");
    await ada.edit("a.ts");
    await ada.shell("git stash -q");
    for (const verb of ["pop", "drop", "apply", "clear"]) {
      expect(await cy.mayRun(`git stash ${verb}`)).toContain(
        'Ada (working): "stash@{0} WIP on main',
      );
    }
    expect(await ada.mayRun(`git worktree remove '${cwd}'`)).toContain("Cy (working)");
    expect(await follow(cy, "git stash pop")).toBe("git stash pop 'stash@{1}'");
    expect(fs.readFileSync(join(cwd, "b.ts"), "utf8")).toBe("Cy's work");
    expect(await cy.shell("git stash -q && git stash pop -q")).toBe("");
  });

  it("follows a session to its worktree, and leaves a new worktree to its maker", async () => {
    const { ada, bo, git, repo } = await sharedCheckout(server);
    const line = "git worktree add -d trees/bo && cd trees/bo && git switch -c topic";
    expect(await bo.mayRun(line)).toBe("");
    const cwd = `${repo}-bo`;
    await git("worktree", "add", "--quiet", "--detach", cwd);
    await bo.mayRun("ls", { cwd });
    expect(await ada.mayRun("git switch -c other")).toBe("");
    expect(await ada.mayRun(`git worktree remove '${cwd}'`)).toContain("Bo (working)");
    await bo.edit(join(repo, "b.ts"), "Bo's work", { cwd });
    expect(await ada.mayRun("git switch -c other")).toContain("Bo (working)");
  });

  it("covers a merge that git would decline, and no other", async () => {
    const { ada, bo, git, write } = await sharedCheckout(server);
    await write({ "a.ts": "On the other branch" });
    await git("commit", "-qam", "Other");
    await git("branch", "other");
    await git("reset", "--quiet", "--hard", "HEAD~");
    await git("branch", "--set-upstream-to", "other");
    await ada.edit("b.ts");
    for (const line of ["git merge other", "git merge typo"])
      expect(await bo.mayRun(line)).toBe("");

    await ada.edit("a.ts");
    for (const line of ["git merge -m Merge other", "git pull", "git pull"]) {
      expect(await bo.mayRun(line)).toMatch(/would fail.*\n {2}Ada \(working\): a\.ts\n/);
    }
    await ada.shell("git commit -qm Mine a.ts");
    expect(await bo.mayRun("git merge other")).toBe("");
  });

  it("is refused once for a forced push that drops commits from the target", async () => {
    const { ada, git } = await sharedCheckout(server);
    await git("update-ref", "refs/remotes/origin/main", "HEAD");
    expect(await ada.mayRun("git push --force")).toBe("");
    await git("reset", "-q", "--hard", "HEAD~1");
    expect(await ada.mayRun("git push --force origin HEAD:topic")).toBe("");
    for (const line of ["git push -f", "git push origin +main", "git push --force-with-lease"]) {
      expect(await ada.mayRun(line), line).toContain("would drop 1 commit from main");
      expect(await ada.mayRun(line), line).toBe("");
    }
  });
});

describe("a reservation", () => {
  it("lets an edit from before it be committed and pushed, and nothing else", async () => {
    const { ada, user, repo, reserve, mail, git } = await sharedCheckout(server);
    await mail.call("register_agent", { name: "Cy", program: "test", model: "none" });
    await user.run(["guard", "install"], { cwd: repo });
    await ada.edit("a.ts");
    await reserve("Cy", ["*.ts"]);
    await ada.shell("echo x | dd of=b.ts");
    expect(await ada.mayRun("git commit -qam Both")).toMatch(/Cy holds .*\n {4}b\.ts\nLeave/);
    expect(await ada.mayRun("git commit -qam Both")).not.toContain("BYPASS");
    expect(await ada.shell("git commit -qm Mine a.ts")).not.toContain("refused");
    expect(await ada.mayRun("git push")).toBe("");
    await git("commit", "--no-verify", "-qam", "Unchecked");
    expect(await ada.mayRun("git push")).toMatch(/Cy holds .*\n {4}b\.ts\nIf/);
  });
});

describe("lost work", () => {
  it("comes back after a script or another server's tool, and both sides are told", async () => {
    const { ada, bo, repo, recover, contentOf } = await sharedCheckout(server);
    await ada.edit("a.ts", "Ada's work");
    await ada.edit("new.ts", "Ada's new file");
    const write = { tool_name: "mcp__files__write_file", tool_input: { path: join(repo, "a.ts") } };
    expect(await bo.hook("before-tool", write)).toContain("uncommitted changes in a.ts");

    const told = await bo.shell("git checkout -q $(git diff --name-only)");
    await hears(bo, "Ada's uncommitted edits of a.ts were reverted", told);
    await hears(ada, "Your uncommitted edits of a.ts were reverted");
    await bo.tool({ tool_name: "mcp__vcs__tidy" }, async () => fs.rmSync(join(repo, "new.ts")));
    await hears(ada, "Your uncommitted edits of new.ts were reverted or deleted");

    expect((await recover()).replace(/\w{12} {2}\d+s ago */g, "ID  TIME  ")).toMatchInlineSnapshot(`
      "ID            LAST SEEN  WRITTEN BY  SINCE     FILE
      ID  TIME  Ada         replaced  a.ts
      ID  TIME  Ada         deleted   new.ts
      To put one back: agent-mail recover FILE, or agent-mail recover --id ID. --all lists older versions too.
      "
    `);
    await recover("a.ts", "new.ts");
    expect(await contentOf("a.ts")).toBe("Ada's work");
    expect(await contentOf("new.ts")).toBe("Ada's new file");
    expect(await recover()).toContain("No lost work");
  });

  it("is not what went into a commit or a stash, even with other line ends", async () => {
    const { ada, bo, git, recover, mail } = await sharedCheckout(server);
    await git("config", "core.autocrlf", "true");
    await ada.edit("a.ts", "One\r\n");
    await ada.edit("a.ts", "Two\r\n");
    await ada.edit("new.ts");
    await bo.shell("g=git; $g stash -qu");
    await bo.hook("stop");
    expect((await mail.call("fetch_inbox", { agent_name: "Ada" })).result).toEqual([]);
    expect(await recover()).toContain("No lost work");
    expect(await recover("--all")).toMatch(/Ada +edited +a\.ts/);
  });

  it("comes back as it was, and what it replaces is kept", async () => {
    const { ada, repo, write, recover, contentOf, user } = await sharedCheckout(server);
    const bytes = Buffer.from([0, 255, 10, 13]);
    await write({ "bin/run": bytes, "a.ts": "The person's" });
    fs.chmodSync(join(repo, "bin/run"), 0o755);
    fs.symlinkSync("../a.ts", join(repo, "bin/link"));
    await ada.hook("stop");
    await ada.shell("sh -c 'find bin -delete; echo x | dd of=a.ts'");
    await write({ "a.ts": "Newer" });

    await recover("bin");
    expect(fs.readFileSync(join(repo, "bin/run"))).toEqual(bytes);
    expect(fs.statSync(join(repo, "bin/run")).mode & 0o777).toBe(0o755);
    expect(fs.readlinkSync(join(repo, "bin/link"))).toBe("../a.ts");
    const { versions } = JSON.parse(await recover("--all", "--json"));
    const { restored } = JSON.parse(await recover("--json", "--id", versions.at(-1).id));
    expect(await contentOf("a.ts")).toBe("The person's");
    await recover("--id", restored[0].kept);
    expect(await contentOf("a.ts")).toBe("Newer");
    for (const args of [["b.ts"], ["--id", "../../x"]]) {
      expect(await user.run(["recover", ...args], { cwd: repo })).toMatchObject({ code: 4 });
    }
  });

  it("comes back for 1,500 files, and from a worktree that was removed", async () => {
    const { ada, bo, repo, git, recover, copiesFolder, contentOf } = await sharedCheckout(server);
    await ada.shell(`mkdir out && seq 1500 | while read n; do echo $n > out/$n; done`);
    const copies = () => fs.globSync("*/*", { cwd: copiesFolder }).length;
    await expect.poll(copies, { timeout: 30_000 }).toBeGreaterThanOrEqual(1500);
    await git("clean", "-fdq");
    expect(await recover("out")).toContain("Put back 1500 files.");
    expect(await contentOf("out/1500")).toBe("1500\n");

    await git("worktree", "add", "--quiet", "--detach", `${repo}-bo`);
    await bo.edit(`${repo}-bo/a.ts`, "Bo's work");
    await git("worktree", "remove", "--force", `${repo}-bo`);
    await recover(`${repo}-bo/a.ts`);
    expect(fs.readFileSync(`${repo}-bo/a.ts`, "utf8")).toBe("Bo's work");
  });
});

describe("the copies", () => {
  it("are private, leave out ignored and large files, and go after 7 days or when forgotten", async () => {
    const { ada, write, recover, copiesFolder } = await sharedCheckout(server);
    const copies = () => fs.globSync(join(copiesFolder, "*/*"));
    await write({ "notes.md": "Notes", "large.bin": Buffer.alloc(5 * 1024 * 1024 + 1) });
    await ada.edit("secret.log");
    await ada.shell("env");
    await ada.shell("sort a.ts");
    await expect.poll(copies).toHaveLength(1);
    const [copy = ""] = copies();
    expect([copiesFolder, copy].map((path) => fs.statSync(path).mode & 0o077)).toEqual([0, 0]);

    await recover("--forget");
    expect(copies()).toEqual([]);
    await ada.shell("sort a.ts");
    await expect.poll(copies).toEqual([copy]);
    await ada.hook("stop");
    const longAgo = new Date(Date.now() - 7.1 * 24 * 3_600_000);
    fs.utimesSync(copy, longAgo, longAgo);
    await recover();
    expect(copies()).toEqual([]);
  });

  it("lose the largest first at the cap, and block nothing if they can't be kept", async () => {
    const { ada, recover, copiesFolder, log } = await sharedCheckout(server);
    await ada.edit("a.ts");
    await ada.hook("stop");
    const kept = fs.globSync(join(copiesFolder, "*/*"));
    const large = join(kept[0] ?? "", "../0123456789ab");
    fs.writeFileSync(large, "");
    fs.truncateSync(large, 500 * 1024 * 1024);
    await recover();
    expect(fs.globSync(join(copiesFolder, "*/*"))).toEqual(kept);
    expect(await log()).toContain("1 large copy went");

    fs.rmSync(copiesFolder, { recursive: true });
    fs.writeFileSync(copiesFolder, "No folder can be made here.");
    expect(await ada.edit("b.ts")).toBe("");
    expect(await ada.shell("sort a.ts")).toBe("");
    expect(await log()).toContain("Keeping a copy");
  });
});
