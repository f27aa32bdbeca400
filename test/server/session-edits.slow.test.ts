import { chmod, mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { CLIENTS, type ClientName, working } from "../support/fake-client.ts";
import { sharedCheckout } from "../support/shared-checkout.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace } from "../support/workplace.ts";

const server = await sharedServer();

const pair = (options = {}) => sharedCheckout(server, options);

it.each(Object.keys(CLIENTS) as ClientName[])(
  "refuses %s a reserved file every time, and tells it when that is free",
  async (client) => {
    const place = await newWorkplace(server);
    const session = await working(place, "Ada", { client });
    await place.reserve("Bo", ["*.ts"]);
    for (const path of ["a.ts", join(place.repo, "a.ts")]) {
      expect(await session.mayEdit(path)).toMatch(
        /Bo holds \*\.ts until .*\(60 min from now\), for "refactor"/,
      );
    }
    await place.mail.call("release_file_reservations", { agent_name: "Bo" });
    await expect.poll(() => session.hook("stop")).toContain("a.ts is free now");
  },
);

it("checks an edit through links and in other worktrees, and not in other projects", async () => {
  const place = await newWorkplace(server);
  const { user, repo } = place;
  const session = await working(place, "Ada", { relayed: true });
  await place.reserve("Bo", ["*.ts"]);
  await user.git(repo, "worktree", "add", "--quiet", "trees/one");
  await symlink(repo, join(user.home, "link"));

  expect(await session.mayEdit(join(repo, "trees/one/a.ts"))).toContain("\n    a.ts\n");
  expect(await session.mayEdit(join(user.home, "link/b.ts"))).toContain("\n    b.ts\n");
  expect(await session.mayEdit(join(await user.repository("unrelated"), "c.ts"))).toBe("");
  expect(await session.mayEdit(join(user.home, "d.ts"))).toBe("");
});

it("tells the time left by the server's clock, and offers a file whose holder has gone", async () => {
  const place = await newWorkplace(server);
  await place.write(
    { "fast.cjs": "const { now } = Date; Date.now = () => now() + 7_200_000;" },
    place.user.home,
  );
  const env = { NODE_OPTIONS: `--require ${join(place.user.home, "fast.cjs")}` };
  const [ada, bo] = [await working(place, "Ada", { env }), await working(place, "Bo")];
  await bo.mcp("file_reservation_paths", { paths: ["a.ts"] });
  await bo.quit();
  expect(await ada.mayEdit("a.ts")).toMatch(
    /60 min from now.*session of Bo has ended.*take_over: true/s,
  );
  await ada.mcp("file_reservation_paths", { paths: ["a.ts"], take_over: true });
  expect(await ada.mayEdit("a.ts")).toBe("");
});

describe("an uncommitted edit", () => {
  it("is its session's until it is committed or undone, by the session or by a person", async () => {
    const { user, repo, ada, bo } = await pair();
    for (const path of ["a.ts", "b.ts", "new.ts"]) await ada.edit(path);
    for (const _ of [1, 2])
      expect(await bo.edit("a.ts")).toMatch(
        /Ada \(working\) has uncommitted changes in a.ts.*still at work/,
      );

    await ada.shell("git commit -qm Work a.ts");
    await expect.poll(() => bo.hook("after-tool")).toContain("a.ts is free now");
    await user.git(repo, "checkout", "b.ts");
    await user.git(repo, "clean", "-fq");
    for (const path of ["a.ts", "b.ts"]) expect(await bo.edit(path)).toBe("");
    // A deleted file may be in a stash that is about to be popped, so Ada's turn has to end first.
    await ada.hook("stop");
    expect(await bo.mayEdit("new.ts")).toBe("");
  });

  it("is owned while it is being made, and not if it was denied, ignored or to a lock file", async () => {
    const { write, ada, bo } = await pair();
    await ada.mayEdit("a.ts");
    expect(await bo.mayEdit("a.ts")).toContain("still at work");
    for (const path of ["debug.log", "package-lock.json"]) {
      await ada.edit(path);
      expect(await bo.edit(path)).not.toContain("refused");
    }
    await expect.poll(() => bo.mayEdit("a.ts")).toBe("");

    await write({ "b.ts": "A person's change" });
    await ada.mayEdit("b.ts");
    await ada.hook("stop");
    expect(await bo.mayEdit("b.ts")).toBe("");
  });

  it("is refused once when its session is idle or was killed", async () => {
    const { ada, bo } = await pair();
    await ada.edit("a.ts");
    await ada.edit("b.ts");
    await ada.hook("stop");
    expect(await bo.edit("a.ts")).toMatch(/Ada \(idle\).*repeat your edit/);
    expect(await bo.edit("a.ts")).toBe("");
    expect(await ada.hook("prompt")).toContain("Bo went on to edit a.ts");

    await ada.kill();
    await expect.poll(() => bo.mayRun("git commit -am All")).toContain("Ada (offline): b.ts");
    expect(await bo.mayRun("git commit -am All")).toBe("");
    expect(await bo.mayRun("git reset --hard")).toContain("Ada (offline): a.ts, b.ts");
    expect(await bo.edit("b.ts")).toContain("Ada (offline)");
    expect(await bo.edit("b.ts")).toBe("");
  });

  it("may be made by a shell command, and is kept from one", async () => {
    const { write, ada, bo } = await pair();
    await write({ "person.ts": "A person's own" });
    await ada.shell("echo x > a.ts; rm src/c.ts");
    await ada.edit("b.ts");
    await expect.poll(() => bo.mayRun("git reset --hard")).toContain("a.ts, b.ts, src/c.ts");

    const writes = [
      "echo x > b.ts",
      "sed -i s/a/b/ b.ts",
      "cd src && cat <<EOF >> ../b.ts\nit's\nEOF",
      "ls | tee b.ts",
      "rm b.ts",
      "mv b.ts d.ts",
      "cp person.ts b.ts",
      "sed -i s/a/b/ [bp]*.ts",
      "{ echo x; echo y; } > b.ts",
      "git mv b.ts d.ts",
      "mv b.{ts,js}",
      'mv b.ts "$ELSEWHERE"',
    ];
    for (const line of writes)
      expect(await bo.mayRun(line), line).toContain("uncommitted changes in b.ts");
    await ada.edit("src/new.ts");
    for (const line of ["rm -rf src", "rm -r s*/", "mv src lib"])
      expect(await bo.mayRun(line), line).toMatch(/uncommitted changes in .*src\/new.ts/);
    for (const line of [
      "cat b.ts > /dev/null",
      "sed -n 1p b.ts",
      "cp b.ts copy.log",
      "echo 'x > b.ts'",
      "rm -f '*.ts'",
      "rm -rf node_modules",
      "mv copy.log src",
    ]) {
      expect(await bo.mayRun(line), line).toBe("");
    }
    expect(await bo.edit("person.ts")).toBe("");
  });

  it("is not a file that merely changes during a command", async () => {
    const { write, ada, bo } = await pair();
    await ada.edit("b.ts");
    await ada.tool({ tool_name: "Bash", tool_input: { command: "npm run format" } }, () =>
      write({ "a.ts": "Formatted", "b.ts": "Formatted" }),
    );
    expect(await bo.mayRun("git reset --hard")).toContain("Ada (working): b.ts\n");
    expect(await bo.edit("a.ts")).toBe("");
  });

  it("is its session's again when it comes back from a stash", async () => {
    const { ada, bo } = await pair();
    await ada.edit("a.ts");
    await ada.shell("git stash -q");
    await ada.shell("git stash pop -q");
    await expect.poll(() => bo.mayRun("git checkout a.ts")).toContain("Ada (working): a.ts");
  });

  it("stays its session's while another's git command sets it aside and puts it back", async () => {
    const { user, repo, write, ada, bo } = await pair();
    // The pre-commit framework does this, and so does `git pull --autostash`.
    const hook = "git diff > ~/aside; git checkout -q -- .; sleep 1.5; git apply ~/aside";
    await write({ ".git/hooks/pre-commit": `#!/bin/sh\n${hook}\n` });
    await chmod(join(repo, ".git/hooks/pre-commit"), 0o755);
    await ada.edit("a.ts");
    await bo.edit("b.ts");
    await bo.shell("git add b.ts && git commit -qm Mine");
    expect(await bo.mayRun("git reset --hard")).toContain("Ada (working): a.ts");
    expect(await ada.edit("a.ts")).toBe("");
    expect(await user.git(repo, "show", "--name-only", "--format=")).toBe("b.ts");
  });

  it("is seen in a worktree that was removed and made again, and when it deletes a folder", async () => {
    const { place, user, repo, ada } = await pair();
    const cwd = join(repo, "../tree");
    await user.git(repo, "worktree", "add", "--quiet", "--detach", cwd);
    await ada.edit(join(cwd, "a.ts"));
    await user.git(repo, "worktree", "remove", "--force", cwd);
    await user.git(repo, "worktree", "add", "--quiet", "--detach", cwd);
    await ada.edit(join(cwd, "b.ts"));
    await ada.shell("rm -r src", { cwd: repo });
    const cy = await working(place, "Cy", { relayed: true, cwd });
    expect(await cy.mayEdit("b.ts")).toContain("Ada (working) has uncommitted changes");
    expect(await cy.mayRun("git worktree remove -f .")).toContain("Ada (working): b.ts");
    expect(await cy.mayRun("git checkout .", { cwd: repo })).toContain("Ada (working): src/c.ts");
  });

  it.each([
    [{ AGENT_MAIL_BYPASS: "1" }, ""],
    [{ AGENT_MAIL_GUARD_MODE: "warn" }, expect.stringMatching(/let this go ahead.*Ada/s)],
  ])("is open to a session with %o", async (env, said) => {
    const { ada, bo } = await pair({ env });
    await ada.edit("a.ts");
    expect(await bo.shell("git stash -q && git stash pop -q")).toEqual(said);
    expect(await bo.edit("a.ts")).toEqual(said);
  });
});

describe("a git command", () => {
  it("is refused if it would discard or commit another's edits, with a form that does not", async () => {
    const { user, repo, ada, bo } = await pair();
    await mkdir(join(repo, "docs"));
    await user.git(repo, "branch", "src");
    await user.git(repo, "config", "alias.nuke", "reset --hard");
    for (const path of ["src/c.ts", "src/new.ts"]) await ada.edit(path);
    await bo.edit("b.ts");
    const discarding = [
      "git stash",
      "git stash push -m 'my work'",
      "git stash -u -- src/new.ts",
      "git reset --hard HEAD",
      "git checkout .",
      "git checkout -- src/c.ts",
      "git checkout HEAD src",
      "git checkout -f main",
      "git switch -f main",
      "git restore src/*.ts",
      "git clean -fd",
      "git rm -rf src",
      "cd src && git checkout c.ts",
      "git -C src restore .",
      "true && (git stash; ls)",
      "bash -c 'git reset --hard'",
      "env A=b /usr/bin/git -c a.b=c stash",
      "git nuke",
      "git restore $(git diff --name-only)",
      "git diff --name-only | xargs git checkout --",
      "cd /tmp && ls && cd - && git stash",
      "pushd /tmp; popd; git stash",
      "eval 'git stash'",
      'cd docs && cd "$(git rev-parse --show-toplevel)" && git checkout .',
    ];
    for (const line of discarding)
      expect(await bo.mayRun(line), line).toMatch(/would discard.*\n {2}Ada \(working\): src\//);
    const committing = [
      "git commit -am x",
      "git add -A && git commit -m x",
      'git add src; git commit -m "$(cat <<\'EOF\'\nIt\'s "done"\nEOF\n)"',
      "git commit -m x .",
      "git add -A && git merge --continue",
      "git add -A && GIT_EDITOR=true git rebase --continue",
      "git add -u; git cherry-pick --continue",
    ];
    for (const line of committing)
      expect(await bo.mayRun(line), line).toMatch(/would commit.*\n {2}Ada \(working\): src\//);
    const harmless = [
      "git status",
      "git stash list",
      "git stash pop",
      "git stash push b.ts",
      "git checkout main",
      "git checkout $BRANCH",
      "git merge --abort",
      "git rebase --continue",
      "git restore --staged .",
      "git clean -n",
      "cd docs && git clean -fd",
      "git reset",
      "git add .",
      "echo 'git stash'",
      "git add b.ts && git commit -m 'Explain git commit -a'",
      "git add . && git reset src && git commit -m x",
      "AGENT_MAIL_BYPASS=1 git stash",
    ];
    for (const line of harmless) expect(await bo.mayRun(line), line).toBe("");

    expect(await bo.mayRun("git checkout src")).toContain("would change the branch");

    await user.git(repo, "add", "src");
    expect(await bo.mayRun("git merge --abort")).toContain("would discard");
    expect(await bo.mayRun("git revert --continue")).toContain(
      "git reset -q -- src/c.ts src/new.ts && git revert --continue",
    );
    expect(await bo.mayRun("git stash")).toContain("your own files: git stash push -u -- b.ts");
    const form = /your own files: (.*)/.exec(await bo.mayRun("git commit -m x"))?.[1] ?? "";
    expect(await bo.shell(form)).toBe("");
    expect(await user.git(repo, "show", "--name-only", "--format=")).toBe("b.ts");
  });

  it.each(["claude", "gemini"] as const)(
    "meets reservations in %s with no guard installed",
    async (client) => {
      const place = await newWorkplace(server);
      const { user, repo, reserve, stage, write } = place;
      const session = await working(place, "Ada", { client });
      await reserve("Bo", ["held.ts"]);
      await reserve("Ada", ["mine.ts"]);
      await stage(["mine.ts"]);
      await write({ "held.ts": "Bo is at work" });

      expect(await session.mayRun("git commit -m x")).toBe("");
      expect(await session.mayRun("git add . && git commit --no-verify -m x")).toMatch(
        /Bo holds held.ts.*You are Ada/s,
      );
      await stage([]);
      expect(await session.mayRun("git commit -m x mine.ts")).toBe("");
      await user.git(repo, "commit", "--quiet", "--message", "Work");
      expect(await session.mayRun("git push")).toContain("this push changes files");
    },
  );
});
