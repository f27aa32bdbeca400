// The only place that starts git.
import { execFile } from "node:child_process";
import { CliError } from "./exit.ts";

/** The first version with `git merge-tree --write-tree`. */
export const OLDEST_GIT = "2.38";

const TIMEOUT_MS = 30_000;

export interface GitOptions {
  input?: string | Uint8Array | undefined;
  /** Adds to this process's environment. */
  env?: NodeJS.ProcessEnv | undefined;
  /** Exit statuses other than 0 that are answers, such as 1 for "no match". */
  allow?: readonly number[];
  /** The default is 30 seconds, and 0 means no limit. */
  timeoutMs?: number | undefined;
  /** Obeys `GIT_DIR`, `GIT_INDEX_FILE` and the like, which git sets for its hooks. */
  inherit?: boolean | undefined;
  /** Lets git reach a remote. Without this, it does not even fetch a partial clone's blobs. */
  network?: boolean | undefined;
}

export interface GitResult {
  status: number;
  stdout: Buffer;
  stderr: string;
}

/** Git is not installed, is too old, did not end in time, or exited with a status that was not allowed. */
export class GitError extends CliError {
  readonly kind: "missing" | "old" | "timeout" | "failed";
  readonly stderr: string;

  constructor(kind: GitError["kind"], message: string, stderr = "") {
    super(message);
    this.kind = kind;
    this.stderr = stderr;
  }
}

/** Unsets the variables that would point git at another repository than the folder's own. */
export const NO_REPOSITORY = Object.fromEntries(
  [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
  ].map((name) => [name, undefined]),
);

// Older versions of git know only the second variable.
const NO_NETWORK = { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" };

/** Options that name a checkout's git folder, which may not be at its top if `GIT_DIR` made it. */
export function inRepository(checkout: { path: string; gitDir: string | undefined }): GitOptions {
  return { env: { GIT_DIR: checkout.gitDir, GIT_WORK_TREE: checkout.path } };
}

function environmentFor({ env, inherit, network }: GitOptions): NodeJS.ProcessEnv {
  return {
    ...process.env,
    ...(!inherit && NO_REPOSITORY),
    ...(!network && NO_NETWORK),
    LC_ALL: "C",
    // An agent's own git command would fail if we held the index's lock.
    GIT_OPTIONAL_LOCKS: "0",
    GIT_DIFF_OPTS: undefined,
    ...env,
  };
}

function start(folder: string, args: readonly string[], options: GitOptions): Promise<GitResult> {
  const { input, allow = [], timeoutMs: timeout = TIMEOUT_MS } = options;
  const name = `git ${args.find((arg) => /^[a-z][a-z-]*$/.test(arg)) ?? args[0]}`;
  const settings = { env: environmentFor(options), timeout, maxBuffer: Infinity };
  return new Promise((resolve, reject) => {
    const child = execFile(
      "git",
      ["-C", folder, ...args],
      { ...settings, encoding: "buffer" },
      (error, stdout, errors) => {
        const status = error ? error.code : 0;
        const stderr = errors.toString().trim();
        if (child.killed) {
          reject(new GitError("timeout", `${name} did not end in ${timeout / 1000} seconds.`));
        } else if (typeof status === "number" && (status === 0 || allow.includes(status))) {
          resolve({ status, stdout, stderr });
        } else if (status === "ENOENT") {
          reject(new GitError("missing", "git is not on the PATH. Install it."));
        } else {
          // The first lines of a failure may be hints, and the rest pages of usage.
          const cause = /^(fatal|error): .*/m.exec(stderr)?.[0] ?? stderr.split("\n")[0];
          const ending = cause || `it ended with ${status ?? error?.signal}.`;
          reject(new GitError("failed", `${name} failed: ${ending}`, stderr));
        }
      },
    );
    // Git may exit before it has read everything, and its status says why.
    child.stdin?.on("error", () => {}).end(input);
  });
}

/** Runs git in `folder`, with no shell. Every failure is a `GitError`. */
export async function runGit(
  folder: string,
  args: readonly string[],
  options: GitOptions = {},
): Promise<GitResult> {
  try {
    return await start(folder, args, options);
  } catch (error) {
    // An old git's complaint about a flag would not tell the user what to do.
    if (error instanceof GitError && error.kind === "failed") await requireGitVersion(error.stderr);
    throw error;
  }
}

/** What git printed, without its last line break. */
export async function git(folder: string, args: readonly string[], options?: GitOptions) {
  return (await runGit(folder, args, options)).stdout.toString().replace(/\n$/, "");
}

export async function gitLines(folder: string, args: readonly string[], options?: GitOptions) {
  const text = await git(folder, args, options);
  return text === "" ? [] : text.split("\n");
}

/** The fields that a command prints with `-z`. */
export async function gitFields(folder: string, args: readonly string[], options?: GitOptions) {
  return (await runGit(folder, args, options)).stdout.toString().split("\0").slice(0, -1);
}

/** The answer of a command that exits with 1 for "no", such as `merge-base --is-ancestor`. */
export async function gitAgrees(folder: string, args: readonly string[], options?: GitOptions) {
  return (await runGit(folder, args, { ...options, allow: [1] })).status === 0;
}

/** Input for a command that is given `-z --stdin`. */
export function nulTerminated(paths: readonly string[]): string {
  return paths.map((path) => `${path}\0`).join("");
}

/** Gives git's version, such as "2.39.5", or throws if it is older than `OLDEST_GIT`. */
export async function requireGitVersion(stderr = ""): Promise<string> {
  const { stdout } = await start("/", ["--version"], {});
  const version = /\d+(\.\d+)+/.exec(stdout.toString())?.[0] ?? "0";
  if (version.localeCompare(OLDEST_GIT, "en", { numeric: true }) >= 0) return version;
  throw new GitError(
    "old",
    `Agent Mail needs git ${OLDEST_GIT} or newer, and this is ${version}.`,
    stderr,
  );
}
