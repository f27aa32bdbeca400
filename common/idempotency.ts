import { createHash } from "node:crypto";
import { stringify } from "safe-stable-stringify";
import type { Arguments } from "../contract/call.ts";
import { MailError, quoted } from "../contract/errors.ts";

/** How long an idempotency key is remembered. */
export const RECEIPT_MS = 24 * 3600 * 1000;

/** Equal for two calls exactly when they ask for the same thing. */
export function fingerprintOf(operation: string, input: Arguments): string {
  return createHash("sha256")
    .update(stringify([operation, input]))
    .digest("base64url");
}

export function idempotencyConflict(key: string): MailError {
  return new MailError(
    "IDEMPOTENCY_CONFLICT",
    `idempotency_key ${quoted(key)} was used for a different call in the last 24 hours. Repeat that call unchanged, or use a new key.`,
  );
}
