import { setTimeout as sleep } from "node:timers/promises";

/** One bad task fails alone. This many in a row suggest that the worker itself is broken. */
const FAILURES_BEFORE_PAUSE = 3;
const FIRST_PAUSE_SECONDS = { later: 5, failure: 15 };
const LONGEST_PAUSE_SECONDS = 1800;

/** Decides when `work` stops claiming for a while, so that it does not use up a whole queue's attempts. */
export class Pacer {
  /** The tasks that have failed since the last success. */
  readonly #failedInARow = new Set<number>();
  /** Tasks that failed before another succeeded. They are at fault, and not the worker. */
  readonly #badTasks = new Set<number>();
  #troubleSinceMs: number | undefined;
  #pausedUntilMs = 0;

  get secondsLeft(): number {
    return Math.max(0, Math.ceil((this.#pausedUntilMs - Date.now()) / 1000));
  }

  succeeded(taskId: number): void {
    for (const id of this.#failedInARow) this.#badTasks.add(id);
    this.#badTasks.delete(taskId);
    this.#failedInARow.clear();
    this.#troubleSinceMs = undefined;
  }

  failed(taskId: number): void {
    if (this.#badTasks.has(taskId)) return;
    this.#failedInARow.add(taskId);
    if (this.#failedInARow.size >= FAILURES_BEFORE_PAUSE) this.#pause(FIRST_PAUSE_SECONDS.failure);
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

  /** It grows with the time that the trouble has lasted, so jobs that fail together count as one. */
  #pause(leastSeconds: number): void {
    const nowMs = Date.now();
    this.#troubleSinceMs ??= nowMs;
    const grownMs = Math.max(leastSeconds * 1000, 2 * (nowMs - this.#troubleSinceMs));
    this.#pausedUntilMs = nowMs + Math.min(grownMs, LONGEST_PAUSE_SECONDS * 1000);
  }
}
