import { randomBytes } from "node:crypto";
import { and, eq, lte } from "drizzle-orm";
import { idempotencyConflict, RECEIPT_MS } from "../common/idempotency.ts";
import { MailError } from "../contract/errors.ts";
import { inDirectory } from "./database.ts";
import { receipts } from "./schema.ts";

export interface Retry {
  keyId: string;
  idempotencyKey: string;
  fingerprint: string;
}

/**
 * Runs a directory write with a random seed that every retry of it gets again. The write draws
 * all its randomness from the seed, so repeating it changes nothing and no result is stored.
 */
export async function withSeed<Result>(
  env: Env,
  retry: Retry | undefined,
  write: (seed: string) => Result | Promise<Result>,
): Promise<Result> {
  const seed = randomBytes(32).toString("base64url");
  if (!retry) return write(seed);
  const same = and(
    eq(receipts.keyId, retry.keyId),
    eq(receipts.idempotencyKey, retry.idempotencyKey),
  );
  const [, , [first]] = await inDirectory(env, (db) =>
    db.batch([
      db.delete(receipts).where(lte(receipts.expiresAtMs, Date.now())),
      db
        .insert(receipts)
        .values({ ...retry, seed, expiresAtMs: Date.now() + RECEIPT_MS })
        .onConflictDoNothing(),
      db.select().from(receipts).where(same),
    ]),
  );
  if (first?.fingerprint !== retry.fingerprint) throw idempotencyConflict(retry.idempotencyKey);
  try {
    return await write(first.seed);
  } catch (error) {
    // A refusal leaves the key free. After an outage the write may have happened, so it stays.
    if (first.seed === seed && error instanceof MailError && !error.toJSON().retryable) {
      await inDirectory(env, (db) => db.delete(receipts).where(same));
    }
    throw error;
  }
}
