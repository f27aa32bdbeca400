import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AgentMail } from "../../client/index.ts";
import { newUser, type RunOptions } from "./cli.ts";
import { type Files, newOrigin, type WorkingTree, workingTree } from "./clones.ts";

/** The processes that have `text` in their command line. */
export function processesWith(text: string): number[] {
  return execFileSync("ps", ["-A", "-ww", "-o", "pid=,stat=,args="], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(text) && !/^\s*\d+ Z/.test(line))
    .map((line) => Number.parseInt(line, 10));
}

export function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has just ended by itself.
  }
}

export function writeScript(path: string, body: string): void {
  mkdirSync(join(path, ".."), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`);
  chmodSync(path, 0o755);
}

export function linesOf(path: string): string[] {
  return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
}

/** Fails on a file named `bad`, and on `left` beside `right`. It waits while the test holds it. */
export const CHECK = `echo run >> "$NOTES/runs"
while [ -e "$NOTES/hold" ]; do sleep 0.05; done
if [ -e bad ]; then printf "\\033[31mbad is here\\033[0m\\n"; exit 1; fi
if [ -e left ] && [ -e right ]; then echo "left meets right"; exit 1; fi`;

/** A remote whose `main` has a check, a clone of it, and a user. Checks may write in `$NOTES`. */
export async function newLandingSite(
  server: { url: string; agentKey: string },
  { check = CHECK, settings = "", files = {} as Files } = {},
) {
  const toml = `check = '''\n${check}\n'''\n${settings}`;
  const origin = newOrigin({ ".agent-mail.toml": toml, "shared.txt": "one\n", ...files });
  const user = await newUser(server);
  user.env.NOTES = origin.folder;
  const clone = origin.clone("clone");
  const remote = workingTree(join(origin.folder, "origin.git"));
  const note = (name: string) => join(origin.folder, name);
  const runners = () => processesWith(`--runner {"destination":{"clone":"${origin.folder}/`);
  const mail = new AgentMail({ url: server.url, token: server.agentKey, project: clone.top });
  await user.run(["status"], { cwd: clone.top });

  function start({ top }: WorkingTree, args: string[] = [], options: RunOptions = {}) {
    return user.start("agent-mail", ["land", ...args], { cwd: top, ...options });
  }

  return {
    origin,
    remote,
    user,
    clone,
    mail,
    note,
    runners,
    start,
    land: (...args: Parameters<typeof start>) => start(...args).ended,
    runs: () => linesOf(note("runs")).length,
    filesOnMain: () => remote.git("ls-tree", "--name-only", "main").trim().split("\n"),
    /** A worktree on a new branch, with one commit of these files. */
    branch(name: string, changed: Files = { [name]: name }, from = "origin/main"): WorkingTree {
      clone.git("worktree", "add", "--quiet", "--no-track", "-b", name, note(`on-${name}`), from);
      const tree = workingTree(note(`on-${name}`));
      tree.commit(changed);
      return tree;
    },
    register: (agent_name: string) =>
      mail.call("macro_start_session", { agent_name, program: "test", model: "none" }),
    /** The text of each message in an agent's inbox. */
    async mailOf(agent_name: string): Promise<string[]> {
      const query = { agent_name, after_id: 0, include_bodies: true };
      const { result } = await mail.call("fetch_inbox", query);
      return result.filter(({ topic }) => topic === "landing").map(({ body_md }) => body_md ?? "");
    },
    async [Symbol.asyncDispose]() {
      runners().forEach(kill);
      await user.dispose();
      origin[Symbol.dispose]();
    },
  };
}

export type LandingSite = Awaited<ReturnType<typeof newLandingSite>>;
