import { logFailure } from "../../../common/log.ts";
import type { Database } from "../core/statement.ts";
import type { Store } from "../core/store.ts";
import type { BackgroundJob, Tx } from "../core/tx.ts";
import { isErasing, scrubSlice } from "./scrub.ts";

declare module "../core/tx.ts" {
  interface Services {
    scrubber: Scrubber;
  }
}

const RETRY_MS = 60_000;

/** Carries erasures to their end: for the call that began one, or from the alarm after a crash. */
export class Scrubber implements BackgroundJob {
  readonly #store: () => Store;
  readonly #archive: { restart(): void };
  dueAtMs: number;

  constructor(database: Database, store: () => Store, archive: { restart(): void }) {
    this.#store = store;
    this.#archive = archive;
    this.dueAtMs = isErasing(database) ? 0 : Number.POSITIVE_INFINITY;
  }

  get isAtWork(): boolean {
    return this.dueAtMs !== Number.POSITIVE_INFINITY;
  }

  committed({ changed }: Tx): void {
    if (changed.includes("erasure:begun")) this.dueAtMs = 0;
  }

  /** Other calls have their turn between slices. */
  async finish(slices = Number.POSITIVE_INFINITY): Promise<void> {
    const store = this.#store();
    for (let done = 0; done < slices && this.isAtWork; done += 1) {
      await scheduler.wait(1);
      if (store.closed) return;
      store.write((tx) => {
        // The archive is written again from the log, so the log must be clean first.
        if (scrubSlice(tx)) this.#archive.restart();
      });
      this.dueAtMs = isErasing(store) ? 0 : Number.POSITIVE_INFINITY;
    }
  }

  async catchUp(batches: number): Promise<void> {
    try {
      await this.finish(batches);
    } catch (error) {
      logFailure("erasure.failed", error);
      this.dueAtMs = Date.now() + RETRY_MS;
    }
  }
}
