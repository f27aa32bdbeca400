import { setTimeout as sleep } from "node:timers/promises";
import { isRefusal } from "../../client/error.ts";
import type { Arguments, Result } from "../../client/index.ts";
import { LONGEST_WAIT_SECONDS } from "../../contract/limits.ts";
import { isRejection, type Listener, unlessAborted } from "./listener.ts";
import type { Pacer } from "./pacer.ts";
import type { Outcome } from "./run-command.ts";

type Task = NonNullable<Result<"claim_task">["task"]>;
type Ending = Omit<Arguments<"finish_task">, "agent_name" | "claim_id">;

export interface Terms {
  command: string;
  lease_seconds: number;
  /** What a success adds to the command's output. */
  onward: Ending;
  pacer: Pacer;
}

export interface Report {
  task_id: number;
  state: string;
  error?: string | undefined;
  /** The command's exit code, if it failed by itself. */
  exitCode?: number | undefined;
}

/** EX_TEMPFAIL of sysexits.h. */
export const TRY_LATER = 75;

const REASON_CHARACTERS = 1500;
/** The last moment to hand a task back after a second Ctrl-C. */
const FAREWELL_MS = 2000;
/** A task that is done sooner than this costs no request to watch. */
const UNWATCHED_MS = 500;

/** Runs the command for a claimed task, and ends it if the task is cancelled or goes to another worker. */
async function runWhileClaimed(listener: Listener, task: Task, terms: Terms): Promise<Outcome> {
  const { mail, agent: agent_name } = listener;
  const { claim_id } = task;
  const { lease_seconds } = terms;
  async function extend({ signal }: { signal: AbortSignal }): Promise<never> {
    for (;;) {
      await sleep((lease_seconds * 1000) / 3, undefined, { signal });
      await mail.call("extend_claim", { agent_name, claim_id, lease_seconds }, { signal });
    }
  }
  async function watch({ signal }: { signal: AbortSignal }): Promise<never> {
    await sleep(UNWATCHED_MS, undefined, { signal });
    const asked = { agent_name, claim_id, wait_seconds: LONGEST_WAIT_SECONDS };
    for (;;) await mail.call("watch_claim", asked, { signal });
  }
  const [done, lost] = [new AbortController(), new AbortController()];
  const keeping = [extend, watch].map((keep) =>
    unlessAborted(done.signal, keep).catch((error) => lost.abort(error)),
  );
  const outcome = await listener.run(terms.command, task, {
    capture: true,
    signal: AbortSignal.any([lost.signal, listener.quitting]),
    env: { AGENT_MAIL_CLAIM_ID: claim_id },
  });
  done.abort();
  await Promise.all(keeping);
  lost.signal.throwIfAborted();
  return outcome;
}

/** Does one claimed task, tells the server how it went, and tells the pacer. */
export async function performTask(listener: Listener, task: Task, terms: Terms): Promise<Report> {
  const { pacer } = terms;
  const claim = { agent_name: listener.agent, claim_id: task.claim_id };
  async function finish(ending: Ending): Promise<Report> {
    const signal = listener.quitting.aborted ? AbortSignal.timeout(FAREWELL_MS) : listener.quitting;
    const result = await unlessAborted(signal, (options) =>
      listener.mail.call("finish_task", { ...claim, ...ending }, options),
    );
    if (ending.error === undefined) pacer.succeeded(task.id);
    return { task_id: task.id, state: "abandoned", ...result, error: ending.error };
  }
  const startedAtMs = Date.now();
  async function fail(error: string, exitCode?: number): Promise<Report> {
    const retry_in_seconds =
      exitCode === TRY_LATER ? pacer.askedForLater() : pacer.failed(task, Date.now() - startedAtMs);
    return { ...(await finish({ error, retry_in_seconds })), exitCode };
  }
  try {
    const outcome = await runWhileClaimed(listener, task, terms);
    if (outcome.error !== undefined) return await fail(outcome.error, outcome.exitCode);
    return await finish({ ...outcome.content, ...terms.onward }).catch((error: unknown) => {
      if (!isRejection(error)) throw error;
      const reason = error.message.slice(0, REASON_CHARACTERS).toWellFormed();
      return fail(`The result was refused. ${error.code}: ${reason}`);
    });
  } catch (error) {
    if (!isRefusal(error, "CLAIM_LOST")) throw error;
    return { task_id: task.id, state: "lost", error: error.message };
  }
}
