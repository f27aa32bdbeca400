import type { LRUCache } from "lru-cache";
import type { Caller } from "../../../contract/access.ts";
import type { ProjectRecord, Wait } from "../../../contract/call.ts";
import type { Archive } from "../archive/archive.ts";
import type { BlobSweeper } from "../attachments/sweeper.ts";
import type { Lookups } from "../cross-project/lookups.ts";
import type { Outbox } from "../cross-project/outbox.ts";
import type { AgentRow, MessageRow, UnreadCounts } from "../schema.ts";
import type { Indexer } from "../search/indexer.ts";

/** Something that a call or a job can wait on. A change to a queue wakes one waiter, and any other all. */
export type WakeKey =
  `${"mail" | "answers" | "reservation" | "wait" | "queue" | "outbox" | "blob"}:${string | number}`;

/** One synchronous transaction. Rules are handed the time, and throw to roll back. */
export interface Tx {
  sql: SqlStorage;
  nowMs: number;
  project: ProjectRecord;
  /** Agents by name key, and their counts by id, kept from call to call. A rollback empties both. */
  recentAgents: LRUCache<string, AgentRow>;
  recentUnread: LRUCache<number, UnreadCounts>;
  /** The event that its first one follows in the log. */
  afterSeq: number;
  /** Spares each message of a batch the search for the one before it. */
  lastPosted?: Pick<MessageRow, "id" | "createdAtUs">;
  /** It redoes what archived events record, so it logs nothing of its own. */
  replaying?: boolean;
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

/** What lies outside the object's own tables. */
export interface Services {
  env: Env;
  history: Indexer;
  archive: Archive;
  outbox: Outbox;
  blobs: BlobSweeper;
}

/** A transaction on behalf of a caller. */
export interface CallTx extends Tx {
  services: Services;
  caller: Caller;
  /** The call changes nothing. */
  reads: boolean;
  /** The name that the call acts under, and that agent if it is registered. */
  actorName: string | undefined;
  actor: AgentRow | undefined;
  root: string | undefined;
  projectWarnings: string[] | undefined;
  /** What other projects have said about the addresses that the call names there. */
  lookups: Lookups;
  /** Set if the call is one try of a wait. */
  wait: Wait | undefined;
  /** A rule that found nothing yet names what must change first. */
  awaits: WakeKey | undefined;
}

export function scheduleAt(tx: Tx, dueAtMs: number): void {
  tx.dueAtMs = Math.min(tx.dueAtMs, dueAtMs);
}

/** Something that happens when its time comes, such as an expiry. */
export interface TimedJob {
  nextDueAtMs(database: { sql: SqlStorage }): number | undefined;
  /** Does a bounded part of what is due. */
  runDue(tx: Tx): void;
}

/** Work for the alarm that waits on another store or project. */
export interface BackgroundJob {
  readonly dueAtMs: number;
  /** Does up to this many bounded batches. It reschedules itself on failure, and never throws. */
  catchUp(batches: number): Promise<unknown>;
}
