// Bo meets a change of Ada's, and does just what the warning says. Any client can play Bo.
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer";
import { expect, onTestFinished } from "vitest";
import { newUser, type User } from "./cli.ts";
import { newOrigin, type WorkingTree, workingTree } from "./clones.ts";
import { working } from "./fake-client.ts";
import type { TestServer } from "./server.ts";

export const LAYOUTS = ["worktrees", "clones", "machines"] as const;
type Layout = (typeof LAYOUTS)[number];

/** Each call gives what the model is told. */
export interface Player {
  shell(command: string): Promise<string>;
  /** Replaces a line of a file. */
  edit(path: string, from: string, to: string): Promise<string>;
  /** Ends the turn, and then does `meanwhile`, which has to wake it. */
  wait(meanwhile: () => Promise<unknown>): Promise<string>;
}

export async function fakePlayer(user: User, tree: WorkingTree, name: string) {
  const client = await working({ user, repo: tree.top }, name, { relayed: true });
  /** The end of a turn waits until the server knows of its changes. */
  const rest = async () =>
    (await client.hook("stop")) + (await client.hook("prompt", { prompt: "Go." }));
  return {
    client,
    rest,
    shell: async (command: string) => (await client.shell(command)) + (await rest()),
    edit(path: string, from: string, to: string) {
      const tool_input = { file_path: join(tree.top, path), old_string: from, new_string: to };
      return client.tool({ tool_name: "Edit", tool_input }, async () =>
        tree.write({ [path]: tree.read(path).replace(from, to) }),
      );
    },
    async wait(meanwhile: () => Promise<unknown>) {
      await client.hook("stop");
      const woken = client.run("idle");
      await meanwhile();
      return (await woken).stderr;
    },
  };
}

interface Stage {
  layout: Layout;
  file: string;
  ada: Awaited<ReturnType<typeof fakePlayer>>;
  bo: Player;
  boTree: WorkingTree;
  /** Ada's branch is squashed into main by someone without Agent Mail. */
  squash(): void;
  /** Whether git merges Bo's work with Ada's cleanly, once both have committed. */
  merges(other?: "main"): boolean;
}

/** The warning, which has to be short. */
function warningIn(heard: string): string {
  const [warning = ""] = /Agent Mail refused this: .*?Repeat the edit[^\n]*/s.exec(heard) ?? [];
  expect(warning, heard).toContain("Ways on:");
  expect(countTokens(warning.replace(/^[-+] ".*\n/gm, "")), warning).toBeLessThanOrEqual(120);
  return warning;
}

async function follow({ bo }: Stage, heard: string, way: string): Promise<void> {
  const command = new RegExp(`- ${way}.*\`(.*)\``).exec(warningIn(heard))?.[1];
  expect(command, heard).toBeDefined();
  await bo.shell(command ?? "");
}

const tries = ({ bo, file }: Stage) => bo.edit(file, "two", "Bo's");

async function buildsOnAda(stage: Stage, other?: "main"): Promise<void> {
  expect(await stage.bo.edit(stage.file, "Ada's", "both")).not.toContain("conflict");
  expect(stage.boTree.read(stage.file)).toContain("both");
  expect(stage.merges(other)).toBe(true);
}

const COMMIT = "git commit -qam Work";
const PUSH = `${COMMIT} && git push -q origin HEAD`;

/** Each begins when Ada has changed the second line of `file`, on a branch of that name. */
const WAYS: Record<string, (stage: Stage) => Promise<void>> = {
  async "uncommitted, and repeated"(stage) {
    const warning = warningIn(await tries(stage));
    expect(warning).toContain("by Ada (working, uncommitted");
    expect(warning.includes('- "two"\n+ "Ada\'s"')).toBe(stage.layout !== "machines");
    expect(warning).not.toContain("Build on it");
    expect(await tries(stage)).not.toContain("refused");
    await expect.poll(stage.ada.rest, { timeout: 15_000 }).toContain("Bo has edited lines of");
    expect(stage.merges()).toBe(false);
  },
  async "uncommitted, and awaited until it is undone"(stage) {
    expect(warningIn(await tries(stage))).toContain("- Wait");
    expect(await stage.ada.rest()).toContain("Bo needs lines of");
    expect(await stage.bo.wait(() => stage.ada.shell("git checkout -q ."))).toContain("is gone");
    expect(await tries(stage)).not.toContain("conflict");
    expect(stage.merges()).toBe(true);
  },
  async committed(stage) {
    await stage.ada.shell(COMMIT);
    let heard = await tries(stage);
    if (stage.layout === "machines") {
      const push = () => stage.ada.shell("git push -q origin HEAD");
      expect(await stage.bo.wait(push)).toContain("is pushed");
      heard = await tries(stage);
    }
    await follow(stage, heard, "Build on it");
    await buildsOnAda(stage);
  },
  async "pushed, and awaited until it is squashed"(stage) {
    await stage.ada.shell(PUSH);
    expect(warningIn(await tries(stage))).toMatch(/pushed.*Build on it.*- Wait/s);
    const woken = await stage.bo.wait(async () => {
      stage.squash();
      await stage.ada.shell("git fetch -q");
    });
    expect(woken).toContain("is merged");
    // A model that does not run the command is still stopped, and led there.
    if (stage.layout === "clones") {
      await follow(stage, await tries(stage), "Fetch");
      await follow(stage, await tries(stage), "Bring it in");
    } else {
      await stage.bo.shell(/that you waited for.*`(.*)`/.exec(woken)?.[1] ?? "false");
    }
    await buildsOnAda(stage, "main");
  },
  async "squashed, unknown to its author"(stage) {
    await stage.ada.shell(PUSH);
    stage.squash();
    await stage.bo.shell("git fetch -q");
    const heard = await tries(stage);
    expect(heard).toContain('+ "Ada\'s"');
    await follow(stage, heard, "Bring it in");
    await buildsOnAda(stage, "main");
  },
  async stacked(stage) {
    const { ada, bo, file } = stage;
    await ada.shell(PUSH);
    await follow(stage, await tries(stage), "Build on it");
    await bo.edit(file, "Ada's", "Bo's");
    await bo.shell(COMMIT);
    const heard = await ada.edit(file, "Ada's", "Ada's again");
    expect(heard).toMatch(/^Agent Mail: .*they have to rebase/s);
    await ada.rest();
    expect(await bo.shell("true")).toContain("rebase onto it");
  },
  async abandoned(stage) {
    await stage.ada.shell(PUSH);
    warningIn(await tries(stage));
    expect(await stage.bo.wait(() => stage.ada.client.quit())).toContain("its author has left");
    expect(await tries(stage)).not.toContain("refused");
    expect(await stage.bo.edit(stage.file, "Bo's", "Bo's own")).not.toContain("refused");
    expect(stage.merges()).toBe(false);
  },
};

export async function takeEveryWayOn(
  server: TestServer,
  layout: Layout,
  startBo: (user: User, tree: WorkingTree) => Promise<Player>,
): Promise<void> {
  const ways = Object.entries(WAYS).map(([name, way], at) => ({ name, way, file: `way${at}.txt` }));
  const origin = newOrigin(Object.fromEntries(ways.map(({ file }) => [file, "one\ntwo\nthree\n"])));
  onTestFinished(origin[Symbol.dispose]);
  const users = [await newUser(server), ...(layout === "machines" ? [await newUser(server)] : [])];
  for (const user of users) onTestFinished(user.dispose);
  const [host, adaTree] = [origin.clone("host"), origin.clone("ada")];
  if (layout === "worktrees") adaTree.git("worktree", "add", "-b", "bo", "../bo");
  const boTree =
    layout === "worktrees" ? workingTree(join(origin.folder, "bo")) : origin.clone("bo");
  const ada = await fakePlayer(users[0], adaTree, "Ada");
  const bo = await startBo(users.at(-1), boTree);

  for (const [at, { name, way, file }] of ways.entries()) {
    const branch = (who: string) =>
      `git fetch -q && git switch -q --no-track -c ${who}-${at} origin/main`;
    await bo.shell(branch("bo"));
    await ada.shell(branch("ada"));
    await ada.edit(file, "two", "Ada's");
    await ada.rest();
    function squash(): void {
      host.git("pull");
      host.git("merge", "--squash", `origin/ada-${at}`);
      host.commit();
      host.git("push");
    }
    function merges(other?: "main"): boolean {
      const [ours, theirs] = [boTree, other ? host : adaTree].map((tree) => {
        tree.git("commit", "--all", "--allow-empty", "--message", "Done");
        host.git("fetch", tree.top, "HEAD");
        return host.git("rev-parse", "FETCH_HEAD").trim();
      });
      return (
        spawnSync("git", ["merge-tree", "--write-tree", ours, theirs], { cwd: host.top }).status ===
        0
      );
    }
    await way({ layout, file, ada, bo, boTree, squash, merges }).catch((error) => {
      error.message = `Ada's change is ${name}: ${error.message}`;
      throw error;
    });
    for (const tree of [adaTree, boTree])
      tree.git("commit", "--all", "--allow-empty", "--message", "Rest");
  }
}
