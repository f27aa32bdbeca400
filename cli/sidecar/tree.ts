import { randomUUID } from "node:crypto";
import { existsSync, type FSWatcher, readFileSync, type Stats, watch } from "node:fs";
import { dirname, join } from "node:path";
import { inGroups } from "../../common/groups.ts";
import { limits } from "../../contract/limits.ts";
import { countedPaths } from "../checkout/counted.ts";
import { entryIfReadable, gitDirOf, nameIn } from "../checkout/disk.ts";
import type { Place } from "../checkout/files.ts";
import { checkoutId } from "../checkout/id.ts";
import { type Dirty, readStatus } from "../checkout/status.ts";
import { TreeChanges } from "./conflict-check.ts";
import type { Session } from "./session.ts";
import { Throttle } from "./throttle.ts";

/** A file's time comes from a coarser clock than ours. */
const CLOCK_SLACK_MS = 20;
/** How long a commit's hooks, or `git pull --autostash`, may take to put an edit back. */
const SET_ASIDE_MS = 120_000;

export interface Stamped {
  path: string;
  stamp: string;
}

/**
 * Which of the files that change while a tool runs are its doing. A file that had changes before a
 * command began is more likely being saved by the person who made them.
 */
export type Writes = "any file" | "clean files";

/** A stretch of time in which a session may have changed files without saying which. */
interface Span {
  session: Session;
  fromMs: number;
  toMs: number;
  writes: Writes;
}

/** One working tree, and the uncommitted edits that the server has on record for it. */
export class Tree {
  readonly id: string;
  readonly folder: string;
  /** The project's top: `folder`, unless that is a submodule. */
  readonly top: string;
  /** Undefined outside git, and in a submodule. */
  readonly changes: TreeChanges | undefined;
  readonly #root: Session;
  /** The stamps on record, by path. Each is dropped once its file is clean. */
  readonly #known = new Map<string, Set<string>>();
  /** The paths of edits that were allowed, and may not have been made yet. */
  readonly #awaited = new Map<string, number>();
  /** For each of the known files, its stamp when it was last seen to have its edit. */
  readonly #seen = new Map<string, string>();
  #spans: Span[] = [];
  /** The files that were dirty at the last scan, and the earliest time that each is known to be. */
  #dirtySince = new Map<string, number>();
  #lookAgain: NodeJS.Timeout | undefined;
  readonly #scans = new Throttle(() => this.#scan());
  #scanFor: Session | undefined;
  #gitDir: string | undefined;
  #watcher: FSWatcher | undefined;

  constructor({ top, tree }: Pick<Place, "top" | "tree">, root: Session) {
    this.id = checkoutId(tree);
    this.folder = tree;
    this.top = top;
    this.#root = root;
    try {
      this.#gitDir = gitDirOf(tree);
      if (tree === top) this.changes = new TreeChanges(tree, root);
      // A person's commit or checkout ends edits too, and no hook tells of it.
      this.#watcher = watch(this.#gitDir, (_, name) => {
        if (name === "index" || name?.endsWith("HEAD")) this.scanSoon();
      }).on("error", () => {});
    } catch {
      // It is no git checkout, or the system has no watches left. Scans after commands remain.
    }
  }

  get isGit(): boolean {
    return this.#gitDir !== undefined;
  }

  get isMerging(): boolean {
    return this.#gitDir !== undefined && existsSync(join(this.#gitDir, "MERGE_HEAD"));
  }

  /** Another working tree has been made in its folder. */
  get isReplaced(): boolean {
    return existsSync(this.folder) && checkoutId(this.folder) !== this.id;
  }

  get branch(): string | undefined {
    if (!this.#gitDir) return undefined;
    const head = readFileSync(join(this.#gitDir, "HEAD"), "utf8");
    return /^ref: refs\/heads\/(.{1,256})/.exec(head)?.[1];
  }

  /** Changes whenever the file is written, replaced, made or removed. */
  stampOf(path: string): string {
    const facts = this.#stat(path);
    return facts ? `${facts.ino}-${facts.size}-${facts.ctimeMs}` : "missing";
  }

  /** Those of `paths` that a session can own: not ignored, generated or a lock file. */
  async ownable(paths: string[]): Promise<Set<string>> {
    if (!this.isGit) return new Set();
    const inTree = (path: string): string => nameIn(this.folder, join(this.top, path));
    const counted = await countedPaths(this.folder, paths.map(inTree));
    return new Set(paths.filter((path) => counted.has(inTree(path))));
  }

  /** The files that `git status` lists for these pathspecs, given in the folder `cwd`. */
  async dirty(pathspecs: readonly string[] = [], folder = this.folder): Promise<Dirty[]> {
    const { files } = await readStatus(this.folder, { folder, pathspecs });
    return files.map((file) => ({ ...file, path: nameIn(this.top, join(this.folder, file.path)) }));
  }

  /** Those of these edits that were made, and have since been committed or undone. */
  async over(edits: readonly (Stamped & { at_work: boolean })[]): Promise<Stamped[]> {
    const names = edits.map(({ path }) => `:(literal)${join(this.top, path)}`);
    const dirty = edits.length > 0 ? await this.dirty(names) : undefined;
    return edits
      .filter(({ path }) => dirty && !dirty.some((file) => file.path === path))
      .filter(({ path, stamp, at_work }) => !at_work || stamp !== this.stampOf(path))
      .map(({ path, stamp }) => ({ path, stamp }));
  }

  /** Notes edits that are on record, whoever made them, so that a scan can end them. */
  track(edits: readonly Stamped[]): void {
    for (const { path, stamp } of edits) {
      this.#known.set(path, (this.#known.get(path) ?? new Set<string>()).add(stamp));
      if (!this.#seen.has(path)) this.#seen.set(path, this.stampOf(path));
    }
  }

  /** The edit was allowed. Until `settle`, a clean file does not end it. */
  expect(edit: Stamped): void {
    this.#known.set(edit.path, new Set([edit.stamp]));
    this.#awaited.set(edit.path, (this.#awaited.get(edit.path) ?? 0) + 1);
  }

  /** The edits' tool has ended. It gives back each file that it took and left as it was. */
  settle(session: Session, edits: readonly (Stamped & { taken?: boolean })[]): void {
    const failed: Stamped[] = [];
    for (const { path, stamp, taken } of edits) {
      const left = (this.#awaited.get(path) ?? 1) - 1;
      if (left > 0) this.#awaited.set(path, left);
      else this.#awaited.delete(path);
      this.#seen.set(path, this.stampOf(path));
      if (taken && stamp === this.#seen.get(path)) failed.push({ path, stamp });
    }
    if (failed.length > 0) {
      for (const edit of failed) this.#forget(edit);
      this.#scans.waitFor(this.#tell(session, { failed }));
    }
    // A second edit of a file may undo the first, and leave it clean.
    if (edits.some(({ taken }) => !taken)) this.scanSoon();
  }

  /** The files that changed between these times are the session's, unless they have an owner. */
  noteActivity(session: Session, fromMs: number, writes: Writes): void {
    this.#spans.push({ session, fromMs, toMs: Date.now(), writes });
    this.scanSoon();
  }

  /** `session` is the one whose tool has just ended. */
  scanSoon(session?: Session): void {
    this.#scanFor = session ?? this.#scanFor;
    if (this.isGit) this.#scans.request();
  }

  /** Resolves once the server knows of everything noted so far. */
  scanned(): Promise<void> {
    return this.#scans.flush().then(() => this.changes?.reported());
  }

  close(): void {
    this.#watcher?.close();
    clearTimeout(this.#lookAgain);
  }

  async #scan(): Promise<void> {
    const spans = this.#spans;
    const known = [...this.#known].filter(([path]) => !this.#awaited.has(path));
    const stamps = known.flatMap(([path, all]) => [...all].map((stamp) => ({ path, stamp })));
    this.#spans = [];
    // Taken before git looks, so that a stamp is never that of a file which has been set aside.
    const before = new Map(known.map(([path]) => [path, this.stampOf(path)]));
    const scanFor = this.#scanFor;
    this.#scanFor = undefined;
    const status = await readStatus(this.folder);
    this.changes?.scanned(status, scanFor);
    const dirty = status.files.map(({ path }) => nameIn(this.top, join(this.folder, path)));
    const isDirty = new Set(dirty);
    for (const [path, stamp] of before) if (isDirty.has(path)) this.#seen.set(path, stamp);
    const clean = stamps.filter(({ path }) => !isDirty.has(path));
    const gone = clean.filter(({ path }) => !this.#mayBeSetAside(path, spans));
    clearTimeout(this.#lookAgain);
    if (gone.length < clean.length) {
      this.#lookAgain = setTimeout(() => this.scanSoon(), SET_ASIDE_MS / 4);
    }
    const bySession = Map.groupBy(dirty, (path) => this.#makerOf(path, spans));
    bySession.delete(undefined);
    const sinceMs = (path: string): number => this.#dirtySince.get(path) ?? this.#changedAtMs(path);
    this.#dirtySince = new Map(dirty.map((path) => [path, sinceMs(path)]));

    for (const some of inGroups(gone, limits.paths.max)) {
      if (!(await this.#tell(this.#root, { gone: some }))) break;
      for (const edit of some) this.#forget(edit);
    }
    for (const [session = this.#root, paths] of bySession) {
      const ownable = [...(await this.ownable(paths))].slice(0, limits.paths.max);
      const stamp = randomUUID();
      const made = ownable.map((path) => ({ path, stamp }));
      if (made.length === 0 || (await this.#tell(session, { made }))) this.track(made);
      // The server is away. These are the session's once it is back.
      else this.#spans.push(...spans.filter((span) => span.session === session).slice(-1000));
    }
  }

  #forget({ path, stamp }: Stamped): void {
    if (!this.#known.get(path)?.delete(stamp) || this.#known.get(path)?.size) return;
    this.#known.delete(path);
    this.#seen.delete(path);
  }

  #tell(
    session: Session,
    edits: Partial<Record<"made" | "gone" | "failed", Stamped[]>>,
  ): Promise<unknown> {
    return session.ask(({ mail }, own, options) =>
      mail.call("settle_edits", { ...own, checkout: this.id, ...edits }, options),
    );
  }

  /** A commit leaves the file as it was. This one was rewritten, and not by our own command. */
  #mayBeSetAside(path: string, spans: readonly Span[]): boolean {
    const atMs = this.#stat(path)?.ctimeMs;
    if (atMs === undefined || this.#seen.get(path) === this.stampOf(path)) return false;
    return Date.now() - atMs < SET_ASIDE_MS && !spanAt(atMs, spans);
  }

  #makerOf(path: string, spans: readonly Span[]): Session | undefined {
    if (spans.length === 0 || this.#awaited.has(path)) return undefined;
    const sinceMs = this.#dirtySince.get(path);
    const atMs = this.#stat(path)?.ctimeMs ?? sinceMs ?? this.#changedAtMs(path);
    const span = spanAt(atMs, spans);
    const wasDirty = sinceMs !== undefined && !this.#known.has(path) && !spanAt(sinceMs, spans);
    return wasDirty && span?.writes === "clean files" ? undefined : span?.session;
  }

  /** A deletion shows only in a folder's time, which anything else in there changes too. */
  #changedAtMs(path: string): number {
    return this.#stat(path)?.ctimeMs ?? (path === "." ? 0 : this.#changedAtMs(dirname(path)));
  }

  #stat(path: string): Stats | undefined {
    return entryIfReadable(join(this.top, path));
  }
}

function spanAt(atMs: number, spans: readonly Span[]): Span | undefined {
  return spans.findLast(({ fromMs, toMs }) => fromMs - CLOCK_SLACK_MS <= atMs && atMs <= toMs + 1);
}
