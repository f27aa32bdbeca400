import { logFailure } from "../../../common/log.ts";
import { FRAME_BYTES, joinPacks, streamOf } from "../../../git/pack.ts";
import type { Upkeep } from "../core/follower.ts";
import type { Packs } from "./packs.ts";
import type { PackRow } from "./schema.ts";
import { stateOf, updateState } from "./state.ts";

/** A pack this large is left alone: 10 GB is then some 300 reads, of the 1,000 a request gets. */
const FULL_PACK_BYTES = 32 * 1024 * 1024;
/** A pack waits until this many times its size has followed, so each byte is copied few times. */
const GROWTH = 4;
const FEWEST_TO_MERGE = 8;
const MOST_TO_MERGE = 32;
const RETRY_MS = 60_000;

function total(packs: readonly PackRow[], field: "bytes" | "objects"): number {
  return packs.reduce((sum, pack) => sum + pack[field], 0);
}

/** The consecutive packs that should become one next, or none. */
export function packsToMerge(packs: readonly PackRow[]): PackRow[] {
  let following = total(packs, "bytes");
  const start = packs.findIndex(({ bytes }) => {
    following -= bytes;
    return bytes < FULL_PACK_BYTES && bytes * GROWTH <= following;
  });
  if (start === -1 || packs.length - start < FEWEST_TO_MERGE) return [];
  const run: PackRow[] = [];
  for (const pack of packs.slice(start, start + MOST_TO_MERGE)) {
    if (total(run, "bytes") < FULL_PACK_BYTES) run.push(pack);
  }
  return run;
}

/** R2 takes a stream only if its length is known. */
async function putStream(
  bucket: R2Bucket,
  key: string,
  length: number,
  chunks: AsyncGenerator<Uint8Array>,
): Promise<void> {
  const { readable, writable } = new FixedLengthStream(length);
  let readError: unknown;
  streamOf(chunks)
    .pipeTo(writable)
    .catch((error: unknown) => {
      readError = error;
    });
  try {
    await bucket.put(key, readable);
  } catch (error) {
    // A put that is refused before it reads would leave the copy waiting, with a connection open.
    if (!readable.locked) await readable.cancel();
    // A failed read fails the put too, which knows only that its body was cut short.
    throw readError ?? error;
  }
}

/** Merges packs as they pile up, and deletes those that nothing reads any more. */
export class PackUpkeep implements Upkeep {
  readonly #storage: DurableObjectStorage;
  readonly #packs: Packs;
  #dueAtMs: number | undefined;

  constructor(storage: DurableObjectStorage, packs: Packs) {
    this.#storage = storage;
    this.#packs = packs;
  }

  /** Every call to the project asks for this, so it is worked out once for each change. */
  get dueAtMs(): number {
    this.#dueAtMs ??= Math.max(
      packsToMerge(this.#packs.all()).length > 0 ? 0 : this.#packs.garbageDueAtMs,
      stateOf(this.#storage).upkeepRetryAtMs,
    );
    return this.#dueAtMs;
  }

  noticeChange(): void {
    this.#dueAtMs = undefined;
  }

  async run(): Promise<void> {
    try {
      // Deleting comes first, so that a merge that keeps failing can't hold it up.
      await this.#packs.deleteDueGarbage();
      await this.#merge(packsToMerge(this.#packs.all()));
    } catch (error) {
      updateState(this.#storage, { upkeepRetryAtMs: Date.now() + RETRY_MS });
      logFailure("archive.upkeep_failed", error);
    }
    this.noticeChange();
  }

  async #merge(run: readonly PackRow[]): Promise<void> {
    const [first] = run;
    if (!first) return;
    const { bucket } = this.#packs;
    const bytes = total(run, "bytes");
    const objects = total(run, "objects");
    const slices = run.map(({ key, bytes }) => ({ key, offset: 0, length: bytes }));
    await this.#packs.add(
      { startByte: first.startByte, bytes, objects },
      (key) => putStream(bucket, key, bytes + FRAME_BYTES, joinPacks(bucket, objects, slices)),
      () => this.#packs.retire(run, stateOf(this.#storage).readUntilMs),
    );
  }
}
