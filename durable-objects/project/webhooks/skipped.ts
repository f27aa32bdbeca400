import { and, eq, gt, isNull, or } from "drizzle-orm";
import { deleteBy, upsertInto } from "../core/queries.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import { skippedEvents as skipped, type WebhookRow } from "./schema.ts";

const record = upsertInto(skipped);
export const forgetSkip = deleteBy(skipped, "webhookId", "seq");
export const forgetSkips = deleteBy(skipped, "webhookId");

export const skipsAfter = statement((p: Params<{ webhookId: string; seq: number }>) =>
  db
    .select()
    .from(skipped)
    .where(and(eq(skipped.webhookId, p.webhookId), gt(skipped.seq, p.seq)))
    .orderBy(skipped.seq),
);

/** Marks one skipped event to be sent again, or with a null `seq` all of them. */
export const markForResend = statement((p: Params<{ webhookId: string; seq: number | null }>) =>
  db
    .update(skipped)
    .set({ resend: 1 })
    .where(
      and(
        eq(skipped.webhookId, p.webhookId),
        eq(skipped.resend, 0),
        or(isNull(p.seq), eq(skipped.seq, p.seq)),
      ),
    )
    .returning({ seq: skipped.seq }),
);

/** The first event from `firstSeq` on that is marked to be sent again. */
export function nextResend(
  database: Database,
  { id }: WebhookRow,
  firstSeq: number,
): number | null {
  const rows = skipsAfter.stream(database, { webhookId: id, seq: firstSeq - 1 });
  return rows.find(({ resend }) => resend === 1)?.seq ?? null;
}

/** Records that an event was given up, for the webhook's last failure. */
export function skip(database: Database, hook: WebhookRow, seq: number): WebhookRow {
  record.run(database, { webhookId: hook.id, seq, error: hook.failure ?? "", resend: 0 });
  return { ...hook, skipped: hook.skipped + 1 };
}
