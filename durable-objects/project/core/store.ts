import type { ProjectRecord } from "../../../contract/call.ts";
import { limits } from "../../../contract/limits.ts";
import type { Follower } from "./follower.ts";
import { isRestoring, lastSeqOf } from "./log.ts";
import { TimedJobs } from "./timed-jobs.ts";
import type { BackgroundJob, TimedJob, Tx } from "./tx.ts";

/** Few enough that a slow sink can't hold up expiries, which share the alarm. */
const BATCHES_PER_ALARM = 4;

interface Work {
  jobs: readonly TimedJob[];
  followers: readonly Follower[];
  backgroundJobs: readonly BackgroundJob[];
  listeners: readonly { committed(tx: Tx): void }[];
  alarmAtMs: number | null;
}

/** A project's storage: runs transactions, and keeps the one alarm at the earliest due work. */
export class Store {
  readonly sql: SqlStorage;
  readonly project: ProjectRecord;
  readonly #storage: DurableObjectStorage;
  readonly #jobs: TimedJobs;
  readonly #followers: readonly Follower[];
  readonly #backgroundJobs: readonly BackgroundJob[];
  readonly #listeners: Work["listeners"];
  readonly #caches: Tx["caches"] = new Map();
  #lastSeq = 0;
  #closed = false;
  #restoring = false;
  #jobsDueAtMs = Number.POSITIVE_INFINITY;
  #alarmAtMs: number;

  constructor(storage: DurableObjectStorage, project: ProjectRecord, work: Work) {
    this.sql = storage.sql;
    this.project = project;
    this.#storage = storage;
    this.#jobs = new TimedJobs(storage, work.jobs);
    this.#followers = work.followers;
    this.#backgroundJobs = [...work.followers, ...work.backgroundJobs];
    this.#listeners = work.listeners;
    this.#alarmAtMs = work.alarmAtMs ?? Number.POSITIVE_INFINITY;
    this.reload();
  }

  begin(): Tx {
    const { sql, project } = this;
    return {
      sql,
      project,
      nowMs: Date.now(),
      caches: this.#caches,
      afterSeq: this.#lastSeq,
      logged: [],
      changed: [],
      dueAtMs: Number.POSITIVE_INFINITY,
      budget: { steps: limits.overlap_steps.max },
      schemaBudget: { steps: limits.schema_steps.max },
    };
  }

  /** Runs `write` atomically. It must be synchronous: an async function that throws commits. */
  commit<Result>(tx: Tx, write: () => Result): Result {
    let result: Result;
    try {
      result = this.#storage.transactionSync(write);
    } catch (error) {
      this.#caches.clear();
      throw error;
    }
    this.#jobsDueAtMs = Math.min(this.#jobsDueAtMs, tx.dueAtMs);
    const last = tx.logged.at(-1);
    if (last) this.#announce(last.seq);
    for (const listener of this.#listeners) listener.committed(tx);
    this.#bringAlarmForward();
    return result;
  }

  write<Result>(write: (tx: Tx) => Result): Result {
    const tx = this.begin();
    return this.commit(tx, () => write(tx));
  }

  /** Every call starts here too, so what it sees does not depend on a punctual alarm. */
  runDueJobs(): void {
    if (this.#jobsDueAtMs <= Date.now()) {
      // Until the next due time is known, a job's commit must not set the alarm for this one.
      this.#jobsDueAtMs = Number.POSITIVE_INFINITY;
      this.#jobs.runDue((work) => this.write(work));
      this.#jobsDueAtMs = this.#findJobsDueAtMs();
    }
    this.#bringAlarmForward();
  }

  /** The project is being deleted. Work still in flight must leave the alarm to the clean-up. */
  close(): void {
    this.#closed = true;
  }

  get closed(): boolean {
    return this.#closed;
  }

  async alarm(): Promise<void> {
    this.#alarmAtMs = Number.NEGATIVE_INFINITY;
    try {
      this.runDueJobs();
      const due = this.#backgroundJobs.filter((job) => job.dueAtMs <= Date.now());
      await Promise.all(due.map((job) => job.catchUp(BATCHES_PER_ALARM)));
    } finally {
      // The platform gives up on a failing alarm after six tries, so the next is always set here.
      this.#jobsDueAtMs = this.#findJobsDueAtMs();
      this.#alarmAtMs = Number.POSITIVE_INFINITY;
      this.#bringAlarmForward();
    }
  }

  /** While a restore replays the past, nothing expires and the log takes no new events. */
  get restoring(): boolean {
    return this.#restoring;
  }

  /** Reads again what it keeps in memory, after a restore has rewritten the tables. */
  reload(): void {
    this.#restoring = isRestoring(this);
    this.#jobsDueAtMs = this.#findJobsDueAtMs();
    this.#announce(lastSeqOf(this));
  }

  #announce(lastSeq: number): void {
    this.#lastSeq = lastSeq;
    for (const follower of this.#followers) follower.notice(lastSeq);
  }

  #findJobsDueAtMs(): number {
    if (this.#restoring || this.#closed) return Number.POSITIVE_INFINITY;
    return this.#jobs.findDueAtMs();
  }

  /** Setting the alarm is a billed write, so it is never moved later: an early one finds no work. */
  #bringAlarmForward(): void {
    let dueAtMs = this.#jobsDueAtMs;
    for (const job of this.#backgroundJobs) dueAtMs = Math.min(dueAtMs, job.dueAtMs);
    if (dueAtMs >= this.#alarmAtMs || this.#closed) return;
    this.#alarmAtMs = dueAtMs;
    // The output gate holds the reply until this is stored.
    void this.#storage.setAlarm(Math.max(dueAtMs, Date.now()));
  }
}
