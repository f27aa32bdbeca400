import { existsSync } from "node:fs";
import { setImmediate as otherWork } from "node:timers/promises";
import { count } from "../../contract/brief.ts";
import type { Dirty } from "../checkout/status.ts";
import { logFailure, logged } from "../system/log.ts";
import {
  BLOCK_BYTES,
  Copies,
  DAY_MS,
  LARGEST_BYTES,
  type Origin,
  pruneCopies,
  readVersion,
  smallestWithin,
  TOTAL_BYTES,
  type Version,
} from "./copies.ts";

/** One tree's present files may fill half of the cap, which leaves room for earlier versions. */
const ROOM_BYTES = TOTAL_BYTES / 2;
const PRUNE_EVERY_BYTES = TOTAL_BYTES / 20;

/** Copies one working tree's uncommitted files. A copy that fails is logged, and blocks nothing. */
export class Keeper {
  readonly copies: Copies;
  readonly #top: string;
  /** By path: the stamp that the file had when it was last copied, and that copy's id. */
  #kept = new Map<string, { stamp: string; id: string }>();
  #renewAtMs = 0;
  #unprunedBytes = 0;
  #leftOut = 0;

  constructor(top: string) {
    this.#top = top;
    this.copies = new Copies(top);
  }

  /** The id of the copy of a file as a scan saw it, if it has been made. */
  idOf({ path, stamp }: Dirty): string | undefined {
    const kept = this.#kept.get(path);
    return kept?.stamp === stamp ? kept.id : undefined;
  }

  /** Undefined if there is nothing to copy, or it can't be read. */
  read(path: string): Version | undefined {
    try {
      return readVersion(this.#top, path);
    } catch (error) {
      return logged("Keeping a copy")(error);
    }
  }

  keep(version: Version | undefined, origin?: Origin): string | undefined {
    if (!version) return undefined;
    this.#unprunedBytes += Math.max(version.bytes.length, BLOCK_BYTES);
    if (this.#unprunedBytes > PRUNE_EVERY_BYTES) this.#prune();
    try {
      return this.copies.keep(version, origin);
    } catch (error) {
      return logged("Keeping a copy")(error);
    }
  }

  /** Copies those of a scan's files that have changed, the newest first. Hooks are answered meanwhile. */
  async keepAll(files: readonly Dirty[]): Promise<void> {
    // Copies expire, and `recover --forget` deletes them. So now and then all are kept afresh.
    if (Date.now() > this.#renewAtMs) {
      this.#renewAtMs = Date.now() + DAY_MS;
      this.#kept.clear();
      this.#prune();
    }
    if (!existsSync(this.copies.folder)) this.#kept.clear();
    const wanted = this.#thatFit(files).filter((file) => !this.idOf(file));
    for (const file of wanted.sort((a, b) => (b.changedAtMs ?? 0) - (a.changedAtMs ?? 0))) {
      const version = this.idOf(file) ? undefined : this.read(file.path);
      const id = this.keep(version);
      // A full disk would fail each of the others too. The next scan tries again.
      if (version && !id) return;
      if (id) this.#kept.set(file.path, { stamp: file.stamp, id });
      await otherWork();
    }
  }

  #thatFit(files: readonly Dirty[]): Dirty[] {
    const small = files.filter(
      ({ kind, bytes }) => (kind === "file" || kind === "link") && bytes <= LARGEST_BYTES,
    );
    const { fitting, dropped } = smallestWithin(ROOM_BYTES, small);
    const leftOut = dropped.length;
    if (leftOut > this.#leftOut) {
      logFailure("Keeping copies", `There is no room for the ${count(leftOut, "largest file")}.`);
    }
    this.#leftOut = leftOut;
    return fitting;
  }

  #prune(): void {
    this.#unprunedBytes = 0;
    pruneCopies().catch(logged("Deleting old copies"));
  }
}
