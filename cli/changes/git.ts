import { type GitOptions, runGit, UNTIED } from "../system/old-git.ts";

/**
 * Git runs here behind the agent's back. It must not take the index's lock from under the agent's
 * own git, and in a partial clone it must not fetch a missing object.
 */
const UNSEEN = {
  ...UNTIED,

  GIT_OPTIONAL_LOCKS: "0",
  GIT_NO_LAZY_FETCH: "1",
  // This stops the fetch in a git too old to know the variable above.
  GIT_ALLOW_PROTOCOL: "",
  GIT_DIFF_OPTS: undefined,
};

/** What git printed, or nothing if it failed. Status 1 only says "no match" or "they differ". */
export async function gitBytes(
  cwd: string,
  args: string[],
  { input, env }: GitOptions = {},
): Promise<Buffer | undefined> {
  const { code, stdout } = await runGit(args, cwd, { input, env: { ...UNSEEN, ...env } });
  return code === 0 || code === 1 ? stdout : undefined;
}

/** The fields that a command prints with `-z`, and none if it failed. */
export async function gitFields(cwd: string, args: string[], options?: GitOptions) {
  return (await gitBytes(cwd, args, options))?.toString().split("\0").slice(0, -1) ?? [];
}

export function nulTerminated(paths: string[]): string {
  return paths.map((path) => `${path}\0`).join("");
}

/** The lines that a command prints, and none if it failed. */
export async function gitLines(cwd: string, args: string[]): Promise<string[]> {
  return (await gitBytes(cwd, args))?.toString().split("\n").slice(0, -1) ?? [];
}
