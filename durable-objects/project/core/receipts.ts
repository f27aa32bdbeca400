import { and, eq, gt, inArray, lte } from "drizzle-orm";
import { fingerprintOf, idempotencyConflict, RECEIPT_MS } from "../../../common/idempotency.ts";
import { nameKey } from "../../../contract/access.ts";
import type { Answer, Call } from "../../../contract/call.ts";
import { upsertInto } from "./queries.ts";
import { receipts } from "./schema.ts";
import { db, type Params, statement } from "./statement.ts";
import type { Tx } from "./tx.ts";

const find = statement((p: Params<{ key: string; nowMs: number }>) =>
  db
    .select()
    .from(receipts)
    .where(and(eq(receipts.key, p.key), gt(receipts.expiresAtMs, p.nowMs))),
);
const save = upsertInto(receipts);
// Each new receipt clears two old ones, so the table shrinks without an alarm on an idle project.
const clearExpired = statement((p: Params<{ nowMs: number }>) => {
  const expired = db
    .select({ key: receipts.key })
    .from(receipts)
    .where(lte(receipts.expiresAtMs, p.nowMs))
    .limit(2);
  return db.delete(receipts).where(inArray(receipts.key, expired));
});

/** Runs a write once per idempotency key, and gives its first answer to every repeat. */
export function once(tx: Tx, call: Call, write: () => Answer): Answer {
  if (call.idempotencyKey === undefined) return write();
  // Agents choose keys without asking each other, so each has its own. With no agent named,
  // the connection's key is the owner: nobody else may collect that answer.
  const owner = call.actor === undefined ? `@${call.caller.keyId}` : nameKey(call.actor);
  const key = `${owner} ${call.idempotencyKey}`;
  const fingerprint = fingerprintOf(call.operation, call.input);
  const first = find.get(tx, { key, nowMs: tx.nowMs });
  if (first) {
    if (first.fingerprint !== fingerprint) throw idempotencyConflict(call.idempotencyKey);
    return { json: first.result, repeated: true };
  }
  if (call.repeatWith) return { json: "null", pending: true };
  const answer = write();
  if (!answer.conflict && !answer.pending) {
    clearExpired.run(tx, { nowMs: tx.nowMs });
    save.run(tx, { key, fingerprint, expiresAtMs: tx.nowMs + RECEIPT_MS, result: answer.json });
  }
  return answer;
}
