import { once } from "node:events";
import { constants } from "node:os";
import { warn } from "../terminal/print.ts";
import { type Hold, STOPPING_MS } from "./hold.ts";
import { signalGroup, spawnTied } from "./tied-shell.ts";

/** Runs a command with our own input and output, releases the hold, and gives the exit code. */
export async function runHolding(command: string, hold: Hold & { held: true }): Promise<number> {
  const env = { ...process.env, AGENT_MAIL_RESERVED: hold.paths.join("\n") };
  // The command has a process group of its own, which the terminal's signals don't reach.
  process.on("SIGINT", () => signalGroup(child.pid, "SIGINT"));
  for (const ending of ["SIGTERM", "SIGHUP"]) {
    process.on(ending, () => signalGroup(child.pid, "SIGTERM"));
  }
  // Ctrl-Z would stop only this process, and the command would run on while its reservation ran out.
  process.on("SIGTSTP", () => warn("A command that holds a reservation can't be paused."));
  // The listeners come first, so that no signal finds the command running without them.
  const child = spawnTied(command, env, "inherit");
  hold.lost.addEventListener("abort", () => {
    warn("Ending the command, because it no longer has its reservation.");
    signalGroup(child.pid, "SIGTERM");
    setTimeout(signalGroup, STOPPING_MS / 2, child.pid, "SIGKILL");
  });
  try {
    await once(child, "exit");
    hold.lost.throwIfAborted();
    return child.exitCode ?? 128 + constants.signals[child.signalCode ?? "SIGKILL"];
  } finally {
    await hold.release();
  }
}
