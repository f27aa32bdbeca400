import { setTimeout as sleep } from "node:timers/promises";
import { topOf } from "../checkout/disk.ts";
import { readRepositorySettings, SETTINGS_FILE } from "../checkout/repository-settings.ts";
import { findTarget } from "../checkout/target.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { GitError, type GitOptions, git, runGit } from "../system/git.ts";
import type { Check } from "./check.ts";
import type { Destination } from "./queue.ts";

const FETCH_TRIES = 6;

/** Of all that landing asks of git, only the push runs hooks. */
export const NO_HOOKS = ["-c", "core.hooksPath=/dev/null"];

/** Nobody is there to type a password. A checkout may fetch much, for LFS or a partial clone. */
export const ONLINE = {
  network: true,
  env: { GIT_TERMINAL_PROMPT: "0" },
  timeoutMs: 10 * 60_000,
} satisfies GitOptions;

/** The target's commit now. It is fetched, unless the clone has no remote. */
export async function fetchTip({ clone, remote, target }: Destination): Promise<string> {
  const ref = remote ? `refs/remotes/${remote}/${target}` : `refs/heads/${target}`;
  const only = ["--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
  for (let tries = 1; remote; tries++) {
    try {
      const args = [...NO_HOOKS, "fetch", ...only, "--", remote, `+refs/heads/${target}:${ref}`];
      await runGit(clone, args, { ...ONLINE, timeoutMs: 60_000 });
      break;
    } catch (error) {
      // Two fetches in one clone race for the ref, and one may meet a worktree that is half made.
      const raced = error instanceof GitError && /\block|bad object worktrees/.test(error.stderr);
      if (!raced || tries === FETCH_TRIES) throw error;
      await sleep(100 * tries);
    }
  }
  return git(clone, ["rev-parse", "--verify", `${ref}^{commit}`]);
}

/** The check is the target's, so that a branch can't change the command that judges it. */
export async function readCheck({ clone, target }: Destination, tip: string): Promise<Check> {
  const source = `${SETTINGS_FILE} on ${target}`;
  const { check, timeoutSeconds } = await readRepositorySettings(clone, tip, source, ONLINE);
  if (check) return { command: check, timeoutSeconds };
  throw new CliError(
    `${target} has no check, so nothing can land. Put a command that installs what it needs and runs the tests in ${SETTINGS_FILE}, at the top of the repository:

  check = "npm ci && npm test"

Only the file on ${target} counts, so that one change must get there without agent-mail land.`,
    EXIT.usage,
  );
}

/** The name of the checkout's target, if that had a check when it was last fetched. */
export async function targetWithCheck(top: string): Promise<string | undefined> {
  const target = topOf(top) && (await findTarget(top));
  return target && (await readRepositorySettings(top, target.ref)).check && target.name;
}
