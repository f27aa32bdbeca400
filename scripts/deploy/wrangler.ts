import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { ROOT } from "../wrangler-config.ts";

/** A reason to stop that the user can fix. It is printed without a stack. */
export class DeployError extends Error {
  override readonly name = "DeployError";
}

/** Aborted to end the step that is running, so that no upload outlives the script. */
export const stopping = new AbortController();

interface RunOptions {
  /** Sent on standard input, which other users of the machine can't read as they can arguments. */
  input?: string;
  env?: Record<string, string>;
  /** Shows only its errors. */
  quiet?: boolean;
}

async function run(
  args: string[],
  output: "pipe" | "inherit",
  { input, env }: RunOptions = {},
): Promise<string> {
  const options: SpawnOptions = {
    cwd: ROOT,
    // The banner would come before every step, and asks the registry for updates.
    env: { ...process.env, WRANGLER_HIDE_BANNER: "true", WRANGLER_SEND_METRICS: "false", ...env },
    stdio: [input === undefined ? "inherit" : "pipe", output, "inherit"],
    signal: stopping.signal,
  };
  const child = spawn("wrangler", args, options);
  // If wrangler ends without reading, its exit code tells why.
  child.stdin?.on("error", () => {}).end(input);
  const [printed, [code]] = await Promise.all([
    child.stdout ? text(child.stdout) : "",
    once(child, "close"),
  ]);
  if (code === 0) return printed;
  throw new DeployError(
    `wrangler ${args.join(" ")} failed. Put right what it reports, and run npm run deploy again.`,
  );
}

/** Runs wrangler on the user's terminal, where it may ask questions. */
export async function wrangler(args: string[], options?: RunOptions): Promise<void> {
  await run(args, options?.quiet ? "pipe" : "inherit", options);
}

/** Runs a command that prints JSON. */
export async function ask<Answer>(args: string[]): Promise<Answer> {
  const printed = await run(args, "pipe");
  // A notice, such as of a proxy setting, may come first.
  return JSON.parse(printed.slice(printed.search(/^[[{]/m)));
}
