import { isNull } from "drizzle-orm";
import { dueBy, leastOf } from "../core/queries.ts";
import type { TimedJob } from "../core/tx.ts";
import { nameInNotice } from "../mail/file-notices.ts";
import { listForNotice, notify } from "../mail/post.ts";
import { endReservation } from "./records.ts";
import { reservations } from "./schema.ts";

const EXPIRIES_PER_RUN = 1000;

const due = dueBy(
  reservations,
  reservations.expiresAtMs,
  EXPIRIES_PER_RUN,
  isNull(reservations.ending),
);

export const expireReservations: TimedJob = {
  nextDueAtMs: leastOf(reservations.expiresAtMs, isNull(reservations.ending)),

  runDue(tx) {
    const expired = due.all(tx, { nowMs: tx.nowMs });
    for (const reservation of expired) endReservation(tx, reservation, "expired");
    // The program that held a tied one has gone, and its agent has nothing to reserve again.
    const missed = expired.filter(({ tied }) => !tied);
    for (const [first, ...rest] of Map.groupBy(missed, ({ agentId }) => agentId).values()) {
      if (!first) continue;
      const patterns = [first, ...rest].map(({ pattern }) => pattern);
      notify(
        tx,
        { id: first.agentId, name: first.agent },
        {
          subject: `[file-reservations] Expired: ${nameInNotice(first.pattern)}${rest.length ? ` (+${rest.length} more)` : ""}`,
          body: `Reserve these again before you edit them:\n\n${listForNotice(patterns)}`,
          importance: "low",
        },
      );
    }
  },
};
