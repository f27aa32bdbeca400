import { createHash } from "node:crypto";
import { attachmentKey, inBucket, uploadUnfinished, written } from "../../common/bucket.ts";
import { type Attaching, uploadAttachment } from "../../contract/attachments.ts";
import type { Answer, Call } from "../../contract/call.ts";
import { MailError } from "../../contract/errors.ts";
import { enforceLimit } from "../../contract/limits.ts";
import { askProject } from "./stub.ts";

/** The least that R2 takes for a part of a multipart upload, and the most that an upload buffers. */
const PART_BYTES = 5 * 1024 * 1024;

function register(env: Env, call: Call, sha256: string, bytes: number): Promise<Answer> {
  return askProject(env, {
    ...call,
    operation: uploadAttachment.name,
    actor: undefined,
    input: { sha256, bytes },
  });
}

/** R2 takes one write a second for a key, and whoever wrote this one first wrote the same bytes. */
async function putOnce(
  env: Env,
  key: string,
  bytes: number,
  content: () => Promise<Uint8Array | ReadableStream | null>,
): Promise<void> {
  if (await env.ARCHIVE.head(key)) return;
  try {
    await written(bytes, env.ARCHIVE.put(key, await content()));
  } catch (error) {
    if (!(await env.ARCHIVE.head(key))) throw error;
  }
}

/** Whole parts and then the rest. A plain reader would give 4 KB at a time, at a cost for each. */
async function* partsOf(request: Request): AsyncGenerator<Uint8Array> {
  const reader = request.body?.getReader({ mode: "byob" });
  const room = Math.min(Number(request.headers.get("content-length")) || PART_BYTES, PART_BYTES);
  for (let total = 0; reader; ) {
    const { value } = await reader.readAtLeast(room, new Uint8Array(room));
    if (!value?.length) return;
    total += value.length;
    enforceLimit("attachment_bytes", total, "The attachment");
    yield value;
  }
}

/** Stores a request's body under its hash, which for a large one is known only once it is in R2. */
export async function upload(env: Env, call: Call, request: Request): Promise<Answer> {
  enforceLimit("attachment_bytes", Number(request.headers.get("content-length")), "The attachment");
  const hash = createHash("sha256");
  let bytes = 0;
  let last: Uint8Array | undefined;
  let multipart: R2MultipartUpload | undefined;
  const stored: R2UploadedPart[] = [];
  async function storePart(part: Uint8Array): Promise<void> {
    multipart ??= await env.ARCHIVE.createMultipartUpload(
      `${call.project.uid}/uploads/${crypto.randomUUID()}`,
    );
    stored.push(await written(part.byteLength, multipart.uploadPart(stored.length + 1, part)));
  }

  return inBucket(async () => {
    let completed = false;
    try {
      for await (const part of partsOf(request)) {
        if (last) await storePart(last);
        hash.update(part);
        bytes += part.byteLength;
        last = part;
      }
      const sha256 = hash.digest("hex");
      if ((call.input.sha256 ?? sha256) !== sha256) {
        throw new MailError(
          "INVALID_ARGUMENT",
          `The body's hash is ${sha256}, not the sha256 given. Upload it again.`,
        );
      }
      const answer = await register(env, call, sha256, bytes);
      // A receipt registers nothing, and no sweep would find bytes that were stored on its word.
      if (answer.repeated)
        await register(env, { ...call, idempotencyKey: undefined }, sha256, bytes);
      await putOnce(env, attachmentKey(call.project, sha256), bytes, async () => {
        if (!multipart || !last) return last ?? null;
        await storePart(last);
        await multipart.complete(stored);
        completed = true;
        const whole = await env.ARCHIVE.get(multipart.key);
        if (!whole) throw new Error("A completed upload is missing.");
        return whole.body;
      });
      return answer;
    } finally {
      if (multipart) await (completed ? env.ARCHIVE.delete(multipart.key) : multipart.abort());
    }
  });
}

/** Whatever its type, a browser saves it and never shows it: it would run in this server's origin. */
export async function download(env: Env, call: Call): Promise<Response> {
  const { sha256 }: { sha256: string } = JSON.parse((await askProject(env, call)).json);
  const stored = await inBucket(() => env.ARCHIVE.get(attachmentKey(call.project, sha256)));
  if (!stored) throw uploadUnfinished(sha256);
  return new Response(stored.body, {
    headers: {
      "content-type": "application/octet-stream",
      "content-disposition": `attachment; filename="${sha256}"`,
      "content-security-policy": "default-src 'none'; sandbox",
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    },
  });
}

/** Leaves only the file's hash in the call, and gives its content if that came inline. */
function takeContent(file: Attaching): { sha256: string; content?: Buffer } {
  if (file.sha256 !== undefined) return { sha256: file.sha256 };
  const content =
    file.text === undefined ? Buffer.from(file.base64 ?? "", "base64") : Buffer.from(file.text);
  enforceLimit("inline_bytes", content.byteLength, `Attachment '${file.name}'`);
  const sha256 = createHash("sha256").update(content).digest("hex");
  if (file.text !== undefined) file.media_type ??= "text/plain";
  Object.assign(file, { sha256, text: undefined, base64: undefined });
  return { sha256, content };
}

/** Makes sure that each of a call's attachments is in R2, and leaves only its hash in the call. */
export async function storeAttachments(env: Env, call: Call, files: Attaching[]): Promise<void> {
  enforceLimit("attachments", files.length, "The call");
  const taken = files.map(takeContent);
  // A retry stores nothing, since its message may have been erased meanwhile.
  const repeatWith = taken.map(({ sha256 }) => sha256);
  if (
    call.idempotencyKey !== undefined &&
    !(await askProject(env, { ...call, repeatWith })).pending
  )
    return;
  for (const { sha256, content } of taken) {
    const key = attachmentKey(call.project, sha256);
    await inBucket(async () => {
      if (content) {
        await register(env, { ...call, idempotencyKey: undefined }, sha256, content.byteLength);
        await putOnce(env, key, content.byteLength, async () => content);
      } else if (!(await env.ARCHIVE.head(key))) throw uploadUnfinished(sha256);
    });
  }
}
