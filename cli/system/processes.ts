import { execFileSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { crc32 } from "node:zlib";
import { codeOf } from "./exit.ts";

export interface ProcessFacts {
  pid: number;
  parent: number;
  /** Tells it from an earlier process that had its pid. */
  started: string;
  commandLine: string;
}

function fromProc(pid: number): (string | undefined)[] {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
    .replace(/^.*\) /s, "")
    .split(" ");
  const commandLine = readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ");
  return [fields[0], fields[1], fields[19], commandLine];
}

function fromPs(pid: number): (string | undefined)[] {
  const args = ["-ww", "-o", "state=,ppid=,lstart=,command=", "-p", String(pid)];
  const line = execFileSync("ps", args, { env: { ...process.env, LC_ALL: "C" } }).toString();
  return /^\s*(\S+)\s+(\d+)\s+(.+?:\d\d \d{4})\s+(.*)/.exec(line)?.slice(1) ?? [];
}

/** Undefined once the process has ended, even if its parent has yet to notice. */
export function factsOf(pid: number): ProcessFacts | undefined {
  try {
    const read = process.platform === "linux" ? fromProc : fromPs;
    const [state = "Z", parent, started = "", commandLine = ""] = read(pid);
    if (state.startsWith("Z")) return undefined;
    return { pid, parent: Number(parent), started, commandLine: commandLine.trim() };
  } catch {
    return undefined;
  }
}

/** Names the set of pids that this process sees. A container has its own, even if it shares a home. */
export function pidSpace(): string {
  return process.platform === "linux" ? readlinkSync("/proc/self/ns/pid") : "";
}

/** A short name for a process, which no other has, in any container or at any time. */
export function processName(pid: number): string {
  return `${pid}-${crc32(`${pidSpace()} ${factsOf(pid)?.started}`)}`;
}

export function isRunning(pid: number): boolean {
  if (process.platform === "linux") return factsOf(pid) !== undefined;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    // A sandbox may forbid signals to a process outside it.
    return codeOf(error) === "EPERM";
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
