import { setTimeout as sleep } from "node:timers/promises";

/** One bad task fails alone. This many in a row suggest that the worker itself is broken. */
const FAILURES_BEFORE_PAUSE = 3;
const FIRST_PAUSE_SECONDS = { later: 5, failure: 15 };
const LONGEST_PAUSE_SECONDS = 1800;

interface Attempted {
  id: number;
  attempt: number;
  max_attempts: number;
}

/**
 * Decides whether a failure is the task's or the worker's. A worker that is broken, as in an outage
 * or at a usage limit, stops claiming for a while and uses up no task's attempts.
 */
export class Pacer {
  /** The tasks that have failed since the last success. */
  readonly #failedInARow = new Set<number>();
  /** Tasks that failed before another succeeded. They are at fault, and not the worker. */
  readonly #badTasks = new Set<number>();
  /** Those in the row whose last attempt has been given back once. */
  readonly #spared = new Set<number>();
  #troubleSinceMs: number | undefined;
  #pausedUntilMs = 0;

  get secondsLeft(): number {
    return Math.max(0, Math.ceil((this.#pausedUntilMs - Date.now()) / 1000));
  }

  succeeded(taskId: number): void {
    for (const id of this.#failedInARow) this.#badTasks.add(id);
    this.#badTasks.delete(taskId);
    this.#failedInARow.clear();
    this.#spared.clear();
    this.#troubleSinceMs = undefined;
  }

  /** Gives the seconds for which to give the task back, or undefined if it is to lose an attempt. */
  failed({ id, attempt, max_attempts }: Attempted, tookMs: number): number | undefined {
    if (this.#badTasks.has(id)) return undefined;
    const isNew = !this.#failedInARow.has(id);
    const { size } = this.#failedInARow.add(id);
    const isBroken = size >= FAILURES_BEFORE_PAUSE;
    // Only an untried task tells more about the worker, so one that fails again must not hold it up.
    if (isBroken && isNew) this.#pause(FIRST_PAUSE_SECONDS.failure);
    // A sender who allows one attempt may mean that the task must never run twice.
    if (max_attempts === 1) return undefined;
    if (!isBroken) {
      // Two slow tasks can take turns until both are dead, before a third is ever tried.
      if (size === 1 || attempt < max_attempts || this.#spared.has(id)) return undefined;
      this.#spared.add(id);
    }
    // It stays away for long enough that another task gets a turn.
    return this.#backOffSeconds(Math.max(FIRST_PAUSE_SECONDS.failure, (3 * tookMs) / 1000));
  }

  /** The command said to try again later. Gives the seconds until then. */
  askedForLater(): number {
    this.#pause(FIRST_PAUSE_SECONDS.later);
    return this.secondsLeft;
  }

  /** Resolves when the pause is over, or when `signal` ends it. */
  async wait(signal: AbortSignal): Promise<void> {
    while (this.secondsLeft > 0 && !signal.aborted) {
      await sleep(this.#pausedUntilMs - Date.now(), undefined, { signal }).catch(() => {});
    }
  }

  #pause(leastSeconds: number): void {
    this.#troubleSinceMs ??= Date.now();
    this.#pausedUntilMs = Date.now() + this.#backOffSeconds(leastSeconds) * 1000;
  }

  /** It grows with the time that the trouble has lasted, so jobs that fail together count as one. */
  #backOffSeconds(leastSeconds: number): number {
    const lastedSeconds = (Date.now() - (this.#troubleSinceMs ?? Date.now())) / 1000;
    return Math.ceil(Math.min(Math.max(leastSeconds, 2 * lastedSeconds), LONGEST_PAUSE_SECONDS));
  }
}
