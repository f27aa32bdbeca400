import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import type { Arguments } from "../../client/index.ts";
import { inGroups } from "../../common/groups.ts";
import { limits } from "../../contract/limits.ts";
import { stampOf } from "../checkout/disk.ts";
import type { Dirty } from "../checkout/status.ts";
import { idOf } from "../recovery/copies.ts";
import type { Keeper } from "../recovery/keeper.ts";
import { revertedNote } from "./refusal-wording.ts";
import type { Session } from "./session.ts";

/** How long a commit's hooks, or `git pull --autostash`, may take to put an edit back. */
export const SET_ASIDE_MS = 120_000;

/** An edit as the server names it: the file's name in the project, and its stamp before the edit. */
export interface Stamped {
  path: string;
  stamp: string;
}

type Settlement = Omit<Arguments<"settle_edits">, "session_id" | "checkout">;

interface TreeFacts {
  id: string;
  proof: string;
  folder: string;
  keeper: Keeper;
}

interface Tracked {
  stamps: Set<string>;
  /** The file when it was last seen to have its edit. */
  seen?: Pick<Dirty, "path" | "stamp">;
  /** When a scan first found it clean, but rewritten or deleted. A commit does neither. */
  asideSinceMs?: number | undefined;
}

/** Follows the edits that the server has on record for one working tree, and ends those that are over. */
export class OwnedEdits {
  readonly #tree: TreeFacts;
  readonly #root: Session;
  readonly #tracked = new Map<string, Tracked>();
  /** How many tools are about to edit each path. Until they end, a clean file ends no edit. */
  readonly #awaited = new Map<string, number>();
  /** By path, the id of the version that this conversation last wrote. */
  readonly #written = new LRUCache<string, string>({ max: 2000 });
  readonly #unsent: { session: Session; settlement: Settlement }[] = [];
  #sending: Promise<void> = Promise.resolve();

  constructor(tree: TreeFacts, root: Session) {
    this.#tree = tree;
    this.#root = root;
  }

  get hasUnsent(): boolean {
    return this.#unsent.length > 0;
  }

  /** Notes edits that are on record, whoever made them, so that a scan can end them. */
  track(edits: readonly Stamped[]): void {
    for (const { path, stamp } of edits) {
      const tracked = this.#tracked.get(path) ?? { stamps: new Set<string>() };
      this.#tracked.set(path, tracked);
      tracked.stamps.add(stamp);
    }
  }

  /** The server has allowed and recorded the edit. */
  expect({ path, stamp }: Stamped): void {
    this.#tracked.set(path, { stamps: new Set([stamp]) });
    this.#awaited.set(path, (this.#awaited.get(path) ?? 0) + 1);
  }

  /** The tool of an expected edit has ended. */
  release(path: string): void {
    const left = (this.#awaited.get(path) ?? 1) - 1;
    if (left > 0) this.#awaited.set(path, left);
    else this.#awaited.delete(path);
  }

  /** A tool has written the file, and `copyId` names what it now holds. */
  wrote(path: string, seen: Tracked["seen"] & {}, copyId: string | undefined): void {
    const tracked = this.#tracked.get(path);
    if (tracked) tracked.seen = seen;
    this.#written.set(path, copyId);
  }

  /** The edits were allowed, and never made. */
  withdraw(session: Session, failed: Stamped[]): void {
    for (const { path } of failed) if (!this.#awaited.has(path)) this.#tracked.delete(path);
    if (failed.length > 0) void this.send(session, { failed });
  }

  /** These files are clean for good. With no paths, all are. */
  end(paths: readonly string[] = [...this.#tracked.keys()]): void {
    const gone = paths
      .filter((path) => !this.#awaited.has(path))
      .flatMap((path) =>
        Array.from(this.#tracked.get(path)?.stamps ?? [], (stamp) => ({ path, stamp })),
      );
    for (const { path } of gone) this.#tracked.delete(path);
    for (const some of inGroups(gone, limits.paths.max)) void this.send(this.#root, { gone: some });
  }

  /**
   * Call this before git looks, since an edit that is made meanwhile is not that scan's to judge.
   * What it gives takes the scan's files by path, and says whether some edit is set aside.
   */
  beginScan(): (dirty: ReadonlyMap<string, Dirty>) => boolean {
    const settled = [...this.#tracked].filter(([path]) => !this.#awaited.has(path));
    return (dirty) => {
      const judged = settled.filter(([path, tracked]) => this.#tracked.get(path) === tracked);
      const over = judged.filter(([path, tracked]) => this.#isOver(tracked, dirty.get(path)));
      this.end(over.map(([path]) => path));
      this.#takeBack(dirty);
      void this.sent();
      return this.#tracked.values().some(({ asideSinceMs }) => asideSinceMs !== undefined);
    };
  }

  /** Tells the server, in order. What it can't be told now, it is told after a later scan. */
  send(session: Session, settlement: Settlement): Promise<void> {
    this.#unsent.push({ session, settlement });
    return this.sent();
  }

  /** Resolves once the server has been told everything so far, or is found to be away. */
  sent(): Promise<void> {
    this.#sending = this.#sending
      .then(() => this.#sendAll())
      .catch((error) => {
        // The server refused it, and would again.
        this.#unsent.shift();
        this.#root.checkFailed("Recording edits", error);
      });
    return this.#sending;
  }

  async #sendAll(): Promise<void> {
    const { id: checkout, proof } = this.#tree;
    for (let [next] = this.#unsent; next; [next] = this.#unsent) {
      const { session, settlement } = next;
      const answer = await session.ask(({ mail }, own, options) =>
        mail.call("settle_edits", { ...own, checkout, proof, ...settlement }, options),
      );
      if (!answer) return;
      this.#unsent.shift();
      if (answer.reverted.length > 0) session.notes.push(revertedNote(answer.reverted));
    }
  }

  #isOver(tracked: Tracked, file: Dirty | undefined): boolean {
    if (file) {
      tracked.seen = file;
      tracked.asideSinceMs = undefined;
      return false;
    }
    const { seen } = tracked;
    if (!seen || seen.stamp === stampOf(join(this.#tree.folder, seen.path))) return true;
    tracked.asideSinceMs ??= Date.now();
    return Date.now() - tracked.asideSinceMs >= SET_ASIDE_MS;
  }

  /**
   * A file that holds exactly what this conversation wrote is its edit. That covers one that came
   * back from a stash, and one that was made while the server was away.
   */
  #takeBack(dirty: ReadonlyMap<string, Dirty>): void {
    const stamp = randomUUID();
    const made = [...this.#written].flatMap(([path, id]) => {
      const file = this.#tracked.has(path) ? undefined : dirty.get(path);
      const version = file && this.#tree.keeper.read(file.path);
      return version && idOf(version) === id ? { path, stamp } : [];
    });
    this.track(made);
    for (const some of inGroups(made, limits.paths.max)) void this.send(this.#root, { made: some });
  }
}
