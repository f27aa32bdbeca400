// Three sessions and a person take random steps in one checkout, with real git and the guard.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { type FakeClient, working } from "../support/fake-client.ts";
import { seeded } from "../support/seed.ts";
import { sharedCheckout, suggestionIn } from "../support/shared-checkout.ts";
import { sharedServer } from "../support/shared-server.ts";

const server = await sharedServer();

const FILES = ["a.ts", "b.ts", "src/c.ts", "new.ts", "odd [name].ts"];

// FILE stands for a file, and WORD for a new word that says who wrote it.
const PLAIN_WRITES = ["echo WORD >> FILE", "git mv FILE WORD.ts", "git rm -qf FILE", "rm FILE"];
const SCRIPTS = [
  "echo WORD | dd of=FILE status=none",
  "find . -name '*.ts' -exec sed -i 's/;*$/;/' {} +",
  "git diff | git apply -R",
  "git checkout $(git diff --name-only)",
  "g=git; $g reset -q --hard; $g clean -fdq",
];
const GIT = [
  "git checkout -- .",
  "git restore FILE",
  "git reset --hard",
  "git clean -fd",
  "git add -A && git commit -m WORD",
  "git commit -am WORD",
  "git add FILE && git commit -m WORD FILE",
  "git commit --amend -m WORD",
  "git reset --hard HEAD~1",
  "git reset --soft HEAD~1",
  "git rebase --autostash --force-rebase HEAD~1",
  "git stash",
  "git stash -u",
  "git stash pop",
  "git stash drop",
  "git switch -c WORD",
  "git checkout -f main",
];

const step = fc.record({
  who: fc.nat(3),
  does: fc.oneof(
    { arbitrary: fc.constant("edit"), weight: 7 },
    { arbitrary: fc.constant("rest"), weight: 1 },
    { arbitrary: fc.constantFrom(...PLAIN_WRITES), weight: 2 },
    { arbitrary: fc.constantFrom(...SCRIPTS), weight: 2 },
    { arbitrary: fc.constantFrom(...GIT), weight: 8 },
  ),
  file: fc.constantFrom(...FILES),
  insists: fc.boolean(),
});

const days = await fc.sample(fc.array(step, { minLength: 45, maxLength: 45 }), {
  ...seeded(2),
  unbiased: true,
});

function blobOf(text: string): string {
  return createHash("sha1")
    .update(`blob ${Buffer.byteLength(text)}\0${text}`)
    .digest("hex");
}

it.each(days.map((steps, day) => ({ steps, day })))(
  "loses nothing, and has a way on from every refusal, on random day $day",
  { timeout: 300_000 },
  async ({ steps }) => {
    const { place, ada, bo, user, repo, git, recover, log } = await sharedCheckout(server);
    const sessions = [ada, bo, await working(place, "Cy", { relayed: true })];
    await user.run(["guard", "install"], { cwd: repo });
    const idle = new Set<FakeClient>();
    /** Every version that must not be lost. */
    const versions = new Set<string>();
    /** By session, the files that it has plainly written. */
    const written = new Map(sessions.map(({ name }) => [name, new Set<string>()]));
    const story: string[] = [];

    function tree(): Map<string, string> {
      const paths = fs.globSync("**/*.ts", { cwd: repo });
      return new Map(paths.map((path) => [path, fs.readFileSync(join(repo, path), "utf8")]));
    }

    /** A loaded machine may take longer over the copies than a command waits, which is logged. */
    let misses = 0;
    async function untilCopied(session: FakeClient): Promise<void> {
      while (misses < (await log()).split("went ahead after").length - 1) {
        misses++;
        await session.shell(": wait");
      }
    }

    /** Gives the refusal, or else how the command ended. */
    async function run(session: FakeClient, command: string) {
      const result = { refusal: "", code: 0 as number | null, output: "" };
      const said = await session.tool({ tool_name: "Bash", tool_input: { command } }, async () => {
        await untilCopied(session);
        for (const text of tree().values()) versions.add(text);
        const { code, stdout, stderr } = await session.exec(command);
        Object.assign(result, { code, output: stdout + stderr });
        for (const text of tree().values()) versions.add(text);
      });
      result.refusal = said.startsWith("Agent Mail refused") ? said : "";
      story.push(`${session.name}: ${command} -> ${result.refusal || result.code}`);
      return result;
    }

    async function edit(session: FakeClient, file: string, word: string): Promise<string> {
      const text = `${tree().get(file) ?? ""}\n${word}\n`;
      fs.mkdirSync(join(repo, "src"), { recursive: true });
      const said = await session.edit(file, text);
      story.push(`${session.name}: edit ${file} -> ${said}`);
      if (said.startsWith("Agent Mail refused")) return said;
      versions.add(text);
      return "";
    }

    /** The words of everyone but this session that are in the tree and not in HEAD, with their files. */
    async function uncommittedBesides({ name }: FakeClient): Promise<string[]> {
      const committed = (await place.tryGit(["grep", "-h", "", "HEAD"])).stdout;
      return [...tree()].flatMap(([path, text]) =>
        (text.match(/[A-Z]\w+_\d+_/g) ?? [])
          .filter((word) => !word.startsWith(name) && !committed.includes(word))
          .map((word) => `${path} ${word}`),
      );
    }

    async function follow(session: FakeClient, suggested: string): Promise<void> {
      const [theirs, branch] = [
        await uncommittedBesides(session),
        await git("branch", "--show-current"),
      ];
      const { refusal, code, output } = await run(session, suggested);
      expect(refusal).toBe("");
      // Git itself keeps a stash from going over other changes.
      if (!/^git stash pop/.test(suggested)) expect(code, output).toBe(0);
      const now = tree();
      for (const [, path = "", word = ""] of theirs.map((each) => /(.*) (.*)/.exec(each) ?? [])) {
        expect(now.get(path)).toContain(word);
      }
      expect(await git("branch", "--show-current")).toBe(branch);
    }

    /** Does what the refusal says: waits for those who are working, and repeats the call. */
    async function insist(refusal: string, attempt: () => Promise<string>): Promise<void> {
      const busy = sessions.filter(({ name }) => refusal.includes(`${name} (working)`));
      for (const owner of busy) {
        while (await owner.hook("stop"));
        idle.add(owner);
      }
      const again = await attempt();
      if (!again) return;
      // A second check, such as that of a plain write after a git command, may refuse once too.
      expect(busy.length > 0 || again !== refusal).toBe(true);
      await insist(again, attempt);
    }

    function expectOthersWork(session: FakeClient, refusal: string): void {
      expect(refusal).not.toContain(`${session.name} (`);
      const owned = /(\w+) \(\w+\) has uncommitted changes in "?(.*?\.ts)/.exec(refusal);
      if (owned) expect(written.get(owned[1] ?? "")).toContain(owned[2]);
    }

    async function takeStep({ who, does, file, insists }: (typeof steps)[number], at: number) {
      const session = sessions[who];
      const word = `${session?.name ?? "Person"}_${at}_`;
      const command = does.replaceAll("FILE", `'${file}'`).replaceAll("WORD", word);
      if (!session) {
        // A person is slower than the scan that follows a session's command.
        const awake = sessions.find((each) => !idle.has(each));
        if (awake) await run(awake, ": think");
        const line = does === "edit" || does === "rest" ? `echo ${word} >> '${file}'` : command;
        const { stdout, stderr } = await user.start("sh", ["-c", line], { cwd: repo }).ended;
        story.push(`Person: ${line}`);
        expect(stdout + stderr).not.toContain("Agent Mail");
        return;
      }
      if (does === "rest") {
        while (await session.hook("stop"));
        return void idle.add(session);
      }
      idle.delete(session);
      const attempt = async () =>
        does === "edit" ? edit(session, file, word) : (await run(session, command)).refusal;
      if (does === "edit" || PLAIN_WRITES.includes(does)) {
        written.get(session.name)?.add(file).add(`${word}.ts`);
      }
      const refusal = await attempt();
      if (!refusal) return;
      expectOthersWork(session, refusal);
      const suggested = suggestionIn(refusal);
      if (suggested) await follow(session, suggested);
      const standing = suggested ? insists && (await attempt()) : refusal;
      if (standing) await insist(standing, attempt);
    }

    try {
      for (const [at, each] of steps.entries()) {
        await takeStep(each, at);
        // The person settles a stash or a rebase that has stopped at a conflict.
        if (await git("ls-files", "--unmerged")) await git("reset", "--quiet");
      }
      for (const session of sessions) await session.quit();
      expect(story.join()).toContain("Agent Mail refused");

      const found = new Set([...tree().values()].map(blobOf));
      const objects = await git("rev-list", "--objects", "--all", "--reflog", "--indexed-objects");
      for (const line of objects.split("\n")) found.add(line.slice(0, 40));
      const listed: { id: string; path: string }[] = JSON.parse(
        await recover("--all", "--json"),
      ).versions;
      const byPath = [...Map.groupBy(listed, ({ path }) => path).values()];
      while (byPath.some((copies) => copies.length > 0)) {
        await recover(
          ...byPath.flatMap((copies) => copies.splice(0, 1).map(({ id }) => `--id=${id}`)),
        );
        for (const text of tree().values()) found.add(blobOf(text));
      }
      expect([...versions].filter((text) => !found.has(blobOf(text)))).toEqual([]);
      expect(sessions.flatMap(({ alerts }) => alerts)).toEqual([]);
    } catch (error) {
      throw new Error(story.join("\n"), { cause: error });
    }
  },
);
