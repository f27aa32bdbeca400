import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { working } from "../support/fake-client.ts";
import { sharedCheckout } from "../support/shared-checkout.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

const GIT = execFileSync("sh", ["-c", "command -v git"]).toString().trim();

/** Puts a script in front of git, for the sidecars too. `"$@"` is `-C FOLDER COMMAND…` for them. */
function wrapGit(home: string, script: string): void {
  fs.writeFileSync(join(home, ".bin/git"), `#!/bin/sh\n${script}\nexec ${GIT} "$@"\n`, {
    mode: 0o755,
  });
}

it("starts only the git that compares an edit before it, and one git status in each sidecar for a change", async () => {
  const { user, ada, bo, git, write } = await sharedCheckout(server);
  const record = join(user.home, "git-calls");
  const calls = () => fs.readFileSync(record, "utf8").split("\n").filter(Boolean);
  const statuses = () => calls().filter((name) => name === "status").length;
  async function afresh(): Promise<void> {
    for (const session of [ada, bo]) await session.hook("stop");
    fs.writeFileSync(record, "");
  }
  wrapGit(user.home, `[ "$1" = -C ] && echo "$3" >> ${record}`);
  await ada.edit("b.ts");
  await afresh();

  await ada.tool({ tool_name: "Write", tool_input: { file_path: "a.ts", content: "New" } }, () => {
    expect(calls()).toEqual([]);
    return write({ "a.ts": "New" });
  });
  await ada.hook("stop");
  expect(statuses()).toBe(1);

  for (const change of [
    ["add", "a.ts"],
    ["commit", "-qm", "By the person"],
  ]) {
    await afresh();
    await git(...change);
    await expect.poll(statuses).toBeGreaterThanOrEqual(2);
    for (const session of [ada, bo]) await session.hook("stop");
    expect(statuses()).toBe(2);
  }
});

it("answers each hook while git status hangs, and says once which check could not run", async () => {
  const { user, ada, bo, log } = await sharedCheckout(server);
  const gate = join(user.home, "gate");
  fs.writeFileSync(gate, "");
  wrapGit(user.home, `[ "$3" = status ] && while [ -e ${gate} ]; do sleep 0.2; done`);
  expect(await ada.edit("a.ts")).toBe("");
  expect(await ada.shell("sort a.ts")).toBe("");
  expect(await log()).toContain("A command went ahead after 500 ms.");
  expect(await ada.hook("stop")).toBe("");
  expect(await bo.mayRun("git commit -am All")).toBe("");
  expect(bo.alerts).toEqual([expect.stringContaining("Checking a git command failed")]);
  fs.rmSync(gate);
  expect(await bo.mayRun("git commit -am All")).toContain("Ada (idle): a.ts");
});

it("checks edits beside gigabytes of untracked files, and copies none of them", async () => {
  const { ada, bo, repo, copiesFolder } = await sharedCheckout(server);
  for (let at = 0; at < 80; at++) {
    fs.writeFileSync(join(repo, `${at}.bin`), "");
    fs.truncateSync(join(repo, `${at}.bin`), 30 * 1024 * 1024);
  }
  await ada.shell("sort a.ts");
  await ada.edit("a.ts");
  expect(await bo.edit("a.ts")).toContain("Ada (working)");
  await ada.hook("stop");
  expect(fs.globSync("*/*", { cwd: copiesFolder })).toHaveLength(2);
  expect([...ada.alerts, ...bo.alerts]).toEqual([]);
});

it("forgets the edits in worktrees that have been removed", async () => {
  const { ada, git, repo } = await sharedCheckout(server);
  for (const name of ["one", "two"]) {
    await git("worktree", "add", "--quiet", "--detach", `${repo}-${name}`);
    await ada.edit(`${repo}-${name}/${name}.ts`);
  }
  expect(await ada.mcp("get_briefing")).toMatch(/(one|two)\.ts, (one|two)\.ts/);
  await git("worktree", "remove", "--force", `${repo}-one`);
  await expect.poll(() => ada.mcp("get_briefing")).not.toContain("one.ts");
  fs.rmSync(`${repo}-two`, { recursive: true });
  await ada.hook("stop");
  expect(await ada.mcp("get_briefing")).not.toContain("two.ts");
});

it("asks git for the branch, since a reftable repository has none in its HEAD file", async () => {
  const { place, user, mail } = await sharedCheckout(server);
  wrapGit(user.home, `[ "$3" = symbolic-ref ] && [ "$5" = HEAD ] && exec echo refs/heads/from-git`);
  await working(place, "Cy");
  const { result } = await mail.call("list_sessions", {});
  expect(result.find(({ agent }) => agent === "Cy")?.branch).toBe("from-git");
});

it("shows others a new branch in the middle of a turn", async () => {
  const { git, mail } = await sharedCheckout(server);
  await git("switch", "-qc", "topic");
  const branches = async () =>
    (await mail.call("list_sessions", {})).result.map((each) => each.branch);
  await expect.poll(branches).toEqual(["topic", "topic"]);
});

it("gives a file one owner, however its name composes Unicode", async () => {
  const { ada, bo, user } = await sharedCheckout(server);
  const [composed, decomposed] = ["NFC", "NFD"].map((form) => "café.ts".normalize(form));
  // Git on macOS lists a name composed, even if the disk stores it decomposed.
  wrapGit(
    user.home,
    `[ "$3" = status ] && { ${GIT} "$@" | sed 's/${decomposed}/${composed}/'; exit; }`,
  );
  await ada.edit(decomposed);
  await ada.hook("stop");
  expect(await bo.mayRun("git clean -f")).toContain(`Ada (idle): "${composed}"`);
});

it("protects with a misspelt AGENT_MAIL_GUARD_MODE, and names the typo once", async () => {
  const { ada, bo } = await sharedCheckout(server, { env: { AGENT_MAIL_GUARD_MODE: "blok" } });
  await ada.edit("a.ts");
  for (const _ of [1, 2]) expect(await bo.edit("a.ts")).toContain("Agent Mail refused this");
  expect(bo.alerts).toEqual([expect.stringContaining('must be block or warn, not "blok"')]);
});

it("tells nobody that an edit went ahead if it was then never made", async () => {
  const { ada, bo, mail } = await sharedCheckout(server);
  await ada.edit("a.ts");
  await ada.hook("stop");
  expect(await bo.mayEdit("a.ts")).toContain("repeat your edit");
  expect(await bo.mayEdit("a.ts")).toBe("");
  await bo.hook("stop");
  expect((await mail.call("fetch_inbox", { agent_name: "Ada" })).result).toEqual([]);
});
