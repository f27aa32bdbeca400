import { and, desc, eq, gt, inArray, lt } from "drizzle-orm";
import { agents } from "../agents/schema.ts";
import { eventAt, eventField } from "../core/log.ts";
import { updateBy } from "../core/queries.ts";
import { events } from "../core/schema.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Store } from "../core/store.ts";
import type { Services, Tx } from "../core/tx.ts";
import { newestMessage } from "../mail/messages.ts";
import { messages } from "../mail/schema.ts";

// Times rise with ids, so a message that is dated in the future would take all later mail there too.

/** Two machines' clocks may differ by this much. */
const SLACK_MS = 60_000;

const restoreEvents = statement(() =>
  db.select().from(events).where(eq(events.type, "project.restored")).orderBy(desc(events.seq)),
);
const lowerEvents = statement((p: Params<{ seq: number; atMs: number; latestMs: number }>) =>
  db
    .update(events)
    .set({ atMs: p.atMs })
    .where(and(lt(events.seq, p.seq), gt(events.atMs, p.latestMs))),
);
const lowerActivity = statement((p: Params<{ atMs: number; latestMs: number }>) =>
  db.update(agents).set({ activeAtMs: p.atMs }).where(gt(agents.activeAtMs, p.latestMs)),
);
const sends = statement(() =>
  db
    .select({ id: messages.id, createdAtUs: messages.createdAtUs, loggedAtMs: events.atMs })
    .from(events)
    .crossJoin(messages)
    .where(
      and(
        inArray(events.type, ["message.sent", "message.delayed"]),
        eq(messages.id, eventField("id")),
      ),
    )
    .orderBy(events.seq),
);
const redate = updateBy(messages, ["id"], ["createdAtUs"]);

export function hasFutureMail(store: Store): boolean {
  const tx = store.begin();
  return !store.restoring && newestMessage(tx).createdAtUs > (tx.nowMs + SLACK_MS) * 1000;
}

/** Gives each message that is dated after its own event the time of that event. */
function redateMail(tx: Tx): void {
  let previousUs = 0;
  for (const { id, createdAtUs, loggedAtMs } of sends.stream(tx)) {
    const isAhead = createdAtUs > (loggedAtMs + SLACK_MS) * 1000;
    previousUs = isAhead ? Math.max(loggedAtMs * 1000, previousUs + 1) : createdAtUs;
    if (isAhead) redate.run(tx, { id, createdAtUs: previousUs });
  }
}

/**
 * Moves what a restore or an import dated after its own end back to that end. It goes by the log and
 * not by the clock, so that a server whose clock has jumped back changes nothing.
 */
export function mendFutureDates(tx: Tx, services: Pick<Services, "history" | "archive">): void {
  const createdAtMs = eventAt.get(tx, { seq: 1 })?.atMs ?? 0;
  let lowered = 0;
  for (const { seq, atMs } of restoreEvents.all(tx)) {
    // A restore that ended before the project began had the wrong clock itself.
    if (atMs < createdAtMs) continue;
    lowered += lowerEvents.run(tx, { seq, atMs, latestMs: atMs + SLACK_MS }).rowsWritten;
  }
  if (lowered === 0) return;
  redateMail(tx);
  lowerActivity.run(tx, { atMs: tx.nowMs, latestMs: tx.nowMs + SLACK_MS });
  tx.caches.clear();
  services.history.rebuild();
  services.archive.restart();
}
