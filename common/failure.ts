import { type ErrorBody, MailError } from "../contract/errors.ts";
import { logFailure } from "./log.ts";

/** Anything but a `MailError` is our fault: it is logged, and the caller learns nothing of it. */
export function toErrorBody(error: unknown): ErrorBody {
  if (error instanceof MailError) return error.toJSON();
  logFailure("call.failed", error instanceof Error ? error.stack : error);
  return new MailError(
    "INTERNAL",
    "The server failed on this call. Its log has the cause.",
  ).toJSON();
}
