import { written } from "../../../common/bucket.ts";
import type { Slice } from "../../../git/pack.ts";
import { deleteBy, dueBy, insertInto, leastOf } from "../core/queries.ts";
import { db, statement } from "../core/statement.ts";
import { archiveGarbage, archivePacks, type PackRow } from "./schema.ts";
import { stateOf } from "./state.ts";

/** A write that failed, or whose writer crashed, may still land. By then it has or never will. */
const LATE_WRITE_MS = 60_000;
/** The most that R2 deletes in one call. */
const KEYS_PER_DELETE = 1000;

const everyPack = statement(() => db.select().from(archivePacks).orderBy(archivePacks.startByte));
const insertPack = insertInto(archivePacks);
const deletePack = deleteBy(archivePacks, "startByte");
const insertGarbage = insertInto(archiveGarbage);
const deleteGarbage = deleteBy(archiveGarbage, "key");
const hastenGarbage = statement(() => db.update(archiveGarbage).set({ deleteAtMs: 0 }));
const dueGarbage = dueBy(archiveGarbage, archiveGarbage.deleteAtMs, KEYS_PER_DELETE);
const firstGarbageAtMs = leastOf(archiveGarbage.deleteAtMs);

/** A project's packs in R2. Every key there is in one of two tables: a pack, or garbage. */
export class Packs {
  readonly bucket: R2Bucket;
  readonly #storage: DurableObjectStorage;
  readonly #prefix: string;
  readonly #writing = new Set<string>();

  constructor(storage: DurableObjectStorage, bucket: R2Bucket, prefix: string) {
    this.bucket = bucket;
    this.#storage = storage;
    this.#prefix = prefix;
  }

  /** Oldest first. Merging keeps them to a few hundred in the largest project. */
  all(): PackRow[] {
    return everyPack.all(this.#storage);
  }

  slicesBetween(fromByte: number, toByte: number): Slice[] {
    return this.all().flatMap(({ key, startByte, bytes }) => {
      const offset = Math.max(fromByte - startByte, 0);
      const length = Math.min(toByte - startByte, bytes) - offset;
      return length > 0 ? [{ key, offset, length }] : [];
    });
  }

  /**
   * Writes a pack, and then lists it in one transaction with `publish`. Until then its key is
   * garbage, so a failure, a crash or a restart leaves nothing behind. False after a restart.
   */
  async add(
    pack: Omit<PackRow, "key">,
    write: (key: string) => Promise<unknown>,
    publish: () => void,
  ): Promise<boolean> {
    const storage = this.#storage;
    const { generation } = stateOf(storage);
    // R2 refuses a second write to a key within a second, so every attempt has its own.
    const place = String(pack.startByte).padStart(12, "0");
    const key = `${this.#prefix}${place}-${crypto.randomUUID()}.pack`;
    insertGarbage.run(storage, { key, deleteAtMs: Date.now() + LATE_WRITE_MS });
    this.#writing.add(key);
    // The output gate holds the write back until the rows before it are durable.
    try {
      await written(pack.bytes, write(key));
    } finally {
      this.#writing.delete(key);
    }
    if (stateOf(storage).generation !== generation) return false;
    storage.transactionSync(() => {
      publish();
      deleteGarbage.run(storage, { key });
      insertPack.run(storage, { ...pack, key });
    });
    return true;
  }

  retire(packs: readonly PackRow[], deleteAtMs: number): void {
    for (const { startByte, key } of packs) {
      deletePack.run(this.#storage, { startByte });
      insertGarbage.run(this.#storage, { key, deleteAtMs });
    }
  }

  /** Erased text is not kept for the sake of a clone that is under way. */
  retireAll(): void {
    hastenGarbage.run(this.#storage);
    this.retire(this.all(), 0);
  }

  get garbageDueAtMs(): number {
    return firstGarbageAtMs(this.#storage) ?? Number.POSITIVE_INFINITY;
  }

  async deleteDueGarbage(): Promise<void> {
    const keys = dueGarbage
      .all(this.#storage, { nowMs: Date.now() })
      .map(({ key }) => key)
      .filter((key) => !this.#writing.has(key));
    if (keys.length === 0) return;
    await this.bucket.delete(keys);
    for (const key of keys) deleteGarbage.run(this.#storage, { key });
  }
}
