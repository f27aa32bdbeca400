import { chmod, readdir, readFile, readlink, rename, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { CHECKOUTS, furnishRepository } from "../support/layouts.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace } from "../support/workplace.ts";

const server = await sharedServer();

async function setUp() {
  const place = await newWorkplace(server);
  const { user, repo } = place;
  await place.reserve("Bo", ["held.ts"]);
  return {
    ...place,
    guard: (step: string, cwd = repo) => user.run(["guard", step], { cwd }),
    read: (name: string) => readFile(join(repo, name), "utf8"),
    async script(name: string, text: string) {
      await place.write({ [name]: text });
      await chmod(join(repo, name), 0o755);
    },
    /** Commits a change to one file as Ada. */
    async commit(name: string, cwd = repo, env = {}) {
      await place.write({ [name]: crypto.randomUUID() }, cwd);
      await user.git(cwd, "add", name);
      return place.tryGit(["commit", "-qm", "Work", name], { AGENT_NAME: "Ada", ...env }, cwd);
    },
  };
}

/** The repository's git config, less the project that it remembers. */
async function settingsIn(repo: string): Promise<string> {
  const text = await readFile(join(repo, ".git/config"), "utf8");
  return text.replace(/^(\[agent-mail\]|\t(project|firstCommit).*)\n/gm, "");
}

it("is safe to repeat, and leaves nothing behind", async () => {
  const { repo, guard, read, commit } = await setUp();
  const before = [await readdir(join(repo, ".git/hooks")), await read(".git/config")];
  await guard("install");
  const hook = await read(".git/hooks/pre-push");
  await guard("install");
  expect(await read(".git/hooks/pre-push")).toBe(hook);
  expect((await commit("held.ts")).code).toBe(1);

  expect((await guard("uninstall")).code).toBe(0);
  expect([await readdir(join(repo, ".git/hooks")), await settingsIn(repo)]).toEqual(before);
  expect((await commit("held.ts")).code).toBe(0);
  expect(await guard("uninstall")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("not installed"),
  });
});

it.each([
  ["shell", '#!/usr/bin/env bash\nset -eu\necho "$1" > seen\ncat >> seen\n! printenv REFUSE\n'],
  [
    "Node",
    `#!/usr/bin/env node
const fs = process.getBuiltinModule("fs");
fs.writeFileSync("seen", process.argv[2] + "\\n" + fs.readFileSync(0));
process.exit(Number(process.env.REFUSE ?? 0));\n`,
  ],
])("keeps a %s hook, with its arguments, input and say", async (_, text) => {
  const { user, repo, guard, read, script, tryGit } = await setUp();
  await user.git(user.home, "init", "--quiet", "--bare", "mirror.git");
  await script(".git/hooks/pre-push", text);
  await guard("install");
  await guard("install");
  const head = await user.git(repo, "rev-parse", "HEAD");
  const push = ["push", "../mirror.git", "main", "main:refs/heads/$(id)`id`"];

  expect((await tryGit(push, { REFUSE: "1" })).code).toBe(1);
  expect((await tryGit(push)).code).toBe(0);
  const line = (ref: string) => `refs/heads/main ${head} refs/heads/${ref} ${"0".repeat(40)}\n`;
  expect(await read("seen")).toBe(`../mirror.git\n${line("main")}${line("$(id)`id`")}`);
  await tryGit(push);
  expect(await read("seen")).toBe("../mirror.git\n");

  await guard("uninstall");
  expect(await read(".git/hooks/pre-push")).toBe(text);
});

it("keeps a linked hook linked, and a disabled one disabled", async () => {
  const { repo, guard, read, script, write, commit } = await setUp();
  await script("lint.sh", "#!/bin/sh\necho linted\n");
  await symlink("../../lint.sh", join(repo, ".git/hooks/pre-commit"));
  await guard("install");
  expect(await commit("free.ts")).toMatchObject({ code: 0, stderr: "linted\n" });
  expect((await commit("held.ts")).code).toBe(1);
  expect(await read("lint.sh")).toBe("#!/bin/sh\necho linted\n");
  await guard("uninstall");
  expect(await readlink(join(repo, ".git/hooks/pre-commit"))).toBe("../../lint.sh");

  await rm(join(repo, ".git/hooks/pre-commit"));
  await write({ ".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n" });
  await guard("install");
  expect((await commit("free.ts")).code).toBe(0);
  expect((await commit("held.ts")).code).toBe(1);
});

it("keeps the guard that the first release installed working, and replaces or removes it", async () => {
  const { user, repo, guard, script, read, commit } = await setUp();
  const released = JSON.parse(await readFile("test/stored-data/guard-0.1.0.json", "utf8"));
  for (const [name, text] of Object.entries<string>(released)) await script(name, text);
  await user.git(repo, "config", "agent-mail.command", "agent-mail");

  expect((await commit("held.ts")).stderr).toContain("Bo holds held.ts");
  expect(await commit("free.ts")).toMatchObject({ code: 0, stderr: "mine\n" });
  await guard("install");
  expect((await commit("held.ts")).stderr.match(/Bo holds/g)).toHaveLength(1);
  await guard("uninstall");

  expect(await read(".git/hooks/pre-commit")).toBe("#!/bin/sh\necho mine\n");
  expect(await read(".git/hooks/pre-push")).toBe(released[".git/hooks/pre-push.before-agent-mail"]);
});

it("overwrites no hook that it kept earlier", async () => {
  const { guard, read, script } = await setUp();
  await script(".git/hooks/pre-commit", "#!/usr/bin/perl\n# first\n");
  await guard("install");
  await script(".git/hooks/pre-commit", "#!/usr/bin/perl\n# second\n");

  expect(await guard("install")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Keep only one"),
  });
  expect(await read(".git/hooks/pre-commit")).toContain("second");
  expect(await read(".git/hooks/pre-commit.before-agent-mail")).toContain("first");
});

it("stands in front of husky, in every worktree, with HUSKY=0, and after a move", async () => {
  const { user, repo, guard, read, write, script, commit } = await setUp();
  await user.git(repo, "config", "core.hooksPath", ".husky/_");
  await write({ ".husky/pre-commit": "echo linted\n", "deep/er/file": "" });
  const config = await read(".git/config");
  await guard("install", join(repo, "deep/er"));
  // This is what husky does at each npm install. A new worktree has none of it.
  await user.git(repo, "config", "core.hooksPath", ".husky/_");
  await script(".husky/_/pre-commit", '#!/bin/sh\n[ "$HUSKY" = 0 ] || sh -e .husky/pre-commit\n');
  await user.git(repo, "worktree", "add", "--quiet", "../linked");

  expect(await commit("free.ts")).toMatchObject({ code: 0, stderr: "linted\n" });
  expect((await commit("held.ts", repo, { HUSKY: "0" })).stderr).toContain("Bo holds");
  expect((await commit("held.ts", join(user.home, "linked"))).stderr).toContain("Bo holds");
  await rename(repo, `${repo} moved`);
  expect((await commit("held.ts", `${repo} moved`)).stderr).toContain("Bo holds");
  await rename(`${repo} moved`, repo);
  await guard("uninstall");
  expect(await read(".husky/pre-commit")).toBe("echo linted\n");
  expect(await settingsIn(repo)).toBe(config);
});

it("stays when the project's set-up points git at its tracked hooks afterwards", async () => {
  const { user, repo, guard, script, commit } = await setUp();
  await script(".githooks/pre-commit", "#!/bin/sh\necho linted\n");
  await guard("install");
  await user.git(repo, "config", "core.hooksPath", ".githooks");

  expect(await commit("free.ts")).toMatchObject({ code: 0, stderr: "linted\n" });
  expect((await commit("held.ts")).stderr).toContain("Bo holds");
});

it("reaches the submodules of every worktree, and those that are checked out later", async () => {
  const place = await setUp();
  const { user, guard, reserve, commit } = place;
  await furnishRepository(place);
  await reserve("Bo", ["vendor/lib/src/core.ts"]);
  const refusalIn = async (top: string) =>
    (await commit("src/core.ts", join(top, "vendor/lib"))).stderr;
  const early = await CHECKOUTS["a worktree beside it"](place);
  await guard("install");
  expect(await refusalIn(early)).toContain("Bo holds");

  const late = await CHECKOUTS["a worktree in any folder"](place);
  expect((await commit("free.ts", late)).stderr).toContain("now also checks the submodule");
  expect((await commit("free.ts", late)).stderr).toBe("");
  expect(await refusalIn(late)).toContain("Bo holds");
  await guard("uninstall");
  expect(await refusalIn(late)).toBe("");

  await user.git(place.repo, "submodule", "--quiet", "deinit", "--all");
  expect((await guard("install")).stdout).toContain("vendor/lib is not checked out");
});

it("comes back after a hook manager has written its hooks anew", async () => {
  const { guard, read, script, commit } = await setUp();
  await guard("install");
  for (const name of ["pre-commit", "pre-push"]) {
    await script(`.git/hooks/${name}`, "#!/bin/sh\necho managed\n");
  }

  expect((await commit("held.ts")).stderr).toContain("Bo holds");
  expect(await read(".git/hooks/pre-push")).toContain("guard check --push");
  expect(await commit("free.ts")).toMatchObject({ code: 0, stderr: "managed\n" });
});

it("is tried by doctor, in each worktree, without running the user's hook", async () => {
  const { user, repo, guard, script } = await setUp();
  const doctor = async () => (await user.run(["doctor"], { cwd: repo })).stdout;
  expect(await doctor()).toContain("The guard is not installed");
  await script(".git/hooks/pre-commit", "#!/bin/sh\ntouch ran\n");
  await guard("install");
  expect(await doctor()).toContain("The guard checks commits and pushes.");
  expect(await readdir(repo)).not.toContain("ran");

  await user.git(repo, "worktree", "add", "--quiet", "../linked");
  await user.git(repo, "config", "extensions.worktreeConfig", "true");
  await user.git(join(user.home, "linked"), "config", "--worktree", "core.hooksPath", "none");
  expect(await doctor()).toMatch(/problem.*does not run it from \S+linked\/none\/pre-commit/);
  await user.git(repo, "config", "agent-mail.command", "true");
  expect(await doctor()).toMatch(/problem.*does not run it from .*\.git\/hooks\/pre-commit/);
});

it("guards only the repositories that ask, when all share one folder of hooks", async () => {
  const { user, repo, remote, guard, commit } = await setUp();
  await user.git(repo, "config", "--global", "core.hooksPath", "~/hooks");
  const other = await user.repository("other", remote);
  await guard("install");
  expect((await commit("held.ts", other)).code).toBe(0);

  await guard("install", other);
  await guard("uninstall");
  expect((await commit("held.ts", other)).code).toBe(1);
  expect((await commit("held.ts")).code).toBe(0);
});

it("guards the whole repository from a linked worktree, with no agent-mail on the PATH", async () => {
  const { user, repo, guard, commit } = await setUp();
  await user.git(repo, "worktree", "add", "--quiet", "../linked");
  await guard("install", join(user.home, "linked"));

  const { stderr } = await commit("held.ts", repo, { PATH: "/usr/bin:/bin" });
  expect(stderr).toContain("Bo holds held.ts");
});

it("says in one line how to mend it or turn it off, once the command is gone", async () => {
  const { user, repo, guard, commit } = await setUp();
  await guard("install");
  const gone = join(user.home, "deleted/agent-mail");

  for (const command of [gone, `${process.execPath} ${gone}`]) {
    await user.git(repo, "config", "agent-mail.command", command);
    expect(await commit("free.ts")).toMatchObject({
      code: 1,
      stderr:
        "Agent Mail's guard could not run. To mend it: agent-mail guard install. To turn it off: git config --unset agent-mail.command\n",
    });
  }
  expect((await commit("free.ts", repo, { AGENT_MAIL_BYPASS: "1" })).code).toBe(0);
  await user.git(repo, "config", "--unset", "agent-mail.command");
  expect((await commit("held.ts")).code).toBe(0);
});

it("says why it can't be installed", async () => {
  const { user, repo, guard } = await setUp();
  expect((await guard("install", user.home)).stderr).toContain("Run this in a git checkout");
  expect((await guard("check", user.home)).stderr).toContain("not a git repository");
  expect(await guard("instal")).toMatchObject({ code: 2 });
  await user.git(repo, "config", "core.hooksPath", "/dev/null");
  expect(await guard("install")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("core.hooksPath"),
  });
});
