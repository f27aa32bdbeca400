import { sql } from "drizzle-orm";
import type { TimedJob } from "../core/tx.ts";
import { param, statement } from "../core/untyped.ts";
import { listForNotice, notify } from "../mail/post.ts";
import { endReservation } from "./records.ts";
import type { ReservationRow } from "./schema.ts";

const EXPIRIES_PER_RUN = 1000;

const due = statement(sql<ReservationRow>`select * from reservations
  where ending is null and expiresAtMs <= ${param("nowMs")}
  order by expiresAtMs limit ${EXPIRIES_PER_RUN}`);
const earliest = statement(
  sql<{
    atMs: number | null;
  }>`select min(expiresAtMs) as atMs from reservations where ending is null`,
);

export const expireReservations: TimedJob = {
  nextDueAtMs: (database) => earliest.one(database).atMs ?? undefined,

  runDue(tx) {
    const expired = due.all(tx, { nowMs: tx.nowMs });
    for (const reservation of expired) endReservation(tx, reservation, "expired");
    for (const [first, ...rest] of Map.groupBy(expired, ({ agentId }) => agentId).values()) {
      if (!first) continue;
      const patterns = [first, ...rest].map(({ pattern }) => pattern);
      notify(
        tx,
        { id: first.agentId, name: first.agent },
        {
          subject: `[file-reservations] Expired: ${first.pattern}${rest.length ? ` (+${rest.length} more)` : ""}`,
          body: `Reserve these again before you edit them:\n\n${listForNotice(patterns)}`,
          importance: "low",
        },
      );
    }
  },
};
