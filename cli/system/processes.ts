import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

export interface ProcessFacts {
  pid: number;
  parent: number;
  commandLine: string;
}

/** Undefined once the process has ended, even if its parent has yet to notice. */
export function factsOf(pid: number): ProcessFacts | undefined {
  try {
    const [state, parent, ...words] =
      process.platform === "linux"
        ? [
            ...readFileSync(`/proc/${pid}/stat`, "utf8")
              .replace(/^.*\) /s, "")
              .split(" ", 2),
            ...readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0"),
          ]
        : execFileSync("ps", ["-ww", "-o", "state=,ppid=,command=", "-p", String(pid)])
            .toString()
            .trim()
            .split(/\s+/);
    if (state?.startsWith("Z")) return undefined;
    return { pid, parent: Number(parent), commandLine: words.join(" ").trim() };
  } catch {
    return undefined;
  }
}

export function isRunning(pid: number): boolean {
  if (process.platform === "linux") return factsOf(pid) !== undefined;
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** The processes that started this one, nearest first. */
export function* ancestors(): Generator<ProcessFacts, void> {
  for (let facts = factsOf(process.ppid); facts; facts = factsOf(facts.parent)) yield facts;
}

/**
 * The coding agent's client that ran this command. A shell, a version manager or npx may stand in
 * between, and each of those has our own arguments on its command line.
 */
export function clientPid(): number {
  const ours = process.argv.slice(2).join(" ");
  return ancestors().find(({ commandLine }) => !commandLine.includes(ours))?.pid ?? process.ppid;
}
