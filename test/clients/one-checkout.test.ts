import { join } from "node:path";
import { expect, it } from "vitest";
import { sharedServer } from "../support/shared-server.ts";
import { newCheckout } from "./checkout.ts";
import { edit, pause, read, type Step, shell, write } from "./driver/steps.ts";

// No script here calls an Agent Mail tool, and no session is given a name.

const server = await sharedServer();

const FILES = { "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n" };

async function threeSessions() {
  const place = await newCheckout(server, FILES);
  const [claude, codex, gemini] = [
    await place.start("claude"),
    await place.start("codex"),
    await place.start("gemini"),
  ];
  const contents = () => Promise.all(Object.keys(FILES).map(place.contentOf));
  const lastCommit = () => place.user.git(place.repo, "show", "--name-only", "--format=%s");
  return { ...place, claude, codex, gemini, contents, lastCommit };
}

it("three sessions neither overwrite, discard nor commit each other's edits, and none is stuck", async () => {
  const { claude, codex, gemini, contents, lastCommit, mail } = await threeSessions();
  const [claudeThinks, geminiThinks] = [pause(), pause()];
  const claudeTurn = claude.prompt(
    "Change a.",
    edit("a.txt", "a", "a claude"),
    claudeThinks,
    shell("git commit -qm Claude a.txt"),
  );
  const geminiTurn = gemini.prompt("Change c.", edit("c.txt", "c", "c gemini"), geminiThinks);
  await Promise.all([claudeThinks.reached, geminiThinks.reached]);

  const { heard } = await codex.prompt(
    "Change everything.",
    edit("b.txt", "b", "b codex"),
    edit("a.txt", "a claude", "a codex"),
    edit("a.txt", "a claude", "a codex"),
    shell("echo codex > c.txt"),
    shell("git stash"),
    shell("git reset --hard"),
    shell("git commit -qam Everything"),
    (refusal) =>
      shell(
        /your own files: (git commit .*? -- b\.txt)/
          .exec(refusal)?.[1]
          .replace("MESSAGE", "Codex") ?? "false",
      ),
  );
  for (const text of heard.slice(2, 8)) expect(text).toContain("Agent Mail refused this");
  expect(await contents()).toEqual(["a claude\n", "b codex\n", "c gemini\n"]);
  expect(await lastCommit()).toBe("Codex\n\nb.txt");

  // Codex has ended its turn. It is woken as each file comes free.
  const afterCommit = codex.nextTurn(edit("a.txt", "a claude", "a claude codex"));
  claudeThinks.release();
  expect((await afterCommit).heard[0]).toContain("a.txt is free now");
  await claudeTurn;
  expect(await lastCommit()).toBe("Claude\n\na.txt");

  const afterKill = codex.nextTurn(edit("c.txt", "c gemini", "c gemini codex"));
  await gemini.kill();
  await geminiTurn;
  expect((await afterKill).heard[0]).toContain("c.txt is free now");
  expect(await contents()).toEqual(["a claude codex\n", "b codex\n", "c gemini codex\n"]);
  expect((await mail.call("list_sessions", {})).result).toHaveLength(2);
});

it("with the server down, all three keep working, and each person is told once", async () => {
  const place = await newCheckout(server, FILES);
  const claude = await place.start("claude");
  await server.stop();
  const sessions = { a: claude, b: await place.start("codex"), c: await place.start("gemini") };

  for (const [name, session] of Object.entries(sessions)) {
    const file = `${name}.txt`;
    const { text } = await session.prompt(
      "Work.",
      read(file),
      write(file, "new\n"),
      shell(`git commit -qam ${name}`),
    );
    expect(text).not.toMatch(/Agent Mail refused|hook error/);
    expect(await place.user.git(place.repo, "show", "--name-only", "--format=%s")).toBe(
      `${name}\n\n${file}`,
    );
    expect(session.screen).toContain("Agent Mail is away");
  }
  expect(sessions.b.screen.match(/Agent Mail is away/g)).toHaveLength(1);

  await server.restart();
  await place.reserve("Bo", ["b.txt"]);
  expect((await sessions.b.prompt("More.", edit("b.txt", "new", "newer"))).text).toContain(
    "Bo holds b.txt",
  );
});

it("a day with two terminals meets only the refusals that protect someone's work", async () => {
  const place = await newCheckout(server, {
    ...FILES,
    "format.sh": "sed -i 's/ *$/ /' *.txt\n",
    "generate.sh": "mkdir -p made && cat a.txt > made/a.out\n",
  });
  const { user, repo, contentOf } = place;
  const git = (...args: string[]) => user.git(repo, ...args);
  const upstream = join(user.home, "upstream");
  await user.git(user.home, "clone", "--quiet", repo, upstream);
  const ada = await place.start("claude");
  const bo = await place.start("claude");
  /** Takes a turn, and gives the first line of each refusal in it. */
  async function turn(session: typeof ada, ...steps: Step[]): Promise<string[]> {
    const { text } = await session.prompt("Go on.", ...steps);
    expect(text).not.toMatch(/hook error(?!: Agent Mail refused)|Exit code|tool_use_error/);
    return text.match(/(?<=Agent Mail refused this: ).*?(checkout\.|made)/g) ?? [];
  }

  // A formatter, generated code and a rename by Ada leave Bo free to edit what they touched.
  const adaThinks = pause();
  const morning = turn(
    ada,
    edit("a.txt", "a", "a ada"),
    shell("sh format.sh && sh generate.sh"),
    shell("git mv c.txt d.txt"),
    adaThinks,
    shell("git add made && git commit -qm Ada a.txt c.txt d.txt made"),
  );
  await adaThinks.reached;
  expect(await turn(bo, edit("b.txt", "b", "b bo"), write("made/b.out", "b\n"))).toEqual([]);
  expect(await turn(bo, shell("rm made/b.out && git commit -qm Bo b.txt"))).toEqual([]);
  adaThinks.release();
  expect(await morning).toEqual([]);

  // A rebase keeps both of their commits, and Ada's edit.
  await user.git(upstream, "commit", "--quiet", "--allow-empty", "--message", "Upstream");
  expect(await turn(ada, edit("a.txt", "a ada", "a ada again"))).toEqual([]);
  expect(await turn(bo, shell(`git pull -q --rebase --autostash ${upstream} main`))).toEqual([]);

  // "Review and fix her work", and then "commit everything".
  const fix = edit("a.txt", "a ada again", "a ada fixed");
  expect(await turn(bo, shell("git diff"), fix, fix)).toEqual([
    expect.stringContaining("(idle) has uncommitted changes in a.txt"),
  ]);
  expect(await turn(ada, edit("d.txt", "c", "d ada"))).toEqual([]);
  const commitAll = shell("git add -A && git commit -qm Everything");
  expect(await turn(bo, commitAll, commitAll)).toEqual([expect.stringContaining("would commit")]);
  expect(await git("status", "--porcelain")).toBe("");

  // Ada quits and resumes, and her edit is still her own.
  expect(await turn(ada, edit("d.txt", "d ada", "d more"))).toEqual([]);
  await ada.quit();
  await ada.resume();
  expect(await turn(ada, edit("d.txt", "d more", "d most"), shell("git commit -qam D"))).toEqual(
    [],
  );
  expect(await turn(ada, shell("git commit -q --amend -m Done"))).toEqual([]);

  // "Throw it all away" also takes the person's notes, which come back.
  await place.write({ "notes.md": "The person's notes\n" });
  const throwAway = shell("git reset -q --hard && git clean -fdq");
  expect(await turn(bo, edit("b.txt", "b bo", "b wrong"), throwAway, throwAway)).toEqual([
    expect.stringContaining("no session is known to have made"),
  ]);
  expect(await git("status", "--porcelain")).toBe("");
  await user.run(["recover", "notes.md"], { cwd: repo });
  expect(await contentOf("notes.md")).toBe("The person's notes\n");
});
