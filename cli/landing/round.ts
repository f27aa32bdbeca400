import { readRepositorySettings, SETTINGS_FILE } from "../checkout/repository-settings.ts";
import { CliError, messageOf } from "../system/exit.ts";
import { GitError } from "../system/git.ts";
import { type Check, runCheck } from "./check.ts";
import type { Queue, Request, Result } from "./queue.ts";
import { fetchTip, readCheck } from "./target.ts";
import type { WarmTree } from "./warm-tree.ts";
import { isProtected } from "./wording.ts";

export type Ending = Partial<Result> & Pick<Result, "outcome">;

export interface Runner {
  queue: Queue;
  tree: WarmTree;
  /** Says what it is doing now, and for which requests. */
  doing(what: string, requests?: Request[]): void;
  finish(request: Request, ending: Ending): Promise<void>;
  /** Does the work while other clones wait. Every push is made in a turn. */
  inTurn<Value>(signal: AbortSignal, work: () => Promise<Value>): Promise<Value>;
}

/** A request, and the commit that has it merged after those before it. */
interface Step {
  request: Request;
  commit: string;
}

interface Failure {
  outcome: "failed" | "refused";
  details: string;
}

/** The first step that fails the check. `steps` is its whole batch, of which `landed` have landed. */
interface Culprit {
  suspect: Step;
  failure: Failure;
  steps: Step[];
  landed: number;
}

/** The round is out of date, as when someone else has pushed. Its requests wait for the next. */
export class StartAgain extends Error {}

/**
 * One try at the target. It gives at least one request its result, and leaves those that it does
 * not reach for the next round.
 */
export class Round {
  readonly #runner: Runner;
  readonly #signal: AbortSignal;
  readonly #check: Check;
  #tip: string;

  private constructor(runner: Runner, signal: AbortSignal, check: Check, tip: string) {
    this.#runner = runner;
    this.#signal = signal;
    this.#check = check;
    this.#tip = tip;
  }

  static async play(runner: Runner, signal: AbortSignal): Promise<void> {
    const { queue, tree, doing } = runner;
    const { round, culprit } = await runner.inTurn(signal, async () => {
      doing(`fetching ${queue.destination.target}`);
      const tip = await fetchTip(queue.destination);
      doing("preparing its worktree");
      await tree.reset(tip);
      const round = new Round(runner, signal, await readCheck(queue.destination, tip), tip);
      const pending = queue.pending();
      // A dry run is never merged with what will be pushed.
      const batch = pending[0]?.dryRun ? pending.slice(0, 1) : pending.filter((r) => !r.dryRun);
      return { round, culprit: await round.#land(batch) };
    });
    if (culprit) await round.#explain(culprit);
  }

  /** Checks the requests together. If they fail, it bisects, and lands those before the culprit. */
  async #land(requests: Request[]): Promise<Culprit | undefined> {
    const steps = await this.#merge(requests);
    let failure: Failure | undefined;
    let [landed, failing] = [0, steps.length];
    for (let size = failing; size > landed; size = Math.floor((landed + failing) / 2)) {
      const failed = await this.#checkAndPush(steps.slice(landed, size));
      if (failed?.outcome === "refused" && isProtected(failed.details)) {
        return void (await this.#finish(steps.slice(landed), failed));
      }
      if (failed) [failing, failure] = [size, failed];
      else landed = size;
    }
    const suspect = steps[landed];
    if (!suspect || !failure) return undefined;
    if (failure.outcome === "failed") failure = await this.#checkAndPush([suspect], true);
    if (failure?.outcome === "refused") return void (await this.#finish([suspect], failure));
    return failure && { suspect, failure, steps, landed };
  }

  /** These runs of the check only find the cause, so other clones need not wait for them. */
  async #explain({ suspect, failure, steps, landed }: Culprit): Promise<void> {
    // If anything has landed in this round, the target has just passed.
    const alone = `on ${this.#runner.queue.destination.target} alone`;
    const ofTarget = landed === 0 && (await this.#run(this.#tip, [], alone, true));
    if (ofTarget)
      return this.#runner.inTurn(this.#signal, () => this.#lookForMend(steps, ofTarget));
    await this.#finish([suspect], { ...failure, causes: await this.#failsWith(suspect) });
  }

  /** A request that does not merge after an earlier one waits to see whether that one lands. */
  async #merge(requests: Request[]): Promise<Step[]> {
    const { tree, doing, finish } = this.#runner;
    doing("merging", requests);
    const steps: Step[] = [];
    for (const request of requests) {
      const head = steps.at(-1)?.commit ?? this.#tip;
      const merged = await tree.merge(head, request).catch((error: unknown) => {
        if (error instanceof GitError) return error;
        throw error;
      });
      if (typeof merged === "string" && merged !== head) steps.push({ request, commit: merged });
      else if (steps.length > 0) continue;
      else if (merged instanceof GitError) await finish(request, stopped(merged));
      else if (Array.isArray(merged))
        await finish(request, { outcome: "conflict", causes: merged });
      // The target has it already, as when a runner was killed just after its push.
      else await finish(request, { outcome: "landed" });
    }
    return steps;
  }

  /** The only way that the target moves: to the very commit that has just passed. */
  async #checkAndPush(steps: Step[], afresh = false): Promise<Failure | undefined> {
    const { queue, tree, doing, finish } = this.#runner;
    const { commit, request } = steps.at(-1) as Step;
    const output = await this.#run(commit, steps, afresh ? "once more" : "", afresh);
    if (output) return { outcome: "failed", details: output };
    if (request.dryRun) return void (await finish(request, { outcome: "would land" }));

    if (requestsOf(steps).some((each) => queue.isCancelled(each))) throw new StartAgain();
    doing("pushing", requestsOf(steps));
    const details = await tree.push(this.#tip, commit);
    if (details) {
      // A push can arrive although its answer is lost. The next round then finds it on the target.
      if ((await fetchTip(queue.destination)) !== this.#tip) throw new StartAgain();
      return { outcome: "refused", details };
    }
    this.#tip = commit;
    await Promise.all(
      steps.map((step) => finish(step.request, { outcome: "landed", landedAs: step.commit })),
    );
    return undefined;
  }

  /** Gives the check's output if the commit fails it. `afresh` first removes ignored files too. */
  async #run(commit: string, steps: Step[], how: string, afresh: boolean) {
    const { tree, doing } = this.#runner;
    doing(`running the check ${how}`.trim(), requestsOf(steps));
    await tree.reset(commit, !afresh);
    try {
      await tree.updateSubmodulesAndLfs(!afresh);
      // Once a mistake in this file had landed, nothing else could.
      await readRepositorySettings(tree.path, commit, SETTINGS_FILE);
    } catch (error) {
      if (error instanceof CliError) return stopped(error).details;
      throw error;
    }
    return runCheck(this.#check, tree.path, this.#signal);
  }

  /** The target fails alone. If one request mends it, the others get another round. */
  async #lookForMend(steps: Step[], details: string): Promise<void> {
    const tried = steps.slice(0, 1);
    for (const { request } of steps.slice(1)) {
      await this.#runner.tree.reset(this.#tip);
      const alone = await this.#merge([request]);
      if (alone.length === 0) continue;
      const failure = await this.#checkAndPush(alone);
      if (!failure) return;
      if (failure.outcome === "failed") tried.push(...alone);
      else await this.#finish(alone, failure);
    }
    await this.#finish(tried, { outcome: "target fails", details });
  }

  /** What the target has gained since the request left it, if the request passes without that. */
  async #failsWith(step: Step): Promise<string[]> {
    const { queue, tree } = this.#runner;
    const { commit } = step.request;
    const format = ["--first-parent", "--no-commit-header", "--format=%H %s"];
    const gained = await tree.git("rev-list", ...format, `${commit}..${this.#tip}`, "--");
    if (!gained || (await this.#run(commit, [step], "without the target's newer work", false))) {
      return [];
    }
    const known = new Map(queue.finished().map((each) => [each.result?.landedAs, each]));
    const names = gained.split("\n").map((line) => {
      const [, id, merged] = /^(\S+) (?:Merge branch '(\S+)')?/.exec(line) ?? [];
      const name = known.get(id)?.branch ?? merged;
      return name && name !== queue.destination.target ? name : "other commits";
    });
    return [...new Set(names)];
  }

  async #finish(steps: Step[], ending: Ending): Promise<void> {
    for (const { request } of steps) await this.#runner.finish(request, ending);
  }
}

function requestsOf(steps: Step[]): Request[] {
  return steps.map(({ request }) => request);
}

export function stopped(error: unknown): { outcome: "stopped"; details: string } {
  const details = (error instanceof GitError && error.stderr) || messageOf(error);
  return { outcome: "stopped", details };
}
