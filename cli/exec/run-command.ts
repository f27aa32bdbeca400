import { once } from "node:events";
import { alteredNumberIn } from "../../common/numbers.ts";
import { limits } from "../../contract/limits.ts";
import { CliError } from "../system/exit.ts";
import { decodeText, isObject } from "../system/text.ts";
import { safeText, warn } from "../terminal/print.ts";
import { signalGroup, spawnTied } from "./tied-shell.ts";

/** How long a command has to end by itself, once asked, and its output has to end after that. */
const GRACE_MS = 5000;
const REASON_CHARACTERS = 1500;

export interface Job {
  /** The user's own text, and the only text that a shell sees. */
  command: string;
  /** Goes to standard input, as one line of JSON. */
  input: object;
  env: Record<string, string>;
  /** Standard output is the result. Otherwise it is shown. */
  capture: boolean;
  timeoutSeconds: number | undefined;
  /** Ends the command. */
  signal: AbortSignal;
}

type Content = { payload?: Record<string, unknown>; body_md?: string };
export type Outcome =
  { content: Content; error?: undefined } | { error: string; exitCode?: number | undefined };

/** Runs a command for one message or task. Its failure is an outcome, and never throws. */
export async function runCommand(job: Job): Promise<Outcome> {
  const child = spawnTied(job.command, { ...process.env, ...job.env });
  let cutShort: string | undefined;
  const timers: NodeJS.Timeout[] = [];
  function end(reason: string): void {
    if (cutShort !== undefined) return;
    cutShort = reason;
    signalGroup(child.pid, "SIGTERM");
    timers.push(setTimeout(signalGroup, GRACE_MS, child.pid, "SIGKILL"));
  }
  const onAbort = (): void => end("was stopped");
  job.signal.addEventListener("abort", onAbort);
  if (job.timeoutSeconds) {
    const ms = Math.min(job.timeoutSeconds * 1000, 2 ** 31 - 1);
    timers.push(setTimeout(end, ms, `ran for over ${job.timeoutSeconds} seconds`));
  }

  const chunks: Buffer[] = [];
  let bytes = 0;
  let complaint = "";
  if (job.capture) {
    child.stdout.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= limits.request_bytes.max) chunks.push(chunk);
      else end(`printed over ${limits.request_bytes.max} bytes`);
    });
  } else {
    // What a command prints may well be the mail that it was given.
    child.stdout
      .setEncoding("utf8")
      .on("data", (text: string) => process.stdout.write(safeText(text)));
  }
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaint = (complaint + text).slice(-REASON_CHARACTERS);
    process.stderr.write(safeText(text));
  });
  // A process that it left running, such as a dev server, would keep the task open for ever.
  function stopReading(): void {
    warn("The command has ended, and what it left running is no longer listened to.");
    child.stdout.destroy();
    child.stderr.destroy();
  }
  child.once("exit", () => timers.push(setTimeout(stopReading, GRACE_MS)));
  // A command need not read its input.
  child.stdin.on("error", () => {}).end(`${JSON.stringify(job.input)}\n`);

  try {
    await once(child, "close");
  } finally {
    timers.forEach(clearTimeout);
    job.signal.removeEventListener("abort", onAbort);
  }
  if (cutShort === undefined && child.exitCode === 0) return outcomeOf(Buffer.concat(chunks));
  const how =
    cutShort ??
    (child.signalCode ? `was ended by ${child.signalCode}` : `exited with ${child.exitCode}`);
  // Some programs say why they failed on standard output, which nobody would see otherwise.
  const said = complaint.trim() || Buffer.concat(chunks).subarray(-REASON_CHARACTERS).toString();
  return {
    error: `The command ${how}. ${said.toWellFormed()}`.trim(),
    exitCode: cutShort === undefined ? (child.exitCode ?? undefined) : undefined,
  };
}

function objectIn(text: string): Content["payload"] {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

/** A JSON object at the end is the payload, and the lines before it are the body. */
function contentOf(text: string): Content {
  // It is all of the text, or the last line, or an indented object that opens on a line of its own.
  const starts = new Set([0, text.lastIndexOf("\n") + 1, text.lastIndexOf("\n{") + 1]);
  for (const start of starts) {
    const payload = objectIn(text.slice(start));
    const body_md = text.slice(0, start).trimEnd();
    if (!payload) continue;
    const problem = alteredNumberIn(text.slice(start));
    if (problem) throw new CliError(`The command's output was refused. ${problem}`);
    return body_md ? { payload, body_md } : { payload };
  }
  return text ? { body_md: text } : {};
}

function outcomeOf(output: Buffer): Outcome {
  try {
    return { content: contentOf(decodeText(output, "The command's output").trimEnd()) };
  } catch (error) {
    if (error instanceof CliError) return { error: error.message };
    throw error;
  }
}
