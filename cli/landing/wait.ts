import { spawn } from "node:child_process";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isInside } from "../checkout/disk.ts";
import { ownCommand } from "../setup/command.ts";
import { CliError } from "../system/exit.ts";
import { NO_REPOSITORY } from "../system/git.ts";
import { type Lock, tryLock } from "../system/lock.ts";
import { logPath } from "../system/log.ts";
import { factsOf } from "../system/processes.ts";
import type { Queue, Request, Result } from "./queue.ts";

const TICK_MS = 100;
/** The result is looked for on each tick, and the runner on one in this many. */
const TICKS_PER_LOOK = 10;
const START_MS = 30_000;
const MOST_STARTS = 5;

/** The variables of coding clients, and those that a shell or npm sets for the current folder. */
const NOT_PASSED_ON =
  /^(CLAUDE|CODEX_|GEMINI_(CLI|SESSION|PROJECT)|CURSOR_|OPENCODE|COPILOT_|npm_(package|lifecycle|config_local)|(OLD)?PWD$|INIT_CWD$)/;

/** A path into the author's checkout, as in `PATH` or `VIRTUAL_ENV`, would check the wrong code. */
function runnerEnvironment({ checkout, agent }: Request): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).flatMap(([name, value = ""]) => {
    if (NOT_PASSED_ON.test(name)) return [];
    if (/^(HOME$|XDG_)/.test(name)) return [[name, value]];
    const parts = value.split(delimiter).filter((part) => !isInside(checkout, part));
    return parts.length > 0 ? [[name, parts.join(delimiter)]] : [];
  });
  return { ...Object.fromEntries(kept), ...NO_REPOSITORY, AGENT_NAME: agent };
}

/** On Linux, a client's sandbox kills all that a command has started as soon as that ends. */
export function endsWithSandbox(): boolean {
  const first = process.platform === "linux" ? factsOf(1)?.commandLine : undefined;
  return /^\S*(bwrap|codex-linux-sandbox|apply-seccomp)\b/.test(first ?? "");
}

/** The shell ends at once, so a client that kills this command's descendants misses the runner. */
function startRunner({ destination, folder }: Queue, request: Request): void {
  const { project } = request;
  const command = [...ownCommand(), "land", "--runner", JSON.stringify({ destination, project })];
  const options = { cwd: folder, env: runnerEnvironment(request), detached: true };
  spawn("/bin/sh", ["-c", '"$@" &', "sh", ...command], { ...options, stdio: "ignore" });
}

/**
 * Waits for a request's result, and starts a runner whenever there is none. If the time runs out it
 * gives nothing, but only once a live runner has the request. `look` is called about each second.
 */
export async function waitForResult(
  queue: Queue,
  request: Request,
  untilMs: number,
  look: () => void,
): Promise<Result | undefined> {
  /** Held while our runner starts, so that many commands at once start only one. */
  let starting: { lock: Lock; untilMs: number } | undefined;
  for (let [tick, starts] = [0, 0]; ; tick++) {
    const result = queue.resultOf(request);
    if (result) return result;
    if (tick % TICKS_PER_LOOK === 0 || starting || Date.now() >= untilMs) {
      queue.watch(request);
      if (queue.hasRunner) {
        starting?.lock.close();
        if (starting) starts += 1;
        starting = undefined;
        if (Date.now() >= untilMs) return undefined;
        look();
      } else if (starts === MOST_STARTS || (starting && Date.now() > starting.untilMs)) {
        queue.cancel(request);
        throw new CliError(`The runner does not stay alive. ${logPath()} may say why.`);
      } else if (!starting) {
        const lock = tryLock(join(queue.folder, "start.lock"));
        starting = lock && { lock, untilMs: Date.now() + START_MS };
        if (lock) startRunner(queue, request);
      }
    }
    await sleep(TICK_MS);
  }
}
