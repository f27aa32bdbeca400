import {
  type ChildProcess,
  type ChildProcessWithoutNullStreams,
  type IOType,
  spawn,
} from "node:child_process";
import { once } from "node:events";
import type { Writable } from "node:stream";
import { codeOf } from "../system/exit.ts";

/**
 * Leaves a watcher in the command's process group, and then becomes the command. `read` fails only
 * if descriptor 3 closes with no line sent, which means that this process is gone. The watcher is
 * forked twice, so that a command that waits for its children does not wait for it.
 */
const WATCHED = `( (trap '' TERM; read -r _ <&3 || kill -KILL 0) >/dev/null 2>&1 & )
exec /bin/sh -c "$1" 3<&-`;

/** Starts a shell command that ends when this process does, even by SIGKILL, which no exit hook sees. */
export function spawnTied(command: string, env: NodeJS.ProcessEnv): ChildProcessWithoutNullStreams;
export function spawnTied(command: string, env: NodeJS.ProcessEnv, stdio: "inherit"): ChildProcess;
export function spawnTied(
  command: string,
  env: NodeJS.ProcessEnv,
  stdio: IOType = "pipe",
): ChildProcess {
  const child = spawn("/bin/sh", ["-c", WATCHED, "sh", command], {
    env,
    stdio: [stdio, stdio, stdio, "pipe"],
    // A group of its own spares it the first Ctrl-C, and lets us end all that it has started.
    detached: true,
  });
  // A SIGKILL of the group takes the watcher too.
  const watcher = (child.stdio[3] as Writable).on("error", () => {});
  const closed = [child.stdout, child.stderr].map((output) => output && once(output, "close"));
  const ended = [once(child, "exit"), ...closed];
  void Promise.allSettled(ended).then(() => watcher.end("\n"));
  return child;
}

export function signalGroup(pid: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (pid !== undefined) process.kill(-pid, signal);
  } catch (error) {
    if (codeOf(error) !== "ESRCH") throw error;
  }
}
