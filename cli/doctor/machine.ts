import { CliError } from "../system/exit.ts";
import { OLDEST_GIT, requireGitVersion } from "../system/git.ts";
import { failuresSince, logPath } from "../system/log.ts";
import { when } from "../terminal/output.ts";
import { type Finding, ok, problem, warning } from "./finding.ts";

const RECENT_MS = 24 * 3_600_000;
const MOST_SHOWN = 5;

export async function diagnoseGit(): Promise<Finding> {
  try {
    return ok(`Git is version ${await requireGitVersion()}.`);
  } catch (error) {
    if (!(error instanceof CliError)) throw error;
    return problem(error.message, `Put git ${OLDEST_GIT} or newer first on the PATH.`);
  }
}

/** The kinds of work that have failed in the background in the last day, the latest first. */
export function diagnoseLog(): Finding[] {
  const kinds = Map.groupBy(failuresSince(Date.now() - RECENT_MS).reverse(), ({ what }) => what);
  if (kinds.size === 0) return [ok("Nothing has failed in the background in the last day.")];
  return [...kinds.values()].slice(0, MOST_SHOWN).flatMap(([last, ...earlier]) => {
    if (!last) return [];
    const times = earlier.length > 0 ? `${earlier.length + 1} times, last ` : "";
    const found = `${last.what} failed ${times}${when(last.ts)}: ${last.reason}`;
    return warning(found, `The log is ${logPath()}.`);
  });
}
