import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, globSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { listCommits, noteAuthor } from "../../cli/checkout/authors.ts";
import { newOrigin, type WorkingTree } from "../support/clones.ts";
import {
  CHECK,
  kill,
  type LandingSite,
  linesOf,
  newLandingSite,
  processesWith,
  writeScript,
} from "../support/landing.ts";
import { sharedServer } from "../support/shared-server.ts";
import { silentServer } from "../support/workplace.ts";

const server = await sharedServer();

const headOf = (tree: WorkingTree) => tree.git("rev-parse", "HEAD").trim();
const hold = (site: LandingSite) => writeFileSync(site.note("hold"), "");
const letGo = (site: LandingSite) => rmSync(site.note("hold"));
const statusOf = async (site: LandingSite, tree = site.clone) =>
  JSON.parse((await site.land(tree, ["--status", "--json"])).stdout);

/** Has the trees' requests meet in one batch, in order. Gives what each command printed. */
async function landTogether(site: LandingSite, trees: WorkingTree[]) {
  await site.register("Gate");
  await site.mail.call("file_reservation_paths", { agent_name: "Gate", paths: ["land://main"] });
  const commands = [];
  for (const tree of trees) {
    commands.push(site.land(tree));
    await expect.poll(async () => (await statusOf(site)).queue).toHaveLength(commands.length);
  }
  await expect.poll(async () => (await statusOf(site)).runner?.doing).toMatch(/turn.*behind Gate/);
  await site.mail.call("release_file_reservations", { agent_name: "Gate" });
  const home = new RegExp(`${site.user.home}\\S*`);
  return (await Promise.all(commands)).map(
    ({ code, stdout }) => `${code} ${stdout.replace(home, "LOG")}`,
  );
}

describe("agent-mail land", () => {
  it("fast-forwards, or else merges and signs, and runs hooks only for the push", async () => {
    await using site = await newLandingSite(server);
    const { clone, remote, note } = site;
    const [first, second] = [site.branch("first"), site.branch("second")];
    second.write({ draft: "uncommitted" });
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", note("key")]);
    const settings = {
      "gpg.format": "ssh",
      "user.signingKey": note("key"),
      "commit.gpgSign": "true",
      "merge.ff": "only",
    };
    for (const entry of Object.entries(settings)) clone.git("config", ...entry);
    for (const hook of [
      "pre-push",
      "post-checkout",
      "pre-merge-commit",
      "commit-msg",
      "post-merge",
    ]) {
      writeScript(join(clone.top, ".git/hooks", hook), `echo ${hook} >> "$NOTES/hooks"`);
    }

    expect(await site.land(first)).toMatchObject({
      code: 0,
      stdout: "first has landed on main.\n",
    });
    expect(headOf(remote)).toBe(headOf(first));
    const before = headOf(second);
    expect(await site.land(second)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/uncommitted/),
    });
    expect(remote.git("log", "-1", "--format=%P %s")).toBe(
      `${headOf(first)} ${before} Merge branch 'second' into main\n`,
    );
    expect(remote.git("cat-file", "commit", "main")).toContain("BEGIN SSH SIGNATURE");
    expect([headOf(second), second.git("status", "--short")]).toEqual([before, "?? draft\n"]);
    expect(linesOf(note("hooks"))).toEqual(["pre-push", "pre-push"]);
    expect(await site.land(second)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/already/),
    });
    expect(site.runs()).toBe(2);
    await expect.poll(site.runners).toEqual([]);
  });

  it("bisects a batch, lands the rest, and says what each failure is", async () => {
    await using site = await newLandingSite(server);
    const trees = [
      site.branch("left", { left: "", "shared.txt": "two\n" }),
      site.branch("bad"),
      site.branch("rival", { "shared.txt": "three\n" }),
      site.branch("right"),
      site.branch("good"),
    ];
    expect((await landTogether(site, trees)).join("")).toMatchInlineSnapshot(`
      "0 left has landed on main.
      3 bad did not land: it fails the check.
      The end of the check's output, which is in LOG
        | bad is here
        | The check ended with 1.
      Run git merge origin/main to have what was checked. Then mend it, commit, and run agent-mail land again.
      3 rival did not land: it conflicts with main in shared.txt.
      Run git merge origin/main, resolve the conflicts, commit, and run agent-mail land again.
      3 right did not land: it passes the check alone, but fails with what main has gained: left.
      The end of the check's output, which is in LOG
        | left meets right
        | The check ended with 1.
      Run git merge origin/main to have what was checked. Then mend it, commit, and run agent-mail land again.
      0 good has landed on main.
      "
    `);
    expect(site.filesOnMain()).toEqual([".agent-mail.toml", "good", "left", "shared.txt"]);
    expect((await statusOf(site, trees[1])).last.details).toContain("bad is here");
  });

  it("blames nobody for a target that fails alone, and lands a branch that mends it", async () => {
    await using site = await newLandingSite(server, { files: { bad: "" } });
    const innocent = site.branch("innocent");
    const alone = await site.land(innocent);
    expect(alone.code).toBe(3);
    expect(alone.stdout).toMatch(/main fails the check by itself.*not blamed/s);
    const mend = site.branch("mend");
    mend.git("rm", "bad");
    mend.commit();
    const pair = site.branch("pair", { left: "", right: "" });
    const results = await landTogether(site, [innocent, pair, mend]);
    expect(results.map((text) => text[0])).toEqual(["0", "3", "0"]);
  });

  it("lets another clone land while it looks for the cause of a failure", async () => {
    const check = `[ ! -e bad ] || exit 1
[ -e other ] || while [ -e "$NOTES/hold" ]; do touch "$NOTES/looking"; sleep 0.05; done`;
    await using site = await newLandingSite(server, { check });
    const far = site.origin.clone("far");
    far.commit({ other: "" });
    hold(site);
    const failing = site.land(site.branch("bad"));
    await expect.poll(() => existsSync(site.note("looking"))).toBe(true);
    expect(await site.land(far)).toMatchObject({ code: 0 });
    letGo(site);
    expect((await failing).stdout).toContain("bad did not land: it fails the check.");
  });

  it("keeps ignored files between checks, and tries a failure again without them", async () => {
    const check = `ls -A | tr '\\n' ' ' >> "$NOTES/runs"; echo >> "$NOTES/runs"
[ ! -e cache ]
touch cache stray; echo more >> shared.txt`;
    await using site = await newLandingSite(server, { check, files: { ".gitignore": "cache" } });
    for (const name of ["a", "b"])
      expect(await site.land(site.branch(name))).toMatchObject({ code: 0 });
    const runs = linesOf(site.note("runs"));
    expect(runs.map((files) => /cache|stray/.exec(files)?.[0])).toEqual([
      undefined,
      "cache",
      undefined,
    ]);
    expect(runs[1]).not.toContain("stray");
  });

  it("judges by the target's check, which gets nothing of the session or its checkout", async () => {
    await using site = await newLandingSite(server, { check: `env > "$NOTES/env"\n${CHECK}` });
    const cheat = site.branch("cheat", { bad: "", ".agent-mail.toml": 'check = "true"' });
    const env = {
      AGENT_NAME: "Ada",
      CLAUDE_CODE_SESSION_ID: "session",
      GIT_INDEX_FILE: site.note("index"),
      VIRTUAL_ENV: join(cheat.top, ".venv"),
      PATH: `${cheat.top}/bin:${site.user.env.PATH}`,
    };
    expect(await site.land(cheat, [], { env })).toMatchObject({ code: 3 });
    const variables = readFileSync(site.note("env"), "utf8");
    expect(variables).not.toMatch(/^(AGENT_|CLAUDE|GIT_INDEX|GIT_DIR)|on-cheat/m);
    const typo = await site.land(site.branch("typo", { ".agent-mail.toml": '\nchek = "true"' }));
    expect(typo.stdout).toMatch(/did not land.*line 2: there is no setting 'chek'/s);
  });

  it("ends a check at its time limit, with all that it started", async () => {
    const check = `[ -e slow ] || exit 0
setsid sh -c 'sleep 600; : '"$NOTES/daemon" >/dev/null 2>&1 &
trap '' TERM; sh -c 'sleep 600; : '"$NOTES/daemon"`;
    await using site = await newLandingSite(server, { check, settings: "timeout = 1" });
    const { code, stdout } = await site.land(site.branch("slow"));
    expect([code, stdout]).toEqual([3, expect.stringContaining("ran past its limit of 1 s")]);
    expect(processesWith(site.note("daemon"))).toEqual([]);
  });

  it("exits with 7 while the check runs, shows that on the server, and mails the result once", async () => {
    await using site = await newLandingSite(server);
    await site.register("Ada");
    const tree = site.branch("tags");
    hold(site);
    const ask = () => site.land(tree, ["--as", "Ada", "--wait", "0"]);
    expect(await ask()).toMatchObject({ code: 7, stdout: expect.stringContaining("as mail") });
    await expect.poll(site.runs).toBe(1);
    expect((await ask()).stdout).toMatch(/been running the check for \d+ s, with tags \(Ada\)\.\n/);
    const shown = async () => (await site.mail.call("list_landings", {})).result;
    await expect.poll(shown).toMatchObject([{ checking: [{ agent: "Ada", branch: "tags" }] }]);
    letGo(site);
    await expect.poll(site.runners).toEqual([]);
    expect(await site.mailOf("Ada")).toEqual(["tags has landed on main."]);
    expect(await shown()).toMatchObject([{ checking: [], last: { outcome: "landed" } }]);
    expect(await site.land(site.branch("quick"), ["--as", "Ada"])).toMatchObject({ code: 0 });
    await expect.poll(site.runners).toEqual([]);
    expect(await site.mailOf("Ada")).toHaveLength(1);
  });

  it("reports a killed runner, takes its work over, and cancels a request", async () => {
    await using site = await newLandingSite(server);
    const [kept, dropped] = [site.branch("kept"), site.branch("dropped")];
    hold(site);
    await site.land(kept, ["--wait", "0"]);
    await expect.poll(site.runs).toBe(1);
    site.runners().forEach(kill);
    expect((await site.land(kept, ["--status"])).stdout).toContain("No runner is alive for kept");
    const [lock] = globSync(".git/worktrees/tree", { cwd: site.clone.top });
    writeFileSync(join(site.clone.top, `${lock}/index.lock`), "");
    await site.land(dropped, ["--wait", "0"]);
    await expect.poll(site.runs).toBe(2);
    expect((await site.land(dropped, ["--cancel"])).stdout).toContain("It was cancelled.");
    letGo(site);
    expect(await site.land(kept)).toMatchObject({ code: 0 });
    expect(site.filesOnMain()).toEqual([".agent-mail.toml", "kept", "shared.txt"]);
  });

  it("starts again after an outside push, and brings back nothing that was taken off", async () => {
    await using site = await newLandingSite(server);
    const tree = site.branch("mine");
    const outside = site.origin.clone("outside");
    outside.commit({ secret: "" });
    outside.git("push");
    hold(site);
    const landing = site.land(tree);
    await expect.poll(site.runs).toBe(1);
    outside.git("push", "--force", "origin", "HEAD~:main");
    letGo(site);
    expect(await landing).toMatchObject({ code: 0 });
    expect([site.runs(), site.filesOnMain()]).toEqual([
      2,
      [".agent-mail.toml", "mine", "shared.txt"],
    ]);
  });

  it("waits for a remote that goes away, and says so", async () => {
    await using site = await newLandingSite(server);
    hold(site);
    const landing = site.land(site.branch("patient"));
    await expect.poll(site.runs).toBe(1);
    renameSync(site.remote.top, site.note("away"));
    letGo(site);
    const doing = async () => (await statusOf(site)).runner.doing;
    await expect.poll(doing).toMatch(/waiting to try again .git fetch failed/);
    renameSync(site.note("away"), site.remote.top);
    expect(await landing).toMatchObject({ code: 0 });
  });

  it("points to pull requests if the target is protected, and blames one branch for its own refusal", async () => {
    await using site = await newLandingSite(server);
    const hook = join(site.remote.top, "hooks/update");
    writeScript(hook, 'echo "error: GH006: Protected branch update failed"; exit 1');
    const [small, large] = [site.branch("small"), site.branch("large")];
    expect(await site.land(small, ["--dry-run"])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("Nothing was pushed"),
    });
    expect(await site.land(small)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("open a pull request"),
    });
    writeScript(hook, '! git cat-file -e "$3:large" 2>/dev/null');
    expect((await landTogether(site, [large, small])).map((text) => text[0])).toEqual(["1", "0"]);
  });

  it("moves a local target, and its checkout only if that overwrites nothing", async () => {
    await using site = await newLandingSite(server);
    const { clone } = site;
    const [first, second] = [site.branch("first"), site.branch("second")];
    clone.git("remote", "remove", "origin");
    clone.write({ first: "the person's", "shared.txt": "edited" });
    expect(await site.land(first)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("overwritten"),
    });
    rmSync(join(clone.top, "first"));
    expect(await site.land(first)).toMatchObject({ code: 0 });
    expect([clone.read("first"), clone.read("shared.txt")]).toEqual(["first", "edited"]);
    clone.git("switch", "--detach");
    expect(await site.land(second)).toMatchObject({ code: 0 });
    expect(clone.git("show", "main:second")).toBe("second");
    expect(existsSync(join(clone.top, "second"))).toBe(false);
  });

  it.skipIf(spawnSync("git", ["lfs", "version"]).status !== 0)(
    "checks and uploads the content of LFS files",
    async () => {
      const files = { ".gitattributes": "*.bin filter=lfs -text" };
      await using site = await newLandingSite(server, { check: "grep -qx content big.bin", files });
      site.clone.git("lfs", "install", "--local", "--skip-smudge");
      expect(await site.land(site.branch("big", { "big.bin": "content" }))).toMatchObject({
        code: 0,
      });
      expect(globSync("lfs/objects/*/*/*", { cwd: site.remote.top })).toHaveLength(1);
    },
  );

  it("lands from a partial clone that has yet to download the target's new check", async () => {
    await using site = await newLandingSite(server);
    site.remote.git("config", "uploadpack.allowFilter", "true");
    const partial = site.origin.clone("partial", "--filter=blob:none");
    site.clone.commit({ ".agent-mail.toml": 'check = "test -e mine"' });
    site.clone.git("push");
    partial.commit({ mine: "" });
    partial.git("fetch");
    expect(await site.land(partial)).toMatchObject({ code: 0 });
  });

  it("checks a whole tree from a sparse clone whose remote is a relative path", async () => {
    const files = { "lib/needed": "" };
    await using site = await newLandingSite(server, { check: "test -e lib/needed", files });
    site.clone.git("remote", "set-url", "origin", "../origin.git");
    site.clone.git("sparse-checkout", "set", "docs");
    site.clone.commit({ top: "" });
    expect(await site.land(site.clone)).toMatchObject({ code: 0 });
    expect(site.clone.git("rev-parse", "origin/main").trim()).toBe(headOf(site.remote));
  });
});

describe("before it queues anything, agent-mail land", () => {
  it("judges reservations as the requester, and asks before it lands another's commits", async () => {
    await using site = await newLandingSite(server);
    await site.user.run(["guard", "install"], { cwd: site.clone.top });
    await site.register("Bo");
    await site.mail.call("file_reservation_paths", { agent_name: "Bo", paths: ["bo*"] });
    const hooks = ["core.hooksPath", "/dev/null"];
    site.clone.git("config", ...hooks);
    const base = site.branch("bo-work");
    await noteAuthor(base.top, "Bo", await listCommits(base.top, ["-1"]));
    const [stacked, trespass] = [
      site.branch("stacked", undefined, "bo-work"),
      site.branch("trespass", { bo2: "" }, "bo-work"),
    ];
    site.clone.git("config", "--unset", "core.hooksPath");

    const unasked = await site.land(stacked, ["--as", "Ada"]);
    expect(unasked.code).toBe(3);
    expect(unasked.stderr).toMatch(new RegExp(`${headOf(base).slice(0, 10)} Bo .*--with Bo`, "s"));
    const held = await site.land(trespass, ["--as", "Ada", "--with", "bo"]);
    expect([held.code, held.stderr]).toEqual([3, expect.stringContaining("Bo holds bo*")]);
    expect(site.runs()).toBe(0);
    expect(await site.land(stacked, ["--as", "Ada", "--with", "Bo"])).toMatchObject({ code: 0 });
  });

  it("lets agents who share a branch land, once each has asked to", async () => {
    await using site = await newLandingSite(server);
    const { clone } = site;
    for (const agent of ["Ada", "Bo"]) {
      clone.commit({ [agent]: "" });
      await noteAuthor(clone.top, agent, await listCommits(clone.top, ["-1"]));
    }
    const ask = (agent: string, ...flags: string[]) => site.land(clone, ["--as", agent, ...flags]);
    expect(await ask("Ada")).toMatchObject({ code: 3 });
    await ask("Ada", "--cancel");
    expect(await ask("Bo")).toMatchObject({ code: 3 });
    expect(await ask("Ada")).toMatchObject({
      code: 0,
      stdout: "Ada's commit has landed on main.\n",
    });
  });

  it("knows another clone's commits by the branch that its session is on", async () => {
    await using site = await newLandingSite(server);
    const far = site.origin.clone("far");
    far.commit({ theirs: "" });
    far.git("push", "origin", "HEAD:theirs");
    site.clone.git("fetch");
    const stacked = site.branch("stacked", undefined, "origin/theirs");
    const session = { agent_name: "Bo", program: "test", checkout: "far-away", branch: "theirs" };
    // With no socket a session lasts only seconds, so each try opens it again.
    async function ask() {
      await site.mail.call("open_session", { ...session, session_id: "session-of-bo" });
      return (await site.land(stacked, ["--as", "Ada", "--dry-run"])).stderr;
    }
    await expect.poll(ask).toContain("--with Bo");
  });

  it("refuses a submodule commit that its remote lacks, and checks with the submodule", async () => {
    await using site = await newLandingSite(server, { check: "test -e lib/new" });
    using library = newOrigin({ old: "" });
    writeFileSync(join(site.user.home, ".gitconfig"), '[protocol "file"]\nallow = always');
    site.clone.git("-c", "protocol.file.allow=always", "submodule", "add", library.url, "lib");
    site.clone.write({ "lib/new": "" });
    site.clone.git("-C", "lib", "add", "new");
    site.clone.git("-C", "lib", "commit", "-m", "New");
    site.clone.commit();
    expect(await site.land(site.clone)).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("Push the submodule"),
    });
    site.clone.git("-C", "lib", "push");
    expect(await site.land(site.clone)).toMatchObject({ code: 0 });
  });

  it("says how to set a check, and exits at once if it can't fetch or reach the server", async () => {
    await using site = await newLandingSite(server, { check: "true" });
    const tree = site.branch("work");
    const silent = await silentServer();
    silent.close();
    const away = { ...silent.env, SANDBOX_RUNTIME: "1" };
    expect(await site.land(tree, [], { env: away })).toMatchObject({
      code: 6,
      stderr: expect.stringContaining("excludedCommands"),
    });
    site.clone.commit({ ".agent-mail.toml": "" });
    site.clone.git("push");
    expect(await site.land(tree)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('check = "npm'),
    });
    rmSync(site.remote.top, { recursive: true });
    expect(await site.land(tree)).toMatchObject({
      code: 6,
      stderr: expect.stringContaining("git fetch failed"),
    });
    expect(await statusOf(site)).toMatchObject({ queue: [], runner: null });
  });
});
