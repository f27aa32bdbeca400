import { parse, TomlError } from "smol-toml";
import { didYouMean, nearNames } from "../../common/suggest.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { type GitOptions, runGit } from "../system/git.ts";
import { decodeText } from "../system/text.ts";
import { seconds } from "../terminal/flags.ts";

export const SETTINGS_FILE = ".agent-mail.toml";

const KEYS = ["check", "target", "timeout"];
const DEFAULT_TIMEOUT_SECONDS = 30 * 60;
const LONGEST_TIMEOUT_SECONDS = 24 * 3600;
/** What git refuses in a branch's name, and a dash that would make it a flag. */
const NOT_A_BRANCH = /^[-/.]|[\p{Cc} ~^:?*[\\]|\.\.|\/[/.]|@\{|([/.]|\.lock)$/u;
/** A line before the last that has `&&` outside a condition, with no `||` to deal with a failure. */
const HIDES_A_FAILURE = /^(?![^&\n]*\b(if|elif|while|until) ).*&&(?!.*\|\|).*\r?\n/m;

export interface RepositorySettings {
  /** The shell command that a tree must pass to land. */
  check: string | undefined;
  target: string | undefined;
  /** How long the check may run. */
  timeoutSeconds: number;
}

/** Reads the file as a commit has it. A commit without the file has the defaults. */
export async function readRepositorySettings(
  top: string,
  revision: string,
  source = `${SETTINGS_FILE} in ${revision}`,
  options: GitOptions = {},
): Promise<RepositorySettings> {
  const input = `${revision}:${SETTINGS_FILE}\n`;
  const { stdout } = await runGit(top, ["cat-file", "--batch", "--follow-symlinks"], {
    ...options,
    input,
  });
  const start = stdout.indexOf("\n") + 1;
  const header = stdout.toString("utf8", 0, start);
  if (!/ (blob \d+|missing)\n$/.test(header)) {
    throw new CliError(`${source} must be a file.`, EXIT.usage);
  }
  return parseRepositorySettings(decodeText(stdout.subarray(start, -1), source), source);
}

/** `source` names the text in an error, which also gives the line and the cause. */
export function parseRepositorySettings(text: string, source: string): RepositorySettings {
  const values = parseToml(text, source);
  function placeOf(key: string): string {
    const keyOf = (line: string) => /^[\s["']*([^\s"'=.\]]+)/.exec(line)?.[1];
    return `${source}, line ${text.split("\n").map(keyOf).indexOf(key) + 1 || 1}:`;
  }
  const mistake = (key: string, cause: string) =>
    new CliError(`${placeOf(key)} ${cause}`, EXIT.usage);

  for (const key of Object.keys(values).filter((each) => !KEYS.includes(each))) {
    const hint = didYouMean(nearNames(key, KEYS)) || ` It takes only ${KEYS.join(", ")}.`;
    throw mistake(key, `there is no setting '${key}'.${hint}`);
  }
  const { check, target, timeout = DEFAULT_TIMEOUT_SECONDS } = values;
  if (check !== undefined && (typeof check !== "string" || !check.trim())) {
    throw mistake("check", 'check must be a shell command in quotes, such as "npm test".');
  }
  if (check && HIDES_A_FAILURE.test(check.trim())) {
    const cause = "a shell misses a failure before && on any line but the last.";
    throw mistake("check", `${cause} Give each command its own line, or join them all on one.`);
  }
  if (target !== undefined && (typeof target !== "string" || NOT_A_BRANCH.test(target || "-"))) {
    throw mistake("target", 'target must be the name of a branch in quotes, such as "main".');
  }
  const timeoutSeconds = seconds(`${placeOf("timeout")} timeout`, String(timeout));
  if (timeoutSeconds < 1 || timeoutSeconds > LONGEST_TIMEOUT_SECONDS) {
    throw mistake("timeout", "timeout must be from 1s to 24h.");
  }
  // A file saved on Windows has CRLF inside a check of several lines, which a shell can't run.
  return { check: check?.replaceAll("\r\n", "\n"), target, timeoutSeconds };
}

function parseToml(text: string, source: string): Record<string, unknown> {
  // Text copied from a web page looks right, but neither TOML nor a shell takes this for a space.
  const pasted = text.split("\n").findIndex((line) => /^[^#]*\u00a0/.test(line)) + 1;
  if (pasted > 0) {
    throw new CliError(
      `${source}, line ${pasted}: it has a no-break space. Retype it.`,
      EXIT.usage,
    );
  }
  try {
    return parse(text);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const cause = /: (.*)/.exec(error.message)?.[1];
    const hint = 'Each setting is written as name = "text", in straight quotes.';
    throw new CliError(`${source}, line ${error.line}: ${cause}. ${hint}`, EXIT.usage);
  }
}
