import { AgentMailError } from "../../client/error.ts";
import { connect } from "../connect.ts";
import { CliError, EXIT } from "../exit.ts";
import { variable } from "../settings.ts";
import { type Blocker, describeBlockers, findBlockers } from "./blockers.ts";
import { ownPartOfMerge } from "./changes.ts";
import { committers } from "./committer.ts";

export type Action = "commit" | "push";

export interface Verdict {
  /** Anything but 0 stops the commit or push. */
  exitCode: number;
  /** Empty if there is nothing to say. */
  text: string;
}

const PASS: Verdict = { exitCode: EXIT.ok, text: "" };
const TIMEOUT_MS = 10_000;
const TIMEOUT_MS_PER_PATH = 1;

function isBypassed(): boolean {
  return /^(1|true|t|yes|y|on)$/i.test(variable("AGENT_MAIL_BYPASS") ?? "");
}

function onlyWarns(): boolean {
  const mode = variable("AGENT_MAIL_GUARD_MODE") ?? "block";
  if (/^(block|warn)$/i.test(mode)) return mode.toLowerCase() === "warn";
  throw new CliError(`AGENT_MAIL_GUARD_MODE must be block or warn, not '${mode}'.`, EXIT.usage);
}

async function askServer(paths: string[]): Promise<{ blockers: Blocker[]; owners: string[] }> {
  const timeoutMs = TIMEOUT_MS + paths.length * TIMEOUT_MS_PER_PATH;
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    const { mail, settings } = await connect({ signal });
    const owners = committers(settings.agent);
    return { blockers: await findBlockers(mail, paths, owners, signal), owners };
  } catch (error) {
    if (!signal.aborted) throw error;
    throw new CliError(`The server gave no answer in ${Math.round(timeoutMs / 1000)} seconds.`);
  }
}

async function withoutMergedFiles(blockers: Blocker[]): Promise<Blocker[]> {
  const own = blockers.length > 0 ? await ownPartOfMerge() : undefined;
  if (!own) return blockers;
  return blockers
    .map((blocker) => ({ ...blocker, paths: blocker.paths.filter((path) => own.has(path)) }))
    .filter(({ paths }) => paths.length > 0);
}

async function inspect(action: Action, paths: string[]): Promise<Verdict> {
  if (paths.length === 0) return PASS;
  const { blockers: found, owners } = await askServer(paths);
  const blockers = action === "commit" ? await withoutMergedFiles(found) : found;
  if (blockers.length === 0) return PASS;
  const who =
    owners.length > 0
      ? `You are ${owners.join(" and ")}. If that is wrong, say who you are`
      : "The guard can't tell which agent you are. If you are a holder, say so";
  const text = `Agent Mail: this ${action} changes files that another agent has reserved.
${describeBlockers(blockers)}
Leave those files out, mail the holder or wait.
${who}: AGENT_NAME=YourName git ${action} ...`;
  return { exitCode: EXIT.conflict, text };
}

/** Whether a commit or push of these paths may go ahead. One that can't be checked may not. */
export async function judge(action: Action, findPaths: () => Promise<string[]>): Promise<Verdict> {
  if (isBypassed()) {
    const text = `Agent Mail: AGENT_MAIL_BYPASS is set, so this ${action} was not checked.`;
    return { exitCode: EXIT.ok, text };
  }
  let lenient = false;
  let verdict: Verdict;
  try {
    lenient = onlyWarns();
    verdict = await inspect(action, await findPaths());
  } catch (error) {
    if (!(error instanceof AgentMailError || error instanceof CliError)) throw error;
    const text = `Agent Mail could not check this ${action}. ${error.message}`;
    verdict = { exitCode: EXIT.unavailable, text };
  }
  if (verdict === PASS) return verdict;
  const ending = lenient
    ? `AGENT_MAIL_GUARD_MODE is warn, so the ${action} goes ahead.`
    : `To ${action} anyway: AGENT_MAIL_BYPASS=1 git ${action} ...`;
  return { exitCode: lenient ? EXIT.ok : verdict.exitCode, text: `${verdict.text}\n${ending}` };
}
