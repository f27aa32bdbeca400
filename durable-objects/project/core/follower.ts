import { logFailure } from "../../../common/log.ts";
import { backOffMs } from "./back-off.ts";
import { selectBy, upsertInto } from "./queries.ts";
import { cursors } from "./schema.ts";
import type { Database } from "./statement.ts";

/** Skipped events are read again at each wake-up, until this many make it worth a write. */
const MOST_SKIPPED_UNSAVED = 50;

const load = selectBy(cursors, "follower");
const save = upsertInto(cursors);

/** Work that a sink has beside its batches. Only the alarm does it, so no caller waits for it. */
export interface Upkeep {
  readonly dueAtMs: number;
  /** Does a bounded part of what is due. It reschedules itself on failure, and never throws. */
  run(): Promise<void>;
}

/** A store that is fed from the event log, off the path of any write. */
export interface Sink {
  name: string;
  /** The time of the first event after `seq` that it needs. Others cost no batch and no alarm. */
  firstAtMs(afterSeq: number): number | undefined;
  /** How long after the first of this many waiting events their batch is written. */
  delayMs(waiting: number): number;
  /** Writes one bounded batch of the events after `seq`, and returns the last one written. */
  write(afterSeq: number): Promise<number>;
  upkeep?: Upkeep;
}

/** Keeps one sink's place in the log, and backs off for as long as the sink fails. */
export class Follower {
  readonly #database: Database;
  readonly #sink: Sink;
  #cursor: typeof cursors.$inferSelect;
  #savedSeq: number;
  #lastSeq = 0;
  #behindSinceMs = 0;
  #rewinds = 0;
  #batch: Promise<boolean> | undefined;

  constructor(database: Database, sink: Sink) {
    this.#database = database;
    this.#sink = sink;
    const follower = sink.name;
    this.#cursor = load.get(database, { follower }) ?? {
      follower,
      seq: 0,
      failures: 0,
      retryAtMs: 0,
    };
    this.#savedSeq = this.#cursor.seq;
  }

  get status(): { lag_events: number; failures: number } {
    return { lag_events: this.#lastSeq - this.#cursor.seq, failures: this.#cursor.failures };
  }

  get dueAtMs(): number {
    const upkeepAtMs = this.#sink.upkeep?.dueAtMs ?? Number.POSITIVE_INFINITY;
    if (this.#cursor.seq >= this.#lastSeq) return upkeepAtMs;
    const { seq, failures, retryAtMs } = this.#cursor;
    const batchAtMs =
      failures > 0 ? retryAtMs : this.#behindSinceMs + this.#sink.delayMs(this.#lastSeq - seq);
    return Math.min(batchAtMs, upkeepAtMs);
  }

  /** Tells it that the log has grown. Its wait is timed from the log, to outlast hibernation. */
  notice(lastSeq: number): void {
    const { seq } = this.#cursor;
    const wasBehind = seq < this.#lastSeq;
    this.#lastSeq = lastSeq;
    if (wasBehind || seq >= lastSeq) return;
    const firstAtMs = this.#sink.firstAtMs(seq);
    if (firstAtMs !== undefined) {
      this.#behindSinceMs = Math.min(firstAtMs, Date.now());
      return;
    }
    this.#cursor = { ...this.#cursor, seq: lastSeq };
    if (lastSeq - this.#savedSeq >= MOST_SKIPPED_UNSAVED) this.#save();
  }

  /**
   * Starts again after `seq`, at once. A batch in flight ends before the next begins,
   * and does not count. Should the caller's transaction roll back, the sink only sees events twice.
   */
  rewind(seq = 0): void {
    this.#rewinds += 1;
    this.#behindSinceMs = 0;
    this.#cursor = { ...this.#cursor, seq, failures: 0, retryAtMs: 0 };
    this.#save();
  }

  /** Like `drain`, and then does the sink's upkeep if that is due. */
  async catchUp(batches: number): Promise<boolean> {
    const drained = await this.drain(batches);
    const { upkeep } = this.#sink;
    if (upkeep && upkeep.dueAtMs <= Date.now()) await upkeep.run();
    return drained;
  }

  /** Writes up to `batches` batches, and says whether everything logged so far is written. */
  async drain(batches: number): Promise<boolean> {
    const target = this.#lastSeq;
    for (let left = batches; this.#cursor.seq < target; left -= 1) {
      if (left === 0) return false;
      // Callers that arrive during a batch share it, so that batches never overlap.
      this.#batch ??= this.#writeBatch().finally(() => {
        this.#batch = undefined;
      });
      if (!(await this.#batch)) return false;
    }
    this.#behindSinceMs = Date.now();
    return true;
  }

  async #writeBatch(): Promise<boolean> {
    const rewinds = this.#rewinds;
    try {
      const seq = await this.#sink.write(this.#cursor.seq);
      if (rewinds !== this.#rewinds) return true;
      this.#cursor = { ...this.#cursor, seq, failures: 0, retryAtMs: 0 };
    } catch (error) {
      const failures = this.#cursor.failures + 1;
      this.#cursor = { ...this.#cursor, failures, retryAtMs: Date.now() + backOffMs(failures) };
      logFailure(`${this.#cursor.follower}.failed`, error, { failures });
    }
    this.#save();
    return this.#cursor.failures === 0;
  }

  #save(): void {
    save.run(this.#database, this.#cursor);
    this.#savedSeq = this.#cursor.seq;
  }
}
