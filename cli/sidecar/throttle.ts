import { setTimeout as sleep } from "node:timers/promises";

/** Git is asked at most this often, however fast the agent runs commands. */
const EVERY_MS = 500;

/** Runs a look at a working tree in the background, one at a time and with a pause between. */
export class Throttle {
  readonly #work: () => Promise<unknown>;
  #runs: Promise<unknown> = Promise.resolve();
  #isQueued = false;
  #endedAtMs = 0;
  #hurry = new AbortController();

  /** A failure of `work` is dropped, and the next run makes up for it. */
  constructor(work: () => Promise<unknown>) {
    this.#work = work;
  }

  /** Asks for a run. Any number of requests before it starts are one. */
  request(): void {
    if (this.#isQueued) return;
    this.#isQueued = true;
    this.#runs = this.#runs.then(async () => {
      const { signal } = this.#hurry;
      const waitMs = this.#endedAtMs + EVERY_MS - Date.now();
      // Even with no wait, the hook that asked for this is answered first.
      await sleep(Math.max(waitMs, 5), undefined, { signal }).catch(() => {});
      this.#isQueued = false;
      await this.#work().catch(() => {});
      this.#endedAtMs = Date.now();
    });
  }

  /** Makes later runs, and `flush`, wait for this too. */
  waitFor(other: Promise<unknown>): void {
    this.#runs = Promise.allSettled([this.#runs, other]);
  }

  /** Skips the pause, and resolves once every run that was asked for has ended. */
  async flush(): Promise<void> {
    this.#hurry.abort();
    await this.#runs;
    this.#hurry = new AbortController();
  }
}
