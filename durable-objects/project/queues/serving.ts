import { and, count, eq, isNotNull, lt, lte, notInArray, or, sql } from "drizzle-orm";
import { count as counted } from "../../../contract/brief.ts";
import { sessionsOf } from "../agents/presence.ts";
import { type SessionRow, sessions } from "../agents/schema.ts";
import type { Notice } from "../core/notice.ts";
import { asLimit, leastOf, selectBy, upsertInto } from "../core/queries.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import { scheduleAt, type TimedJob, type Tx } from "../core/tx.ts";
import { claimIdOf } from "./claim-id.ts";
import { queues, sessionQueues, tasks } from "./schema.ts";

// How sessions hear of tasks. Every idle session that serves a queue is told to ask, and only as
// many as there are tasks get an offer, which starts a turn. So one that can't be woken, and never
// asks, holds no task up.

declare module "../core/tx.ts" {
  interface Tx {
    /** The queues whose sessions it has already told of a ready task. */
    announcedQueues?: Set<string>;
  }
}

type Row = typeof sessionQueues.$inferSelect;

/** A session that was woken has this long to claim, before another is. */
const OFFER_MS = 60_000;
/** A row outlives its session, which may come back after a lost network. */
const KEPT_MS = 7 * 24 * 3600_000;

const save = upsertInto(sessionQueues);
const find = selectBy(sessionQueues, "queue", "sessionId");
const ofQueue = selectBy(sessionQueues, "queue");
const ofSession = selectBy(sessionQueues, "sessionId");
const queueNamed = selectBy(queues, "name");
const markUnheard = statement((p: Params<{ queue: string }>) =>
  db
    .update(sessionQueues)
    .set({ told: 0, woken: 0 })
    .where(
      and(
        eq(sessionQueues.queue, p.queue),
        or(eq(sessionQueues.told, 1), eq(sessionQueues.woken, 1)),
      ),
    ),
);
const dropOld = statement((p: Params<{ beforeMs: number }>) =>
  db
    .delete(sessionQueues)
    .where(
      and(
        notInArray(sessionQueues.sessionId, db.select({ id: sessions.id }).from(sessions)),
        or(eq(sessionQueues.serves, 0), lt(sessionQueues.addedAtMs, p.beforeMs)),
      ),
    ),
);
const lapsedOffers = statement((p: Params<{ nowMs: number }>) =>
  db.select().from(sessionQueues).where(lte(sessionQueues.offerEndsAtMs, p.nowMs)),
);
const offersIn = statement((p: Params<{ queue: string }>) =>
  db
    .select({ offers: count() })
    .from(sessionQueues)
    .where(and(eq(sessionQueues.queue, p.queue), isNotNull(sessionQueues.offerEndsAtMs))),
);
// A ready task's rank is 0 only if its importance is low, which wakes nobody.
const wakingTasks = statement((p: Params<{ queue: string; limit: number }>) =>
  db
    .select({ one: sql`1` })
    .from(tasks)
    .where(and(eq(tasks.queue, p.queue), eq(tasks.state, "ready"), lt(tasks.rank, 0)))
    .limit(asLimit(p.limit)),
);
export const claimsOfSession = selectBy(tasks, "sessionId");

export function readyCountOf(database: Database, queue: string): number {
  return queueNamed.get(database, { name: queue })?.ready ?? 0;
}

function tellIdleServers(tx: Tx, queue: string): void {
  for (const { sessionId, serves, woken, offerEndsAtMs } of ofQueue.all(tx, { queue })) {
    const isIdle = sessionsOf(tx).get(sessionId)?.state === "idle";
    if (serves && isIdle && !woken && offerEndsAtMs === null) tx.changed.push(`news:${sessionId}`);
  }
}

/** A task has become ready. */
export function announceReady(tx: Tx, queue: string): void {
  if (sessionsOf(tx).size === 0 || tx.announcedQueues?.has(queue)) return;
  tx.announcedQueues = (tx.announcedQueues ?? new Set()).add(queue);
  markUnheard.run(tx, { queue });
  tellIdleServers(tx, queue);
}

function add(tx: Tx, sessionId: string, queue: string, serves: boolean): void {
  dropOld.run(tx, { beforeMs: tx.nowMs - KEPT_MS });
  const unheard = { told: 0, woken: 0, reminded: 0, offerEndsAtMs: null, offerHeard: 0 };
  save.run(tx, { queue, sessionId, serves: Number(serves), addedAtMs: tx.nowMs, ...unheard });
  // Its next news says that it has queues, and so must ask at each turn.
  tx.changed.push(`news:${sessionId}`);
}

/** For a session that starts with this queue set. One that has since stopped serving it stays so. */
export function startServing(tx: Tx, sessionId: string, queue: string): void {
  if (!find.get(tx, { queue, sessionId })) add(tx, sessionId, queue, true);
}

/** The session has asked for a task. Once that is done, it should hear of those that are left. */
export function noteClaim(tx: Tx, sessionId: string, queue: string, serve?: boolean): void {
  const row = find.get(tx, { queue, sessionId });
  if (!row) {
    add(tx, sessionId, queue, serve ?? false);
    return;
  }
  const serves = Number(serve ?? row.serves);
  if (row.told || row.woken || row.reminded || row.offerEndsAtMs || serves !== row.serves)
    save.run(tx, { ...row, serves, told: 0, woken: 0, reminded: 0, offerEndsAtMs: null });
}

function withdrawOffer(tx: Tx, row: Row): void {
  // An offer that never reached the model does not count as its turn.
  const woken = row.woken & row.offerHeard;
  if (row.offerEndsAtMs !== null) save.run(tx, { ...row, woken, offerEndsAtMs: null });
  if (readyCountOf(tx, row.queue) > 0) tellIdleServers(tx, row.queue);
}

/** The session is idle or gone, so a task that it was woken for and left goes to another. */
export function withdrawOffers(tx: Tx, sessionId: string): void {
  for (const row of ofSession.all(tx, { sessionId })) if (row.serves) withdrawOffer(tx, row);
}

export const lapseOffers: TimedJob = {
  nextDueAtMs: leastOf(sessionQueues.offerEndsAtMs),
  runDue(tx) {
    for (const row of lapsedOffers.all(tx, { nowMs: tx.nowMs })) withdrawOffer(tx, row);
  },
};

function waiting(tx: Tx, queue: string): string {
  return `Queue ${queue} has ${counted(readyCountOf(tx, queue), "task")} waiting.`;
}

function offerNotice(tx: Tx, { queue, offerEndsAtMs }: Row): Notice {
  const text = `${waiting(tx, queue)} You serve it: take one with claim_task, do it, and end it with finish_task. This notice is automatic.`;
  return { id: `offer ${queue} ${offerEndsAtMs}`, text, wakes: true };
}

function offer(tx: Tx, row: Row): Notice[] {
  const { queue } = row;
  if (!row.serves || row.woken) return [];
  const { offers } = offersIn.one(tx, { queue });
  if (wakingTasks.all(tx, { queue, limit: offers + 1 }).length <= offers) return [];
  const offered = { ...row, woken: 1, offerEndsAtMs: tx.nowMs + OFFER_MS, offerHeard: 0 };
  save.run(tx, offered);
  scheduleAt(tx, offered.offerEndsAtMs);
  return [offerNotice(tx, offered)];
}

/** The notice that starts a turn, if there is work for this session. It has one task at a time. */
function reasonToWork(tx: Tx, sessionId: string, rows: Row[]): Notice[] {
  const [held] = claimsOfSession.all(tx, { sessionId });
  if (held) {
    // An idle session's claim lapses, and the work would then be done twice.
    const text = `Task #${held.id} is still yours (claim_id ${claimIdOf(held)}). If you are done with it, call finish_task, or it will be offered again.`;
    return rows
      .filter(({ queue, serves, reminded }) => queue === held.queue && serves && !reminded)
      .map(({ queue }) => ({ id: `claim ${queue}`, text, wakes: true }));
  }
  const open = rows.find(({ offerEndsAtMs }) => offerEndsAtMs !== null);
  if (open) return open.offerHeard || !readyCountOf(tx, open.queue) ? [] : [offerNotice(tx, open)];
  return Iterator.from(rows)
    .flatMap((row) => offer(tx, row))
    .take(1)
    .toArray();
}

function mention(tx: Tx, { queue, told }: Row): Notice[] {
  if (told || readyCountOf(tx, queue) === 0) return [];
  const text = `${waiting(tx, queue)} When you are free, claim_task takes one.`;
  return [{ id: `tasks ${queue}`, text, wakes: false }];
}

/** What a session is told of its queues: as a turn starts, or when it could start another. */
export function queueNews(
  tx: Tx,
  { id: sessionId }: SessionRow,
  moment: "turn" | "waking" | undefined,
): { notices: Notice[]; hasQueues: boolean } {
  const rows = ofSession.all(tx, { sessionId });
  const hasQueues = rows.length > 0;
  if (moment === "turn") return { notices: rows.flatMap((row) => mention(tx, row)), hasQueues };
  const isOffered = hasQueues && moment === "waking";
  return { notices: isOffered ? reasonToWork(tx, sessionId, rows) : [], hasQueues };
}

export function acknowledgeQueueNotices(tx: Tx, { id }: SessionRow, heard: Set<string>): void {
  for (const row of ofSession.all(tx, { sessionId: id })) {
    if (heard.has(offerNotice(tx, row).id)) save.run(tx, { ...row, told: 1, offerHeard: 1 });
    else if (heard.has(`claim ${row.queue}`)) save.run(tx, { ...row, reminded: 1 });
    else if (heard.has(`tasks ${row.queue}`)) save.run(tx, { ...row, told: 1 });
  }
}
