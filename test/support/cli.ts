import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, realpath, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { COMMAND_PATH } from "../../scripts/build-command.ts";
import { GIT_ENV } from "./clones.ts";

export type Environment = Record<string, string | undefined>;

export interface RunOptions {
  /** The default is the home folder. */
  cwd?: string;
  env?: Environment;
  /** Standard input, which is otherwise empty. */
  input?: string | Uint8Array;
}

export interface Ran {
  /** Null after a signal. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcess;
  /** What it has printed so far. */
  output: Ran;
  ended: Promise<Ran>;
}

/** A person at a shell, with a home folder of their own and `agent-mail` on the PATH. */
export interface User {
  home: string;
  env: Environment;
  /** Starts any program. */
  start(program: string, args: string[], options?: RunOptions): Running;
  /** Runs the built `agent-mail` to its end. */
  run(args: string[], options?: RunOptions): Promise<Ran>;
  /** Runs git, throws if it fails, and gives what it printed. */
  git(cwd: string, ...args: string[]): Promise<string>;
  /** Makes a repository with one commit in the home folder, and gives its path. */
  repository(name: string, remote?: string): Promise<string>;
  /** Ends what is still running, and deletes the home folder. */
  dispose(): Promise<void>;
}

/** With a server, the user has exported its address and the agents' key. */
export async function newUser(server?: { url: string; agentKey: string }): Promise<User> {
  const home = await realpath(await mkdtemp(join(tmpdir(), "agent-mail-home-")));
  const bin = join(home, ".bin");
  await mkdir(bin);
  await symlink(COMMAND_PATH, join(bin, "agent-mail"));
  const env: Environment = {
    HOME: home,
    PATH: [bin, dirname(process.execPath), process.env.PATH].join(delimiter),
    NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
    ...GIT_ENV,
    AGENT_MAIL_URL: server?.url,
    AGENT_MAIL_TOKEN: server?.agentKey,
  };
  const started: Running[] = [];

  function start(program: string, args: string[], options: RunOptions = {}): Running {
    const child = spawn(program, args, {
      cwd: options.cwd ?? home,
      env: { ...env, ...options.env },
    });
    const output: Ran = { code: null, stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text: string) => {
        output[name] += text;
      });
    }
    // A program may end without reading its input.
    child.stdin.on("error", () => {}).end(options.input);
    const ended = once(child, "close").then(() => ({ ...output, code: child.exitCode }));
    started.push({ child, output, ended });
    return { child, output, ended };
  }

  async function git(cwd: string, ...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await start("git", args, { cwd }).ended;
    if (code !== 0) throw new Error(`git ${args.join(" ")} failed:\n${stderr}`);
    return stdout.trim();
  }

  return {
    home,
    env,
    start,
    git,
    run: (args, options) => start("agent-mail", args, options).ended,
    async repository(name, remote) {
      const path = join(home, name);
      await git(home, "init", "--quiet", "--initial-branch=main", path);
      // Repositories made in the same second would otherwise share their first commit.
      await git(path, "commit", "--quiet", "--allow-empty", "--message", `Start ${path}`);
      if (remote) await git(path, "remote", "add", "origin", remote);
      return path;
    },
    async dispose() {
      for (const { child } of started) child.kill();
      await Promise.allSettled(started.map(({ ended }) => ended));
      // A sidecar may still be writing its last words.
      await rm(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
