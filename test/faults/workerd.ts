import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import type { TestServer } from "../support/server.ts";

const PATIENCE_MS = 60_000;

/** Asks until the answer is neither undefined nor false. */
export async function until<Value>(
  what: string,
  ask: () => Promise<Value | undefined | false>,
): Promise<Value> {
  for (const endMs = Date.now() + PATIENCE_MS; Date.now() < endMs; await sleep(25)) {
    const answer = await ask();
    if (answer !== undefined && answer !== false) return answer;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

async function workerdOf({ pid: parent }: TestServer): Promise<number | undefined> {
  const { stdout } = await promisify(execFile)("ps", ["-A", "-o", "ppid=,pid=,comm="]);
  const pid = new RegExp(`^ *${parent} +(\\d+) +(.*/)?workerd$`, "m").exec(stdout)?.[1];
  return pid === undefined ? undefined : Number(pid);
}

/** Kills this server's own workerd once `moment` has come, and waits until the next one serves. */
export async function crash(server: TestServer, moment: () => Promise<unknown>): Promise<void> {
  const pid = await until("workerd to run", () => workerdOf(server));
  await moment();
  process.kill(pid, "SIGKILL");
  await until("workerd to restart", async () => ((await workerdOf(server)) ?? pid) !== pid);
  await until("the server to answer", () =>
    fetch(`${server.url}/health/readiness`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
}
