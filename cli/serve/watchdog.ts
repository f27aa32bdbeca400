import { ChildProcess, spawn } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { basename } from "node:path";

/**
 * Ends every workerd that this process starts from now on when this process ends, even by SIGKILL,
 * which no exit hook sees. Otherwise workerd would keep the port and go on writing to the data.
 */
export function tieWorkerdToThisProcess(): void {
  // Miniflare does not expose its child, and starts another after a crash.
  unsubscribe("child_process", onChildProcess);
  subscribe("child_process", onChildProcess);
}

function onChildProcess(message: unknown): void {
  const child = message instanceof Object && "process" in message && message.process;
  if (!(child instanceof ChildProcess)) return;
  child.once("spawn", () => {
    if (basename(child.spawnfile) === "workerd") watch(child);
  });
}

function watch(workerd: ChildProcess): void {
  // `read` fails only if the pipe closes with no line sent, which means that this process is gone.
  const script = `read -r _ || kill -KILL ${workerd.pid}`;
  const watchdog = spawn("/bin/sh", ["-c", script], { stdio: ["pipe", "ignore", "ignore"] });
  // Ctrl-C reaches the whole process group, so the watchdog may have gone first.
  watchdog.stdin.on("error", () => {});
  workerd.once("exit", () => watchdog.stdin.end("\n"));
}
