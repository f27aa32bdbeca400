import { existsSync, type FSWatcher, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { listPlainFiles } from "../checkout/counted.ts";
import { gitDirOf, nameIn, unfinishedIn } from "../checkout/disk.ts";
import type { ProjectPath } from "../checkout/files.ts";
import { checkoutId, checkoutProof } from "../checkout/id.ts";
import { readStatus, type Status } from "../checkout/status.ts";
import { Keeper } from "../recovery/keeper.ts";
import { git } from "../system/git.ts";
import { logged } from "../system/log.ts";
import { TreeChanges } from "./conflict-check.ts";
import { OwnedEdits, SET_ASIDE_MS } from "./owned-edits.ts";
import { branchNote } from "./refusal-wording.ts";
import type { Session } from "./session.ts";
import { Throttle } from "./throttle.ts";

/** One git command writes several of the files that we watch. The scan waits for this much quiet. */
const QUIET_MS = 300;
/** The end of a turn waits at most this long for the server to know of its changes. */
const LONGEST_WAIT_MS = 2000;

const NO_STATUS: Status = { head: undefined, branch: undefined, files: [] };

/** One working tree. Its one scan feeds the ownership of edits, the copies and the reports of changes. */
export class Tree {
  readonly id: string;
  readonly proof: string;
  readonly folder: string;
  /** The project's top: `folder`, unless that is a submodule. */
  readonly top: string;
  readonly keeper: Keeper;
  readonly edits: OwnedEdits;
  /** Undefined outside git, and in a submodule. */
  readonly changes: TreeChanges | undefined;
  /** As git last gave it. Undefined if HEAD is detached. */
  branch: string | undefined;
  /** The session's own command is switching branches, so a change is no news to it. */
  isSwitching = false;
  /** Resolves once the files of the last scan have been copied. */
  copied: Promise<void> = Promise.resolve();
  readonly #root: Session;
  readonly #gitDir: string | undefined;
  readonly #watchers: FSWatcher[] = [];
  readonly #scans = new Throttle(() => this.#scan());
  /** The session whose tool the next scan follows. */
  #scanFor: Session | undefined;
  #scanTimer: NodeJS.Timeout | undefined;
  /** When git was asked for `branch`. It is 0 until then. */
  #branchAskedAtMs = 0;

  constructor({ top, tree }: Pick<ProjectPath, "top" | "tree">, root: Session) {
    this.id = checkoutId(tree);
    this.proof = checkoutProof(tree);
    this.folder = tree;
    this.top = top;
    this.#root = root;
    this.keeper = new Keeper(tree);
    this.edits = new OwnedEdits(this, root);
    if (!existsSync(join(tree, ".git"))) return;
    this.#gitDir = gitDirOf(tree);
    if (tree === top) this.changes = new TreeChanges(tree, root);
    // A person's commit or checkout ends edits too, and no hook tells of it.
    this.#watch(this.#gitDir, /^index$|HEAD$/);
    const reftable = join(this.#gitDir, "reftable");
    if (existsSync(reftable)) this.#watch(reftable, /^tables\.list$/);
  }

  get isGit(): boolean {
    return this.#gitDir !== undefined;
  }

  /** Its folder has gone, or now holds another working tree. */
  get isRemoved(): boolean {
    return !existsSync(this.folder) || checkoutId(this.folder) !== this.id;
  }

  /** A file's name on the server, given git's. Disks and tools differ in how they compose Unicode. */
  nameOf(path: string): string {
    const name = this.top === this.folder ? path : `${nameIn(this.top, this.folder)}/${path}`;
    return name.normalize();
  }

  /** Asks git for the branch. */
  async readBranch(): Promise<string | undefined> {
    if (!this.isGit || this.isRemoved) return undefined;
    const askedAtMs = Date.now();
    const ref = await git(this.folder, ["symbolic-ref", "--quiet", "HEAD"], { allow: [1] });
    this.#noteBranch(/^refs\/heads\/(.+)/.exec(ref)?.[1], askedAtMs);
    return this.branch;
  }

  /** `session` is the one whose tool has just ended. */
  scanSoon(session?: Session, hurry?: "no pause"): void {
    if (!this.isGit) return;
    this.#scanFor = session ?? this.#scanFor;
    this.#scans.request().catch((error) => this.#root.checkFailed("Scanning the checkout", error));
    if (hurry) void this.#scans.flush();
  }

  /** The result of a scan that begins after this call. */
  scanNow(session?: Session): Promise<Status> {
    this.#scanFor = session ?? this.#scanFor;
    const status = this.#scans.request();
    void this.#scans.flush();
    return status;
  }

  /** Resolves once the server knows of everything noted so far, or that has taken too long. */
  async scanned(): Promise<void> {
    const told = () => Promise.all([this.edits.sent(), this.changes?.reported(), this.copied]);
    await Promise.race([this.#scans.flush().then(told), sleep(LONGEST_WAIT_MS)]);
  }

  close(): void {
    this.changes?.close();
    for (const watcher of this.#watchers) watcher.close();
    clearTimeout(this.#scanTimer);
  }

  /** If the system has no watches left, the scans after each tool remain. */
  #watch(folder: string, names: RegExp): void {
    const failed = logged("Watching git's folder");
    try {
      const watcher = watch(folder, (_, name) => names.test(name ?? "") && this.#scanIn(QUIET_MS));
      this.#watchers.push(watcher.on("error", failed));
    } catch (error) {
      failed(error);
    }
  }

  #scanIn(ms: number): void {
    clearTimeout(this.#scanTimer);
    this.#scanTimer = setTimeout(() => this.scanSoon(), ms);
  }

  async #scan(): Promise<Status> {
    clearTimeout(this.#scanTimer);
    this.#scanTimer = undefined;
    const session = this.#scanFor;
    this.#scanFor = undefined;
    if (this.isRemoved) {
      this.edits.end();
      return NO_STATUS;
    }
    const settleEdits = this.edits.beginScan();
    const askedAtMs = Date.now();
    const status = await readStatus(this.folder);
    this.copied = this.keeper.keepAll(status.files);
    const isSetAside = settleEdits(
      new Map(status.files.map((file) => [this.nameOf(file.path), file])),
    );
    if (isSetAside && !this.#scanTimer) this.#scanIn(SET_ASIDE_MS / 4);
    this.changes?.scanned(status, session);
    this.#noteBranch(status.branch, askedAtMs);
    listPlainFiles(this.folder).catch(logged("Listing the tracked files"));
    return status;
  }

  #noteBranch(branch: string | undefined, askedAtMs: number): void {
    const isRebasing = unfinishedIn(this.folder) === "rebase";
    const isKnown = this.#branchAskedAtMs > 0;
    // A slow scan may end after a newer answer has come.
    if (askedAtMs < this.#branchAskedAtMs || (isRebasing && isKnown)) return;
    if (isKnown && branch !== this.branch) {
      if (!this.isSwitching) this.#root.notes.push(branchNote(this.folder, this.branch, branch));
      if (this.#root.top === this.folder)
        this.#root.update({ branch }).catch(logged("Sending the branch"));
    }
    this.branch = branch;
    this.#branchAskedAtMs = askedAtMs;
  }
}
