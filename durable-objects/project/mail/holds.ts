import { and, eq, gt } from "drizzle-orm";
import { nameKey } from "../../../contract/access.ts";
import type { Named } from "../agents/records.ts";
import { emit } from "../core/log.ts";
import { deleteBy, dueBy, leastOf, selectBy } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { TimedJob, Tx } from "../core/tx.ts";
import { requireHead, summaryOf, threadOf } from "./messages.ts";
import { deliver, listForNotice, notDelivered, notify } from "./post.ts";
import { holds } from "./schema.ts";

const LAPSES_PER_RUN = 1000;

const waiting = statement((p: Params<{ nameKey: string; nowMs: number }>) =>
  db
    .select()
    .from(holds)
    .where(and(eq(holds.nameKey, p.nameKey), gt(holds.expiresAtMs, p.nowMs)))
    .orderBy(holds.messageId),
);
const find = selectBy(holds, "nameKey", "messageId");
const remove = deleteBy(holds, "nameKey", "messageId");
const due = dueBy(holds, holds.expiresAtMs, LAPSES_PER_RUN);

export function hasHeldMail(tx: Tx, name: string): boolean {
  return waiting.stream(tx, { nameKey: nameKey(name), nowMs: tx.nowMs }).some(() => true);
}

export function isHeldFor(tx: Tx, name: string, messageId: number): boolean {
  return (find.get(tx, { nameKey: nameKey(name), messageId })?.expiresAtMs ?? 0) > tx.nowMs;
}

export function dropHold(tx: Tx, name: string, messageId: number): void {
  remove.run(tx, { nameKey: nameKey(name), messageId });
}

export function deliverHeldMail(tx: Tx, agent: Named): void {
  for (const hold of waiting.all(tx, { nameKey: nameKey(agent.name), nowMs: tx.nowMs })) {
    const message = requireHead(tx, hold.messageId);
    remove.run(tx, hold);
    deliver(tx, message, agent.id, hold.kind);
    emit(
      tx,
      "message.delivered",
      { ...summaryOf(message), agent: agent.name },
      { agents: [message.senderId, agent.id], confidential: hold.kind === "bcc" },
    );
  }
}

export const lapseHolds: TimedJob = {
  nextDueAtMs: leastOf(holds.expiresAtMs),

  runDue(tx) {
    const lapsed = Map.groupBy(due.all(tx, { nowMs: tx.nowMs }), (hold) => hold.messageId);
    for (const [id, group] of lapsed) {
      const message = requireHead(tx, id);
      const { senderId, sender, subject } = message;
      tx.changed.push(`answers:${id}`);
      for (const hold of group) {
        remove.run(tx, hold);
        const audience = { agents: [senderId], confidential: hold.kind === "bcc" };
        emit(tx, "message.lapsed", { id, agent: hold.name }, audience);
      }
      // Anyone in the project can read this notice, so it must not name a bcc recipient.
      const names = group.map((hold) => (hold.kind === "bcc" ? "(bcc)" : hold.name));
      notify(
        tx,
        { id: senderId, name: sender },
        {
          subject: notDelivered(subject),
          body: `Message ${id} was held for agents that did not register in time:\n\n${listForNotice(names)}`,
          importance: "normal",
          threadId: threadOf(message),
        },
      );
    }
  },
};
