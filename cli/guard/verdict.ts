import { AgentMailError, isRefusal } from "../../client/error.ts";
import { type Checkout, findCheckout } from "../checkout/checkout.ts";
import { trackedLinks } from "../checkout/links.ts";
import { sandboxAdvice } from "../clients/sandbox.ts";
import { clientFor } from "../connection/client.ts";
import { projectsToGuard } from "../connection/project.ts";
import { loadSettings } from "../connection/settings.ts";
import { variable } from "../system/environment.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { logged } from "../system/log.ts";
import { quote } from "../terminal/quote.ts";
import { describeBlockers } from "./blockers.ts";
import { filesOfCommit, type TouchedFiles } from "./commits.ts";
import { type Findings, inspect } from "./inspection.ts";
import type { Update } from "./pushes.ts";
import { notePassed, readPassed } from "./receipts.ts";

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
  /** The session that runs git, if one does. */
  sessionId?: string | undefined;
  /** Holds AGENT_MAIL_BYPASS, AGENT_MAIL_GUARD_MODE and AGENT_MAIL_PROJECT, if they are set. */
  env: NodeJS.ProcessEnv;
  /** Git's own hook is asking, and may be in a client's sandbox. */
  byGit?: boolean;
}

export interface GuardVerdict {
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
  return variable("AGENT_MAIL_GUARD_MODE", env)?.toLowerCase() === "warn";
}

/** Says so if the mode is misspelt. Such a mode protects, as `block` does. */
export function modeMistake(env: NodeJS.ProcessEnv): string | undefined {
  const mode = variable("AGENT_MAIL_GUARD_MODE", env) ?? "block";
  if (/^(block|warn)$/i.test(mode)) return undefined;
  return `AGENT_MAIL_GUARD_MODE must be block or warn, not ${quote(mode)}, so it counts as block.`;
}

async function filesOf(attempt: Attempt, checkout: Checkout): Promise<TouchedFiles> {
  const { action, paths, updates = [{ local: "HEAD" }] } = attempt;
  if (action === "commit") return filesOfCommit(checkout, paths);
  const { parseUpdates, filesOfPush } = await import("./pushes.ts");
  return filesOfPush(checkout, typeof updates === "string" ? parseUpdates(updates) : updates);
}

async function askServer(attempt: Attempt, checkout: Checkout, signal: AbortSignal) {
  const settings = loadSettings();
  const server = clientFor(settings);
  const named = variable("AGENT_MAIL_PROJECT", attempt.env);
  const committers = attempt.committers(settings.agent);
  return { server, committers, ...(await projectsToGuard(server, checkout, named, signal)) };
}

async function check(attempt: Attempt): Promise<GuardVerdict> {
  const checkout = await findCheckout(attempt.folder);
  if (!checkout.gitDir) throw new CliError(`${checkout.path} is not a git repository.`);
  const reading = Promise.all([filesOf(attempt, checkout), trackedLinks(checkout)]);
  // The server is asked while git works. Its answer counts only if some file has changed.
  const stop = new AbortController();
  const { signal } = stop;
  const asking = askServer(attempt, checkout, signal);
  asking.catch(() => {});
  let timer: NodeJS.Timeout | undefined;
  try {
    const [touched, links] = await reading;
    if (touched.files.length === 0) return { exitCode: EXIT.ok, text: "" };
    const timeoutMs = TIMEOUT_MS + touched.files.length * TIMEOUT_MS_PER_PATH;
    const late = `The server gave no answer in ${Math.round(timeoutMs / 1000)} seconds.`;
    timer = setTimeout(() => stop.abort(new CliError(late)), timeoutMs);
    const { doubt, ...asked } = await asking;
    const sessionId = attempt.action === "commit" ? attempt.sessionId : undefined;
    const findings = await inspect({ ...asked, sessionId, checkout, touched, links, signal });
    if (findings.blockers.length === 0 && !attempt.byGit) {
      await notePassed(checkout, asked.committers, touched.files).catch(logged("Noting a check"));
    }
    return verdictOn(attempt.action, { ...findings, doubt }, asked.committers);
  } catch (error) {
    if (isRefusal(error, "UNREACHABLE") && sandboxAdvice()) {
      return inSandbox(attempt, checkout, (await reading)[0].files);
    }
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearTimeout(timer);
    stop.abort();
  }
}

async function inSandbox(
  { action, committers, env }: Attempt,
  checkout: Checkout,
  files: string[],
): Promise<GuardVerdict> {
  const passed = await readPassed(checkout, committers(variable("AGENT_NAME", env)));
  if (files.every((file) => passed.has(file))) return { exitCode: EXIT.ok, text: "" };
  const text = `Agent Mail could not check this ${action} from inside the sandbox. Run git ${action} as a command of its own, outside any script, and the session's hook will check it first. If that fails too, tell your user that the server is down.`;
  return { exitCode: EXIT.unavailable, text };
}

function verdictOn(
  action: Action,
  findings: Findings & { doubt: string | undefined },
  committers: readonly string[],
): GuardVerdict {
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
export async function judge(attempt: Attempt): Promise<GuardVerdict> {
  const { action, env } = attempt;
  if (isBypassed(env)) {
    const text = `Agent Mail: AGENT_MAIL_BYPASS is set, so this ${action} was not checked.`;
    return { exitCode: EXIT.ok, text };
  }
  const lenient = onlyWarns(env);
  let verdict: GuardVerdict;
  try {
    verdict = await check(attempt);
  } catch (error) {
    if (!(error instanceof AgentMailError || error instanceof CliError)) throw error;
    const text = `Agent Mail could not check this ${action}. ${error.message}`;
    verdict = { exitCode: EXIT.unavailable, text };
  }
  // A model does what it is told, and would commit the holder's work.
  const isModelsWayRound = verdict.exitCode === EXIT.conflict && attempt.sessionId !== undefined;
  const lines = [verdict.text, modeMistake(env)];
  if (verdict.exitCode !== EXIT.ok) {
    if (lenient) lines.push(`AGENT_MAIL_GUARD_MODE is warn, so the ${action} goes ahead.`);
    else if (!sandboxAdvice() && !isModelsWayRound)
      lines.push(`To ${action} anyway: AGENT_MAIL_BYPASS=1 git ${action} ...`);
  }
  return { exitCode: lenient ? EXIT.ok : verdict.exitCode, text: lines.filter(Boolean).join("\n") };
}
