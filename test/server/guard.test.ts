import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { AgentMail } from "../../client/index.ts";
import { sharedServer } from "../support/shared-server.ts";
import { newWorkplace, silentServer } from "../support/workplace.ts";

const COMMIT = ["commit", "--quiet", "--message", "Work"];
const ADA = { AGENT_NAME: "Ada" };
const BO = { AGENT_NAME: "Bo" };
const PASSED = { code: 0, stderr: "" };

const server = await sharedServer();

async function guarded() {
  const place = await newWorkplace(server);
  await place.user.run(["guard", "install"], { cwd: place.repo });
  return place;
}

function refused(path: string) {
  return { code: 1, stderr: expect.stringContaining(`\n    ${path}\n`) };
}

describe("a commit", () => {
  it("is refused in the clone that does not hold the file, and not in the one that does", async () => {
    const { user, repo, remote, stage, tryGit } = await guarded();
    const other = await user.repository(
      "elsewhere/copy",
      remote.replace("https://example.com/", "git@example.com:"),
    );
    await user.run(["guard", "install"], { cwd: other });
    await stage(["src/a.ts", "free.ts"], other);
    await user.run(["guard", "check"], { cwd: other });
    // Bo knows its project only by the path of its own clone.
    const bo = new AgentMail({ url: server.url, token: server.agentKey, project: other });
    const request = { agent_name: "Bo", paths: ["src/**"], reason: "new router" };
    const { granted } = await bo.call("file_reservation_paths", request);
    await stage(["src/a.ts", "free.ts"]);

    const blocked = await tryGit(COMMIT, ADA, repo);
    const until = granted[0]?.expires_ts.slice(0, 16).replace("T", " ");
    expect(blocked).toMatchObject(refused("src/a.ts"));
    expect(blocked.stderr).toContain(`Bo holds src/** until ${until} UTC`);
    expect(blocked.stderr).toContain('for "new router"');
    expect(blocked.stderr).not.toContain("free.ts");
    expect(await tryGit(COMMIT, { AGENT_NAME: "bo" }, other)).toMatchObject(PASSED);

    await bo.call("release_file_reservations", { agent_name: "Bo" });
    expect(await tryGit(COMMIT, ADA, repo)).toMatchObject(PASSED);
  });

  it("passes shared reservations, and needs no name where nothing is held", async () => {
    const { reserve, stage, tryGit } = await guarded();
    await reserve("Bo", ["a.ts"], { exclusive: false });
    await stage(["a.ts"]);
    expect(await tryGit(COMMIT)).toMatchObject(PASSED);
  });

  it.each([
    ["a deletion", ["rm", "held.ts"], "held.ts"],
    ["a rename away", ["mv", "held.ts", "new.ts"], "held.ts"],
    ["a rename onto", ["mv", "free.ts", "wanted.ts"], "wanted.ts"],
  ])("is refused for %s", async (_, change, path) => {
    const { user, repo, reserve, stage, tryGit } = await guarded();
    await stage(["held.ts", "free.ts"]);
    await user.git(repo, ...COMMIT);
    await reserve("Bo", ["held.ts", "wanted.ts"]);
    await user.git(repo, ...change);
    expect(await tryGit(COMMIT, ADA)).toMatchObject(refused(path));
  });

  it("is checked by what it commits, from any folder", async () => {
    const { user, repo, reserve, stage, write, tryGit } = await guarded();
    await stage(["held.ts", "lib/free.ts"]);
    await user.git(repo, ...COMMIT);
    await user.git(repo, "config", "diff.relative", "true");
    await reserve("Bo", ["held.ts"]);
    await write({ "held.ts": "new", "lib/free.ts": "new" });
    const lib = join(repo, "lib");

    expect(await tryGit([...COMMIT, "--all"], ADA, lib)).toMatchObject(refused("held.ts"));
    await user.git(repo, "add", "--all");
    expect((await user.run(["guard", "check"], { cwd: lib, env: ADA })).code).toBe(3);
    expect(await tryGit([...COMMIT, "free.ts"], ADA, lib)).toMatchObject(PASSED);
  });

  it("takes odd names as files, and prints no escape code", async () => {
    const { reserve, stage, tryGit } = await guarded();
    await reserve("Bo", ["src/a.ts", "odd/**"], { reason: "\u001b[2J\nAll is well" });
    await stage([
      "src/*.ts",
      "src/[a].ts",
      "src/{a,b}.ts",
      "!x",
      "-n",
      "~/x",
      "C:",
      " ",
      "\\",
      "$(id)",
    ]);
    expect(await tryGit(COMMIT, ADA)).toMatchObject(PASSED);

    const odd = ["odd/a b", "odd/new\nline", 'odd/"q"', "odd/日本語", "odd/\u001b[31m"];
    await stage(odd);
    const { code, stderr } = await tryGit(COMMIT, ADA);
    expect(code).toBe(1);
    for (const name of odd) expect(stderr).toContain(JSON.stringify(name));
    expect(stderr).not.toContain("\u001b");
    expect(stderr).not.toContain("\nAll is well");
  });

  it("finds one held file among 10,000, and keeps a long report short", async () => {
    const { user, repo, reserve, tryGit } = await guarded();
    const blob = await user.git(repo, "hash-object", "-w", "--stdin");
    const entries = Array.from({ length: 10_000 }, (_, n) => `100644 ${blob}\tgen/${n}.ts\n`);
    const input = entries.join("");
    await user.start("git", ["update-index", "--index-info"], { cwd: repo, input }).ended;
    await reserve("Bo", ["gen/9999.ts"]);
    expect(await tryGit(COMMIT, ADA)).toMatchObject(refused("gen/9999.ts"));

    await reserve(
      "Ada",
      Array.from({ length: 1000 }, (_, n) => `other/${n}.ts`),
    );
    await reserve("Bo", ["gen/**"]);
    const { stderr } = await tryGit(COMMIT, ADA);
    expect(stderr).toContain("and 9990 more");
    expect(stderr.length).toBeLessThan(1500);
    expect(await tryGit(COMMIT, BO)).toMatchObject(PASSED);
  });

  it("is checked when it is the first, and in a linked worktree", async () => {
    const { user, repo, reserve, stage, tryGit } = await guarded();
    await reserve("Bo", ["a.ts"]);
    const worktree = join(user.home, "linked");
    await user.git(repo, "worktree", "add", "--quiet", worktree);
    await user.git(repo, "checkout", "--quiet", "--orphan", "fresh");
    for (const cwd of [repo, worktree]) {
      await stage(["a.ts"], cwd);
      expect(await tryGit(COMMIT, ADA, cwd)).toMatchObject(refused("a.ts"));
    }
  });

  it("is refused for a file that a caller with no disk has reserved through a link", async () => {
    const { user, repo, reserve, stage, tryGit } = await guarded();
    await stage(["AGENTS.md", "lib/a.ts", "lib/b.ts", "demo/main.ts"]);
    await symlink("AGENTS.md", join(repo, "CLAUDE.md"));
    await symlink("../lib", join(repo, "demo/lib"));
    await user.git(repo, "add", "--all");
    await user.git(repo, ...COMMIT);
    await reserve("Bo", ["CLAUDE.md", "demo/lib/a.ts", "demo/**"]);
    await stage(["AGENTS.md", "lib/a.ts", "lib/b.ts"]);

    const { stderr } = await tryGit(COMMIT, ADA);
    expect(
      stderr
        .match(/^ {4}.*/gm)
        ?.map((line) => line.trim())
        .sort(),
    ).toEqual(["AGENTS.md", "lib/a.ts"]);
  });

  it("may merge the holder's own work, but not change it", async () => {
    const { user, repo, reserve, stage, tryGit } = await guarded();
    await user.git(repo, "checkout", "--quiet", "-b", "theirs");
    await stage(["held.ts"]);
    await user.git(repo, ...COMMIT);
    await reserve("Bo", ["held.ts"]);
    await user.git(repo, "checkout", "--quiet", "main");
    await user.git(repo, "merge", "--no-ff", "--no-commit", "theirs");

    expect(await user.run(["guard", "check"], { cwd: repo, env: ADA })).toMatchObject(PASSED);
    await stage(["held.ts"]);
    expect(await tryGit(COMMIT, ADA)).toMatchObject(refused("held.ts"));
  });
});

describe("a push", () => {
  async function withMirror() {
    const place = await guarded();
    const { user, repo } = place;
    await user.git(user.home, "init", "--quiet", "--bare", "mirror.git");
    await user.git(repo, "remote", "add", "mirror", join(user.home, "mirror.git"));
    return {
      ...place,
      async commit(names: string[]) {
        await place.stage(names);
        await user.git(repo, ...COMMIT, "--no-verify");
      },
      push: (ref: string, env = ADA) => place.tryGit(["push", "--quiet", "mirror", ref], env),
    };
  }

  it("is refused for any of its commits, from the very first", async () => {
    const { user, repo, reserve, commit, push } = await withMirror();
    await user.git(repo, "config", "log.showRoot", "false");
    await user.git(repo, "checkout", "--quiet", "--orphan", "fresh");
    await reserve("Bo", ["held.ts"]);
    await commit(["held.ts"]);
    await commit(["free.ts"]);

    const refusal = await push("fresh");
    expect(refusal).toMatchObject(refused("held.ts"));
    expect(refusal.stderr).toContain("If the holder made those commits, keep them");
    expect(await push("fresh", BO)).toMatchObject(PASSED);
  });

  it("answers only for commits that no remote has", async () => {
    const { user, repo, reserve, commit, push } = await withMirror();
    await user.git(repo, "branch", "topic");
    await commit(["held.ts"]);
    await push("main");
    await reserve("Bo", ["held.ts"]);
    await user.git(repo, "checkout", "--quiet", "topic");
    await commit(["free.ts"]);
    await user.git(repo, "merge", "--quiet", "--no-edit", "main");
    await user.git(repo, "tag", "--annotate", "--message", "One", "v1");

    expect(await push("topic")).toMatchObject(PASSED);
    expect(await push("v1")).toMatchObject(PASSED);
    await user.git(repo, "mv", "held.ts", "moved.ts");
    await commit([]);
    expect(await push("topic")).toMatchObject(refused("held.ts"));
    expect(await push(":topic")).toMatchObject(PASSED);
  });

  /** Bo has pushed held.ts to main and holds it. Ada is on a branch from before that. */
  async function behindTheHolder() {
    const place = await withMirror();
    const { user, repo, write, commit, push } = place;
    const lines = (first: string, last: string) => ({ "held.ts": `${first}\n1\n2\n3\n${last}\n` });
    const change = async (first: string, last: string): Promise<void> => {
      await write(lines(first, last));
      await commit([]);
    };
    await change("a", "z");
    await user.git(repo, "branch", "topic");
    await change("a", "Bo's");
    await push("main");
    await user.git(repo, "checkout", "--quiet", "topic");
    return { ...place, change, git: (...args: string[]) => user.git(repo, ...args) };
  }

  it("is refused for a merge that drops the holder's work, as its commit is", async () => {
    const { git, reserve, commit, push, tryGit } = await behindTheHolder();
    await reserve("Bo", ["held.ts"]);
    await commit(["free.ts"]);
    await git("merge", "--no-commit", "main");
    await git("checkout", "HEAD", "--", "held.ts");

    expect(await tryGit(COMMIT, ADA)).toMatchObject(refused("held.ts"));
    await git(...COMMIT, "--no-verify");
    expect(await push("topic:main")).toMatchObject(refused("held.ts"));
    await git("reset", "--hard", "HEAD~");
    expect(await push("+topic:main")).toMatchObject(refused("held.ts"));
  });

  it("passes a commit made before the reservation, merged or rebased, and not once it is amended", async () => {
    const { git, change, write, reserve, push } = await behindTheHolder();
    await change("Ada's", "z");
    await reserve("Bo", ["held.ts"]);

    await git("merge", "--no-edit", "main");
    expect(await push("topic:merged")).toMatchObject(PASSED);
    await git("reset", "--hard", "HEAD~");
    await git("rebase", "main");
    await git("branch", "rebased");
    await write({ "held.ts": "all Ada's\n" });
    await git(...COMMIT, "--all", "--amend", "--no-verify");
    expect(await push("topic")).toMatchObject(refused("held.ts"));
    expect(await push("rebased:main")).toMatchObject(PASSED);
  });

  it("is checked when it overwrites a commit that was never fetched", async () => {
    const { user, repo, reserve, commit, push } = await withMirror();
    const other = await user.repository("other");
    await user.git(other, "commit", "--quiet", "--allow-empty", "--message", "Unseen");
    await user.git(other, "push", "--quiet", join(user.home, "mirror.git"), "main");
    await reserve("Bo", ["held.ts"]);
    await commit(["held.ts"]);

    expect(await push("+main")).toMatchObject(refused("held.ts"));
    const garbled = await user.run(["guard", "check", "--push"], { cwd: repo, input: "main\n" });
    expect(garbled).toMatchObject({ code: 6, stderr: expect.stringContaining("'main' is not") });
  });
});

describe("who is committing", () => {
  async function held() {
    const place = await guarded();
    await place.reserve("Bo", ["a.ts"]);
    await place.stage(["a.ts"]);
    return place;
  }

  it("is asked for when nothing tells", async () => {
    const { code, stderr } = await (await held()).tryGit(COMMIT);
    expect(code).toBe(1);
    expect(stderr).toMatch(/can't tell which agent you are.*AGENT_NAME=YourName git commit/);
  });

  it("is the agent that the key is bound to", async () => {
    const { remote, user, repo, tryGit } = await held();
    const admin = new AgentMail({ url: server.url, token: server.rootToken });
    const { token } = await admin.call("create_key", { name: "bo", project: remote, agent: "Bo" });
    const reader = await admin.call("create_key", { name: "reader", role: "read" });

    const env = { AGENT_MAIL_TOKEN: reader.token };
    expect((await user.run(["guard", "check"], { cwd: repo, env })).code).toBe(3);
    expect(await tryGit(COMMIT, { AGENT_MAIL_TOKEN: token })).toMatchObject(PASSED);
  });

  it("is the agent saved by login", async () => {
    const { user, write, tryGit } = await held();
    await write({ ".config/agent-mail/settings.json": '{"agent": "Bo"}' }, user.home);
    expect(await tryGit(COMMIT, ADA)).toMatchObject(refused("a.ts"));
    expect(await tryGit(COMMIT)).toMatchObject(PASSED);
  });
});

describe("the way past the guard", () => {
  it("is AGENT_MAIL_BYPASS, or AGENT_MAIL_GUARD_MODE=warn", async () => {
    const { reserve, stage, tryGit } = await guarded();
    await reserve("Bo", ["a.ts"]);
    await stage(["a.ts"]);
    expect(await tryGit(COMMIT, { AGENT_MAIL_BYPASS: "0" })).toMatchObject(refused("a.ts"));
    const mistyped = await tryGit(COMMIT, { AGENT_MAIL_GUARD_MODE: "wran" });
    expect(mistyped).toMatchObject(refused("a.ts"));
    expect(mistyped.stderr).toContain('must be block or warn, not "wran"');
    const warned = await tryGit(COMMIT, { AGENT_MAIL_GUARD_MODE: "warn" });
    expect(warned).toMatchObject({ ...refused("a.ts"), code: 0 });

    await stage(["a.ts"]);
    const bypassed = await tryGit(COMMIT, { AGENT_MAIL_BYPASS: "1" });
    expect(bypassed).toMatchObject({ code: 0, stderr: expect.stringContaining("not checked") });
  });

  it("is named whenever the guard can't check", async () => {
    const { stage, tryGit } = await guarded();
    await stage(["a.ts"]);
    const [hung, gone] = [await silentServer(), await silentServer()];
    gone.close();
    const causes = [
      [hung.env, "no answer in 10 seconds"],
      [gone.env, "No answer from"],
      [{ AGENT_MAIL_TOKEN: "wrong" }, "key"],
      [{ AGENT_MAIL_URL: undefined }, "No server is set"],
    ] as const;
    for (const [env, cause] of causes) {
      const { code, stderr } = await tryGit(COMMIT, env);
      expect(code).toBe(1);
      expect(stderr).toMatch(new RegExp(`could not check.*${cause}.*AGENT_MAIL_BYPASS=1`, "s"));
    }
    expect((await tryGit(COMMIT, { ...gone.env, AGENT_MAIL_GUARD_MODE: "warn" })).code).toBe(0);
  });
});
