import { MailError } from "../contract/errors.ts";
import { logFailure } from "./log.ts";
import { within } from "./timeout.ts";

const WRITE_TIMEOUT_MS = 10_000;
const SLOWEST_BYTES_PER_MS = 1000;

/** Where a project's attachment is in R2. */
export function attachmentKey({ uid }: { uid: string }, hash: string): string {
  return `${uid}/attachments/${hash}`;
}

/** Waits for a write of this size to R2. The local one never answers once the disk is full. */
export function written<Result>(bytes: number, write: Promise<Result>): Promise<Result> {
  return within(WRITE_TIMEOUT_MS + bytes / SLOWEST_BYTES_PER_MS, "R2", write);
}

/** Turns a failure of R2 into a refusal that the caller can retry. */
export async function inBucket<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof MailError) throw error;
    logFailure("attachments.failed", error);
    throw new MailError("UNAVAILABLE", "Attachment storage is not answering. Try again shortly.");
  }
}

export function uploadUnfinished(hash: string): MailError {
  return new MailError(
    "NOT_FOUND",
    `Attachment '${hash}' not found in storage. Upload it first, in this project.`,
  );
}
