import type { Caller } from "../../../contract/access.ts";
import type { Fit, ProjectRecord, Wait } from "../../../contract/call.ts";
import { limits } from "../../../contract/limits.ts";
import type { PassingKind } from "../../../contract/sockets.ts";
import type { Database } from "./statement.ts";

/**
 * Names something that a call or a background job can wait for. When a queue changes, one of its
 * waiters wakes. When anything else changes, all of its waiters do.
 */
export type WakeKey =
  `${"mail" | "answers" | "reservation" | "wait" | "queue" | "claim" | "outbox" | "blob" | "session" | "edited" | "reserved" | "handed" | "frames" | "news" | "erasure" | "shown"}:${string | number}`;

/** One synchronous transaction. Rules are handed the time, and throw to roll back. */
export interface Tx {
  sql: SqlStorage;
  nowMs: number;
  project: ProjectRecord;
  /** What `defineCache` keeps from call to call. A rollback empties it. */
  caches: Map<symbol, unknown>;
  /** The last event in the log when it began. */
  afterSeq: number;
  /** It redoes what archived events record, so it logs nothing of its own. */
  replaying?: boolean;
  /** It rewrote the log, so the store must read its position again. */
  rewroteLog?: boolean;
  /** The events that it logged, and the agents that each concerns. */
  logged: { seq: number; agents: readonly number[] }[];
  /** The wake keys whose waiters should try again. */
  changed: WakeKey[];
  /** The earliest time at which something that it stored falls due. */
  dueAtMs: number;
  /** The steps of pattern and schema work that it may still do, so that no call stalls the project. */
  budget: { steps: number };
  schemaBudget: { steps: number };
}

/**
 * What lies outside the object's own tables. A feature adds its service here with
 * `declare module`, as search/indexer.ts does, so that core need not import it.
 */
export interface Services {
  env: Env;
}

/** A transaction on behalf of a caller. Features add `actor` and `lookups`. */
export interface CallTx extends Tx {
  services: Services;
  caller: Caller;
  /** The call changes nothing. */
  reads: boolean;
  /** The name that the call acts under. */
  actorName: string | undefined;
  /** The session that the call says it comes from. */
  sessionId: string | undefined;
  root: string | undefined;
  projectWarnings: string[] | undefined;
  /** Set if the call is one try of a wait. */
  wait: Wait | undefined;
  /** If this try finds too little, the Worker will drop its result and wait. */
  mayWait: boolean | undefined;
  fit: Fit | undefined;
  /** Set by a rule that found nothing: a waiting call tries again when this changes, or any of these. */
  awaits: WakeKey | WakeKey[] | undefined;
  /** How often `awaits` must change before a try could succeed, if that is more than once. */
  awaitsChanges?: number;
}

export function scheduleAt(tx: Tx, dueAtMs: number): void {
  tx.dueAtMs = Math.min(tx.dueAtMs, dueAtMs);
}

/** Something that happens when its time comes, such as an expiry. */
export interface TimedJob {
  nextDueAtMs(database: Database): number | undefined;
  /** Does a bounded part of what is due. */
  runDue(tx: Tx): void;
}

/** Work for the alarm that waits on another store or project. */
export interface BackgroundJob {
  readonly dueAtMs: number;
  /** Does up to this many bounded batches. It reschedules itself on failure, and never throws. */
  catchUp(batches: number): Promise<unknown>;
}

/** Has an open page load this kind of passing state again. */
export function showChange(tx: Tx, kind: PassingKind): void {
  tx.changed.push(`shown:${kind}`);
}

/** Work that can go on later stops here, well before it would be refused. */
export function isHalfSpent({ budget }: Tx): boolean {
  return budget.steps < limits.overlap_steps.max / 2;
}
