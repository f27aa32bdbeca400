import { inArray } from "drizzle-orm";
import { attachmentKey } from "../../../common/bucket.ts";
import { logFailure } from "../../../common/log.ts";
import { itemsOf } from "../../../common/sql.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { dueBy, leastOf } from "../core/queries.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import type { BackgroundJob, Tx } from "../core/tx.ts";
import { blobs } from "./schema.ts";

declare module "../core/tx.ts" {
  interface Services {
    blobs: BlobSweeper;
  }
}

/** The most keys that R2 deletes in one call. */
const KEYS_PER_DELETE = 1000;
const RETRY_MS = 60_000;

const due = dueBy(blobs, blobs.deleteAtMs, KEYS_PER_DELETE);
const forget = statement((p: Params<{ hashes: string }>) =>
  db.delete(blobs).where(inArray(blobs.sha256, itemsOf(p.hashes))),
);
const nextDeleteAtMs = leastOf(blobs.deleteAtMs);

/** Deletes from R2 the attachments that no message has. */
export class BlobSweeper implements BackgroundJob {
  /** The hashes whose deletion is in flight. */
  readonly sweeping = new Set<string>();
  readonly #database: Database;
  readonly #env: Env;
  readonly #project: ProjectRecord;
  dueAtMs = Number.POSITIVE_INFINITY;

  constructor(database: Database, env: Env, project: ProjectRecord) {
    this.#database = database;
    this.#env = env;
    this.#project = project;
    this.#reschedule();
  }

  committed({ changed }: Tx): void {
    if (changed.some((key) => key.startsWith("blob:"))) this.#reschedule();
  }

  async catchUp(): Promise<void> {
    const hashes = due.all(this.#database, { nowMs: Date.now() }).map(({ sha256 }) => sha256);
    for (const hash of hashes) this.sweeping.add(hash);
    try {
      await this.#env.ARCHIVE.delete(hashes.map((hash) => attachmentKey(this.#project, hash)));
      forget.run(this.#database, { hashes: JSON.stringify(hashes) });
      this.#reschedule();
    } catch (error) {
      logFailure("attachments.sweep_failed", error);
      this.dueAtMs = Date.now() + RETRY_MS;
    } finally {
      this.sweeping.clear();
    }
  }

  #reschedule(): void {
    this.dueAtMs = nextDeleteAtMs(this.#database) ?? Number.POSITIVE_INFINITY;
  }
}
