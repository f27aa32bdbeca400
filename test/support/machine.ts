import { execFile } from "node:child_process";
import { mkdtemp, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";

const run = promisify(execFile);

/** An empty folder that is deleted when the test ends. */
export async function temporaryFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "agent-mail-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export async function modeOf(path: string): Promise<number> {
  return (await stat(path)).mode & 0o777;
}

/** The living members of a process group. */
export async function processesIn(
  group: number | undefined,
): Promise<{ pid: number; args: string }[]> {
  const { stdout } = await run("ps", ["-A", "-ww", "-o", "pgid=,stat=,pid=,args="]);
  return stdout
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([pgid, state]) => Number(pgid) === group && !state?.startsWith("Z"))
    .map(([, , pid, ...args]) => ({ pid: Number(pid), args: args.join(" ") }));
}

export async function findProcess(group: number | undefined, args: RegExp): Promise<number> {
  const found = (await processesIn(group)).find((member) => args.test(member.args));
  if (!found) throw new Error(`No process matches ${args}`);
  return found.pid;
}
