import { AgentMailError } from "../../client/error.ts";
import { type Checkout, findCheckout } from "../checkout/checkout.ts";
import { trackedLinks } from "../checkout/links.ts";
import { clientFor } from "../connection/client.ts";
import { projectsToGuard } from "../connection/project.ts";
import { loadSettings } from "../connection/settings.ts";
import { variable } from "../system/environment.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { describeBlockers } from "./blockers.ts";
import { type Changes, commitChanges } from "./commits.ts";
import { type Findings, inspect } from "./inspection.ts";
import type { Update } from "./pushes.ts";

type Action = "commit" | "push";

/** A commit or push that is about to be made. */
export interface Attempt {
  /** Where git runs. */
  folder: string;
  action: Action;
  /** For a commit: its files, named from the top. The default is those that are staged. */
  paths?: string[];
  /** For a push: its refs, or the text that git gives pre-push. The default is the current branch. */
  updates?: Update[] | string;
  /** The agents whose reservations it may touch, given the agent that `login` saved. */
  committers(saved: string | undefined): readonly string[];
  /** Holds AGENT_MAIL_BYPASS, AGENT_MAIL_GUARD_MODE and AGENT_MAIL_PROJECT, if they are set. */
  env: NodeJS.ProcessEnv;
}

export interface Verdict {
  /** Anything but 0 stops the commit or push: 3 for a held file, and 6 if it could not be checked. */
  exitCode: number;
  /** Empty if there is nothing to say. */
  text: string;
}

const ADVICE: Record<Action, string> = {
  commit: "Leave those files out, mail the holder or wait.",
  // In a shared checkout the commits may be the holder's, and leaving them out would lose its work.
  push: "If the holder made those commits, keep them, and ask it to push or to release the files.\nOtherwise leave those files out, mail the holder or wait.",
};

const TIMEOUT_MS = 10_000;
const TIMEOUT_MS_PER_PATH = 1;

export function isBypassed(env: NodeJS.ProcessEnv): boolean {
  return /^(1|true|t|yes|y|on)$/i.test(variable("AGENT_MAIL_BYPASS", env) ?? "");
}

export function onlyWarns(env: NodeJS.ProcessEnv): boolean {
  const mode = variable("AGENT_MAIL_GUARD_MODE", env) ?? "block";
  if (/^(block|warn)$/i.test(mode)) return mode.toLowerCase() === "warn";
  throw new CliError(`AGENT_MAIL_GUARD_MODE must be block or warn, not '${mode}'.`, EXIT.usage);
}

async function changesOf(attempt: Attempt, checkout: Checkout): Promise<Changes> {
  const { action, paths, updates = [{ local: "HEAD" }] } = attempt;
  if (action === "commit") return commitChanges(checkout, paths);
  const { parseUpdates, pushChanges } = await import("./pushes.ts");
  return pushChanges(checkout, typeof updates === "string" ? parseUpdates(updates) : updates);
}

async function askServer(attempt: Attempt, checkout: Checkout, signal: AbortSignal) {
  const settings = loadSettings();
  const server = clientFor(settings);
  const named = variable("AGENT_MAIL_PROJECT", attempt.env);
  const committers = attempt.committers(settings.agent);
  return { server, committers, ...(await projectsToGuard(server, checkout, named, signal)) };
}

async function check(attempt: Attempt): Promise<Verdict> {
  const checkout = await findCheckout(attempt.folder);
  const reading = Promise.all([changesOf(attempt, checkout), trackedLinks(checkout.path)]);
  // The server is asked while git works. Its answer counts only if some file has changed.
  const stop = new AbortController();
  const { signal } = stop;
  const asking = askServer(attempt, checkout, signal);
  asking.catch(() => {});
  let timer: NodeJS.Timeout | undefined;
  try {
    const [changes, links] = await reading;
    if (changes.files.length === 0) return { exitCode: EXIT.ok, text: "" };
    const timeoutMs = TIMEOUT_MS + changes.files.length * TIMEOUT_MS_PER_PATH;
    const late = `The server gave no answer in ${Math.round(timeoutMs / 1000)} seconds.`;
    timer = setTimeout(() => stop.abort(new CliError(late)), timeoutMs);
    const { doubt, ...asked } = await asking;
    const findings = await inspect({ ...asked, checkout, changes, links, signal });
    return verdictOn(attempt.action, { ...findings, doubt }, asked.committers);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearTimeout(timer);
    stop.abort();
  }
}

function verdictOn(
  action: Action,
  findings: Findings & { doubt: string | undefined },
  committers: readonly string[],
): Verdict {
  const { blockers, clockLeadMs, doubt } = findings;
  if (blockers.length === 0) {
    return { exitCode: EXIT.ok, text: doubt ? `Agent Mail: ${doubt}` : "" };
  }
  const who =
    committers.length > 0
      ? `You are ${committers.join(" and ")}. If that is wrong, say who you are`
      : "The guard can't tell which agent you are. If you are a holder, say so";
  const text = `Agent Mail: this ${action} changes files that another agent has reserved.
${describeBlockers(blockers, Date.now() + clockLeadMs)}
${ADVICE[action]}
${who}: AGENT_NAME=YourName git ${action} ...`;
  return { exitCode: EXIT.conflict, text: doubt ? `${text}\n${doubt}` : text };
}

/** Whether a commit or push may go ahead. One that can't be checked may not. */
export async function judge(attempt: Attempt): Promise<Verdict> {
  const { action, env } = attempt;
  if (isBypassed(env)) {
    const text = `Agent Mail: AGENT_MAIL_BYPASS is set, so this ${action} was not checked.`;
    return { exitCode: EXIT.ok, text };
  }
  let lenient = false;
  let verdict: Verdict;
  try {
    lenient = onlyWarns(env);
    verdict = await check(attempt);
  } catch (error) {
    if (!(error instanceof AgentMailError || error instanceof CliError)) throw error;
    const text = `Agent Mail could not check this ${action}. ${error.message}`;
    verdict = { exitCode: EXIT.unavailable, text };
  }
  if (verdict.exitCode === EXIT.ok) return verdict;
  const ending = lenient
    ? `AGENT_MAIL_GUARD_MODE is warn, so the ${action} goes ahead.`
    : `To ${action} anyway: AGENT_MAIL_BYPASS=1 git ${action} ...`;
  return { exitCode: lenient ? EXIT.ok : verdict.exitCode, text: `${verdict.text}\n${ending}` };
}
