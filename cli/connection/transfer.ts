import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { unreachable } from "../../client/error.ts";
import type { Result } from "../../client/index.ts";
import { withRetries } from "../../client/retry.ts";
import { CliError, codeOf } from "../system/exit.ts";
import type { Client } from "./client.ts";

/** Hears how many bytes this try has moved so far. */
type OnBytes = (bytes: number) => void;

async function* counted(chunks: AsyncIterable<Buffer>, onBytes?: OnBytes): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    yield chunk;
    bytes += chunk.length;
    onBytes?.(bytes);
  }
}

export function uploadFile(
  mail: Client,
  path: string,
  onBytes?: OnBytes,
): Promise<Result<"upload_attachment">> {
  return mail.upload(() => counted(createReadStream(path), onBytes));
}

export async function hashOfFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

/** The file appears whole and with the right hash, or not at all. */
export async function downloadFile(
  mail: Client,
  sha256: string,
  path: string,
  onBytes?: OnBytes,
): Promise<void> {
  const draft = join(dirname(path), `.agent-mail-${process.pid}.part`);
  try {
    // The client's own retries end once an answer has begun.
    await withRetries({ retries: 2 }, async () => {
      const { body } = await mail.download(sha256);
      await pipeline(counted(body, onBytes), createWriteStream(draft)).catch((error: unknown) => {
        if (codeOf(error) !== "ECONNRESET") throw error;
        throw unreachable("The download was cut off. Try again.", true, error);
      });
    });
    if ((await hashOfFile(draft)) !== sha256) {
      throw new CliError(`What came for ${path} does not have the hash ${sha256}. Try again.`);
    }
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}
