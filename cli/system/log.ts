// The command's log of failures, for those that happen where nobody is looking. It holds no keys,
// mail or file content, so a user can attach it to a bug report.
import { appendFileSync, mkdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { userFolder, variable } from "./environment.ts";
import { codeOf, messageOf } from "./exit.ts";
import { withoutKeys } from "./issued-key.ts";

/** At this size the log is renamed to `agent-mail.log.1`, which replaces the one before. */
const LARGEST_BYTES = 1024 * 1024;
const LONGEST_REASON = 300;

/** One line of the log. */
export interface Failure {
  ts: string;
  pid: number;
  /** What was being done, such as "Reporting changes". */
  what: string;
  reason: string;
}

export function logPath(): string {
  return join(userFolder("state"), "agent-mail.log");
}

/** An error's cause in one line that is safe to keep and to show. */
export function reasonOf(error: unknown): string {
  // A parser's message quotes the text that it was given.
  const message =
    error instanceof SyntaxError ? "Some text could not be parsed." : messageOf(error);
  const token = variable("AGENT_MAIL_TOKEN");
  const [line = ""] = withoutKeys(token ? message.replaceAll(token, "…") : message).split("\n");
  return line.replace(/\/\/[^/\s]*@/g, "//").slice(0, LONGEST_REASON);
}

/** Records a failure. `what` names the work, as in `logFailure("Reporting changes", error)`. */
export function logFailure(what: string, error: unknown): void {
  const path = logPath();
  const ts = new Date().toISOString();
  const failure: Failure = { ts, pid: process.pid, what, reason: reasonOf(error) };
  try {
    mkdirSync(userFolder("state"), { recursive: true, mode: 0o700 });
    const bytes = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    if (bytes >= LARGEST_BYTES) renameSync(path, `${path}.1`);
    appendFileSync(path, `${JSON.stringify(failure)}\n`, { mode: 0o600 });
  } catch {
    // A full disk or a read-only folder must not fail the work a second time.
  }
}

/** A `catch` handler for background work: `work().catch(logged("Reporting changes"))`. */
export function logged(what: string): (error: unknown) => undefined {
  return (error) => void logFailure(what, error);
}

function linesOf(path: string): string[] {
  try {
    return readFileSync(path, "utf8").split("\n");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** The failures since that time, oldest first. */
export function failuresSince(sinceMs: number): Failure[] {
  return [`${logPath()}.1`, logPath()].flatMap(linesOf).flatMap((line) => {
    try {
      const failure: Failure = JSON.parse(line);
      return Date.parse(failure.ts) >= sinceMs ? failure : [];
    } catch {
      // A full disk can cut a line short.
      return [];
    }
  });
}
