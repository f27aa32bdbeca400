import { isUtf8 } from "node:buffer";
import { and, eq, gt, isNull, or, sql } from "drizzle-orm";
import { attachmentKey, inBucket, uploadUnfinished } from "../../../common/bucket.ts";
import type * as contract from "../../../contract/attachments.ts";
import type { Attaching, Attachment } from "../../../contract/attachments.ts";
import { MailError } from "../../../contract/errors.ts";
import { limits } from "../../../contract/limits.ts";
import type { ResultOf } from "../../../contract/operation.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { blobs } from "./schema.ts";

type Blob = ResultOf<typeof contract.uploadAttachment>;

/** How long an upload waits for a message to take it. */
const UNUSED_MS = 24 * 3600 * 1000;

const find = statement((p: Params<{ sha256: string; nowMs: number }>) =>
  db
    .select({ sha256: blobs.sha256, bytes: blobs.bytes })
    .from(blobs)
    .where(
      and(eq(blobs.sha256, p.sha256), or(isNull(blobs.deleteAtMs), gt(blobs.deleteAtMs, p.nowMs))),
    ),
);
const register = statement((p: Params<{ sha256: string; bytes: number; deleteAtMs: number }>) =>
  db
    .insert(blobs)
    .values({ sha256: p.sha256, bytes: p.bytes, uses: 0, deleteAtMs: p.deleteAtMs })
    .onConflictDoUpdate({
      target: blobs.sha256,
      set: { deleteAtMs: p.deleteAtMs },
      setWhere: eq(blobs.uses, 0),
    }),
);
const changeUses = statement((p: Params<{ sha256: string; change: number; nowMs: number }>) => {
  const uses = sql`${blobs.uses} + ${p.change}`;
  return db
    .update(blobs)
    .set({ uses, deleteAtMs: sql`case when ${uses} = 0 then ${p.nowMs} end` })
    .where(eq(blobs.sha256, p.sha256))
    .returning({ uses: blobs.uses });
});

/** Comes before the bytes go to R2, so that there is never an object that nothing would delete. */
export function registerBlob(tx: Tx, sweeping: ReadonlySet<string>, blob: Blob): Blob {
  if (sweeping.has(blob.sha256)) {
    throw new MailError(
      "UNAVAILABLE",
      "An unused copy of this file is being deleted. Try again shortly.",
    );
  }
  register.run(tx, { ...blob, deleteAtMs: tx.nowMs + UNUSED_MS });
  tx.changed.push(`blob:${blob.sha256}`);
  return blob;
}

/** The Worker has read the bytes, and passes their hash and size as the input. */
export function registerUpload(tx: CallTx, input: object): Blob {
  return registerBlob(tx, tx.services.blobs.sweeping, input as Blob);
}

export function describeBlob(tx: Tx, { sha256 }: { sha256: string }): Blob {
  const blob = find.get(tx, { sha256, nowMs: tx.nowMs });
  if (blob) return blob;
  throw new MailError(
    "NOT_FOUND",
    `Attachment '${sha256}' not found in project '${tx.project.slug}'. Upload it with POST /v1/projects/${tx.project.slug}/attachments.`,
  );
}

/** The Worker has replaced any inline content with its hash by now. */
export function attachmentFor(tx: Tx, { name, media_type, sha256 = "" }: Attaching): Attachment {
  return {
    name,
    media_type: media_type ?? "application/octet-stream",
    ...describeBlob(tx, { sha256 }),
  };
}

export function useBlob(tx: Tx, sha256: string): void {
  changeUses.one(tx, { sha256, change: 1, nowMs: tx.nowMs });
  tx.changed.push(`blob:${sha256}`);
}

/** Says how many messages still have it. At none, it is deleted from R2. */
export function releaseBlob(tx: Tx, sha256: string): number {
  tx.changed.push(`blob:${sha256}`);
  return changeUses.one(tx, { sha256, change: -1, nowMs: tx.nowMs }).uses;
}

/** A retry may have uploaded again the files of a message that has since been erased. */
export function dropUnused(tx: Tx, hashes: readonly string[]): void {
  for (const sha256 of hashes) {
    changeUses.get(tx, { sha256, change: 0, nowMs: tx.nowMs });
    tx.changed.push(`blob:${sha256}`);
  }
}

export async function readBlob(
  tx: CallTx,
  input: { sha256: string },
): Promise<ResultOf<typeof contract.getAttachment>> {
  const blob = describeBlob(tx, input);
  const { max } = limits.inline_bytes;
  if (blob.bytes > max) {
    throw new MailError(
      "LIMIT_EXCEEDED",
      `The attachment is over the limit of ${max} bytes for a call (inline_bytes). Download it with GET /v1/projects/${tx.project.slug}/attachments/${blob.sha256}.`,
      { limit: "inline_bytes", max },
    );
  }
  const stored = await inBucket(async () =>
    (await tx.services.env.ARCHIVE.get(attachmentKey(tx.project, blob.sha256)))?.arrayBuffer(),
  );
  if (!stored) throw uploadUnfinished(blob.sha256);
  const content = Buffer.from(stored);
  return isUtf8(content)
    ? { ...blob, text: content.toString() }
    : { ...blob, base64: content.toString("base64") };
}
