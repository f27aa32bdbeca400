import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import { deltaOf, varint } from "./delta.ts";
import { ID_BYTES, type ObjectType } from "./objects.ts";

// A pack is a header, its entries and a checksum. An entry names its delta base by id and not by
// position, so the entries of consecutive packs can be joined into one without being opened.

const HEADER_BYTES = 12;
/** What a pack adds to its entries. */
export const FRAME_BYTES = HEADER_BYTES + ID_BYTES;

const TYPE_CODES = { commit: 1, tree: 2, blob: 3, delta: 7 } as const;
const READ_BYTES = 256 * 1024;

/** An object that an earlier commit holds. */
export interface Base {
  id: string;
  content: Uint8Array;
}

/** Part of a stored pack's entries. */
export interface Slice {
  key: string;
  offset: number;
  length: number;
}

function packHeader(objects: number): Buffer {
  const header = Buffer.from("PACK\0\0\0\x02\0\0\0\0", "latin1");
  header.writeUInt32BE(objects, 8);
  return header;
}

function entryHeader(type: keyof typeof TYPE_CODES, size: number): Uint8Array {
  const first = (TYPE_CODES[type] << 4) | (size & 0x0f);
  return size < 0x10 ? Uint8Array.of(first) : Uint8Array.of(first | 0x80, ...varint(size >>> 4));
}

/** Calls wait while this runs, so it takes the fastest level and buffers no larger than needed. */
function compress(content: Uint8Array): Uint8Array {
  const windowBits = Math.min(Math.max(32 - Math.clz32(content.length + 262), 9), 15);
  const chunkSize = content.length + 64;
  return deflateSync(content, { level: 1, windowBits, memLevel: windowBits - 7, chunkSize });
}

/** Collects one batch's objects. Git refuses a pack that holds an object twice. */
export class PackWriter {
  objects = 0;
  readonly #parts: Uint8Array[] = [];

  /** Stores a delta against `base` if that is smaller, and says whether it did. */
  add(type: ObjectType, content: Uint8Array, base?: Base): boolean {
    this.objects += 1;
    const delta = base && deltaOf(base.content, content);
    if (delta && delta.length + ID_BYTES < content.length) {
      const baseId = Buffer.from(base.id, "hex");
      this.#parts.push(entryHeader("delta", delta.length), baseId, compress(delta));
      return true;
    }
    this.#parts.push(entryHeader(type, content.length), compress(content));
    return false;
  }

  finish(): Buffer {
    const pack = Buffer.concat([packHeader(this.objects), ...this.#parts, Buffer.alloc(ID_BYTES)]);
    const checksum = createHash("sha1").update(pack.subarray(0, -ID_BYTES)).digest();
    pack.set(checksum, pack.length - ID_BYTES);
    return pack;
  }
}

async function* read(bucket: R2Bucket, { key, offset, length }: Slice): AsyncGenerator<Uint8Array> {
  const stored = await bucket.get(key, { range: { offset: HEADER_BYTES + offset, length } });
  if (!stored) throw new Error(`The pack ${key} is missing.`);
  const reader = stored.body.getReader({ mode: "byob" });
  try {
    for (let left = length; left > 0; ) {
      const wanted = Math.min(left, READ_BYTES);
      const { value } = await reader.readAtLeast(wanted, new Uint8Array(wanted));
      if (!value?.length) throw new Error(`The pack ${key} is cut short.`);
      left -= value.length;
      yield value;
    }
  } finally {
    // An unfinished body would keep one of the six connections.
    await reader.cancel();
  }
}

/** One pack of the `objects` entries in `slices`, read from R2 one slice at a time. */
export async function* joinPacks(
  bucket: R2Bucket,
  objects: number,
  slices: Iterable<Slice> | AsyncIterable<Slice>,
): AsyncGenerator<Uint8Array> {
  const header = packHeader(objects);
  const checksum = createHash("sha1").update(header);
  yield header;
  for await (const slice of slices) {
    for await (const chunk of read(bucket, slice)) {
      checksum.update(chunk);
      yield chunk;
    }
  }
  yield checksum.digest();
}

/** Takes each chunk only when the reader asks, so a slow reader holds no more than one. */
export function streamOf(chunks: AsyncGenerator<Uint8Array>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const next = await chunks.next();
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    async cancel() {
      await chunks.return(undefined);
    },
  });
}
