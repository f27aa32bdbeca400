import { setTimeout as sleep } from "node:timers/promises";

/** The pause after a run is this many times its length, so a large tree is not scanned all the time. */
const PAUSE_FACTOR = 4;
const SHORTEST_PAUSE_MS = 100;
/** Even with no pause, the hook that asked for a run is answered first. */
const HEAD_START_MS = 5;

/** Runs one piece of work in the background, never twice at once, and with a pause between runs. */
export class Throttle<Value> {
  readonly #work: () => Promise<Value>;
  #last: Promise<unknown> = Promise.resolve();
  #next: { result: Promise<Value>; hurry: AbortController } | undefined;
  #notBeforeMs = 0;

  constructor(work: () => Promise<Value>) {
    this.#work = work;
  }

  /** The result of a run that has not begun yet. All who ask before it begins share it. */
  request(): Promise<Value> {
    if (!this.#next) {
      const hurry = new AbortController();
      this.#next = { result: this.#last.then(() => this.#run(hurry.signal)), hurry };
      this.#last = Promise.allSettled([this.#next.result]);
    }
    return this.#next.result;
  }

  /** Skips the pause, and resolves once every run that was asked for has ended. */
  async flush(): Promise<void> {
    this.#next?.hurry.abort();
    await this.#last;
  }

  async #run(signal: AbortSignal): Promise<Value> {
    const pauseMs = Math.max(this.#notBeforeMs - Date.now(), HEAD_START_MS);
    await Promise.allSettled([sleep(pauseMs, undefined, { signal })]);
    this.#next = undefined;
    const startedAtMs = Date.now();
    try {
      return await this.#work();
    } finally {
      const tookMs = Date.now() - startedAtMs;
      this.#notBeforeMs = Date.now() + Math.max(tookMs * PAUSE_FACTOR, SHORTEST_PAUSE_MS);
    }
  }
}
