import { logFailure } from "../../../common/log.ts";
import { backOffMs } from "./back-off.ts";
import type { TimedJob, Tx } from "./tx.ts";

const FAILING = "failing jobs";

/** By the job's place in the list. */
type Failing = Record<number, { failures: number; retryAtMs: number }>;

/** Runs each timed job by itself, so that one that throws fails no call and holds up no other job. */
export class TimedJobs {
  readonly #storage: DurableObjectStorage;
  readonly #jobs: readonly TimedJob[];
  /** Stored, because the object hibernates between tries. */
  readonly #failing: Failing;

  constructor(storage: DurableObjectStorage, jobs: readonly TimedJob[]) {
    this.#storage = storage;
    this.#jobs = jobs;
    this.#failing = storage.kv.get<Failing>(FAILING) ?? {};
  }

  findDueAtMs(): number {
    return Math.min(...this.#jobs.map((job, place) => this.#dueAtMs(job, place)));
  }

  /** `write` gives each job a transaction of its own. */
  runDue(write: (work: (tx: Tx) => void) => void): void {
    for (const [place, job] of this.#jobs.entries()) {
      if (this.#dueAtMs(job, place) > Date.now()) continue;
      try {
        write((tx) => job.runDue(tx));
        if (this.#failing[place] === undefined) continue;
        delete this.#failing[place];
        this.#storage.kv.put(FAILING, this.#failing);
      } catch (error) {
        this.#backOff(place, error);
      }
    }
  }

  #dueAtMs(job: TimedJob, place: number): number {
    const failing = this.#failing[place];
    if (failing) return failing.retryAtMs;
    try {
      return job.nextDueAtMs(this.#storage) ?? Number.POSITIVE_INFINITY;
    } catch (error) {
      return this.#backOff(place, error);
    }
  }

  #backOff(place: number, error: unknown): number {
    const failures = (this.#failing[place]?.failures ?? 0) + 1;
    const retryAtMs = Date.now() + backOffMs(failures);
    this.#failing[place] = { failures, retryAtMs };
    this.#storage.kv.put(FAILING, this.#failing);
    logFailure("timed_job.failed", error instanceof Error ? error.stack : error, { failures });
    return retryAtMs;
  }
}
