import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { span } from "../../contract/brief.ts";
import { signalGroup, spawnTied } from "../exec/tied-shell.ts";

const KEPT_CHARACTERS = 1_000_000;
/** How long a check has to end by itself, once asked. */
const GRACE_MS = 2000;
/** Marks every process of a check, so that one which leaves its process group can still be found. */
const MARK = "LANDING_CHECK";

export interface Check {
  command: string;
  timeoutSeconds: number;
}

/** Runs the check in `folder`, and ends all that it started. Gives its output if it fails. */
export async function runCheck(
  { command, timeoutSeconds }: Check,
  folder: string,
  signal: AbortSignal,
): Promise<string | undefined> {
  signal.throwIfAborted();
  const theirs = Object.entries(process.env).filter(([name]) => !/^AGENT_(MAIL_|NAME$)/.test(name));
  const env = { ...Object.fromEntries(theirs), [MARK]: folder };
  // With -e, a check of several lines fails at the first that does, and not only by its last.
  const child = spawnTied(`exec 2>&1; set -e; cd "$${MARK}"; unset OLDPWD; ${command}`, env);
  child.stdin.end();
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => {
      output += text;
      if (output.length > 2 * KEPT_CHARACTERS) output = output.slice(-KEPT_CHARACTERS);
    });
  }
  const closed = once(child, "close");
  const after = (ms: number) => sleep(ms, undefined, { ref: false });
  const limit = after(timeoutSeconds * 1000);
  await Promise.race([once(child, "exit"), once(signal, "abort"), limit]);
  const status = child.exitCode ?? child.signalCode;

  signalGroup(child.pid, "SIGTERM");
  if (status === null) await Promise.race([closed, after(GRACE_MS)]);
  signalGroup(child.pid, "SIGKILL");
  endLeftovers(folder);
  await Promise.race([closed, after(GRACE_MS)]);
  child.stdout.destroy();
  child.stderr.destroy();
  signal.throwIfAborted();
  if (status === 0) return undefined;
  const ending =
    status === null ? `ran past its limit of ${span(timeoutSeconds)}` : `ended with ${status}`;
  return `${stripVTControlCharacters(output).trimEnd()}\nThe check ${ending}.`.trimStart();
}

/** Kills the daemons that checks in this folder have left. Only Linux shows us their variables. */
export function endLeftovers(folder: string): void {
  if (process.platform !== "linux") return;
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const variables = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
      if (variables.includes(`${MARK}=${folder}`)) process.kill(Number(pid), "SIGKILL");
    } catch {
      // It has ended, or is another user's.
    }
  }
}
