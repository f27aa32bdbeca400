import { execFile } from "node:child_process";
import { CliError } from "./exit.ts";

export interface GitOptions {
  input?: string | Uint8Array | undefined;
  /** Adds to this process's environment. */
  env?: NodeJS.ProcessEnv | undefined;
}

/** Git sets these for a hook, and they would tie a look at another repository to this one. */
export const UNTIED = {
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_INDEX_FILE: undefined,
};

/** Runs git, with no shell. `code` is its exit status, or else why it did not run to its end. */
export function runGit(
  args: string[],
  cwd: string | undefined,
  { input, env }: GitOptions,
): Promise<{ code: unknown; stdout: Buffer; stderr: Buffer }> {
  const words = [...(cwd ? ["-C", cwd] : []), ...args];
  const options = { env: { ...process.env, LC_ALL: "C", ...env }, maxBuffer: Infinity };
  return new Promise((resolve) => {
    const child = execFile(
      "git",
      words,
      { ...options, encoding: "buffer" },
      (error, stdout, stderr) => resolve({ code: error ? error.code : 0, stdout, stderr }),
    );
    // Git may exit before it has read everything, and its status says why.
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Runs git for its text. A failure of git is a result; a missing git throws. */
export async function git(
  args: string[],
  cwd?: string,
  env?: NodeJS.ProcessEnv,
): Promise<{ ok: boolean; stdout: string; stderr: string }> {
  const { code, stdout, stderr } = await runGit(args, cwd, { env });
  if (code === "ENOENT") throw new CliError("git is not on the PATH. Install it.");
  return { ok: code === 0, stdout: stdout.toString(), stderr: stderr.toString().trim() };
}

/** What git printed. Its failure ends the command. */
export async function gitOutput(
  args: string[],
  folder?: string,
  env?: NodeJS.ProcessEnv,
): Promise<string> {
  const { ok, stdout, stderr } = await git(args, folder, env);
  if (ok) return stdout;
  // Outside a repository, git diff answers with pages of usage. This says what is wrong.
  const outside = await git(["rev-parse", "--git-dir"], folder, env);
  throw new CliError(outside.stderr || stderr || `git ${args[0]} failed.`);
}
