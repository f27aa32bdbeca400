// Nobody can tell all that a command will do. So we copy the uncommitted files before it runs, and
// afterwards look at what it has undone and which commits and stashes it has made.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { inGroups } from "../../common/groups.ts";
import { limits } from "../../contract/limits.ts";
import { type Commit, listCommits, noteAuthor } from "../checkout/authors.ts";
import { stampOf } from "../checkout/disk.ts";
import type { Dirty, Status } from "../checkout/status.ts";
import { gitHolds } from "../recovery/losses.ts";
import type { GitEffect } from "../shell/git-effects.ts";
import { gitFields } from "../system/git.ts";
import { logFailure } from "../system/log.ts";
import { noticesOf, type Objection } from "./harms.ts";
import type { Session } from "./session.ts";
import type { Tree } from "./tree.ts";
import type { Trees } from "./trees.ts";

const LONGEST_COPY_MS = 500;

/** For each reflog: the git commands that add to it, and how it words the entries that they add. */
const REFLOGS = {
  HEAD: {
    adds: ({ kind }: GitEffect) => kind === "commit" || kind === "extend",
    action: /^(commit|cherry-pick|revert)|^merge .*: Merge made/,
  },
  "refs/stash": {
    adds: ({ kind, command }: GitEffect) => kind === "discard" && command === "stash",
    action: /^/,
  },
};

interface Watched {
  before: Promise<Status>;
  effects: GitEffect[];
  /** The entries of each reflog that the line adds to, from before it ran. */
  reflogs: Map<string, Commit[]>;
}

function entriesOf(tree: Tree, reflog: string): Promise<Commit[]> {
  return listCommits(tree.folder, ["-g", "-100", reflog]);
}

export class CommandWatch {
  readonly #session: Session;
  readonly #line: string;
  readonly #watched = new Map<Tree, Watched>();
  readonly #startedAtMs = Date.now();

  constructor(session: Session, line = "") {
    this.#session = session;
    this.#line = line;
  }

  /** It watches no tree. */
  get isIdle(): boolean {
    return this.#watched.size === 0;
  }

  /** The tree as it was just before the command. */
  statusOf(tree: Tree): Promise<Status> {
    return this.#watch(tree).before;
  }

  /** Scans the trees that the command runs in, and waits a short while for their copies. */
  async begin(trees: Trees, folders: readonly string[], effects: readonly GitEffect[]) {
    for (const folder of new Set([...folders, ...effects.map(({ folder }) => folder)])) {
      const tree = await trees.at(folder);
      if (tree?.isGit)
        this.#watch(tree).effects.push(...effects.filter((each) => each.folder === folder));
    }
    const copying = Array.from(this.#watched, async ([tree, { before }]) => {
      await before;
      await tree.copied;
    });
    const reading = Array.from(this.#watched, async ([tree, { effects, reflogs }]) => {
      for (const [name, { adds }] of Object.entries(REFLOGS)) {
        if (effects.some(adds)) reflogs.set(name, await entriesOf(tree, name));
      }
    });
    const inTime = Promise.race([Promise.all(copying), sleep(LONGEST_COPY_MS)]);
    const [copied] = await Promise.all([inTime, ...reading]);
    if (!copied) logFailure("Keeping copies", `A command went ahead after ${LONGEST_COPY_MS} ms.`);
  }

  /** The command has been allowed. */
  starting(): void {
    for (const [tree, { effects }] of this.#watched) {
      tree.isSwitching ||= effects.some(({ kind }) => kind === "switch");
    }
  }

  /** `objections` has the harm that it was allowed to do. */
  async end(objections: readonly Objection[]): Promise<void> {
    for (const [tree, watched] of this.#watched) {
      if (tree.isSwitching) await tree.readBranch();
      tree.isSwitching = false;
      await this.#noteAuthor(tree, watched);
      const here = objections.filter((each) => each.tree === tree && each.harms.length > 0);
      await this.#settle(tree, await watched.before, here);
    }
  }

  #watch(tree: Tree): Watched {
    const watched = this.#watched.get(tree) ?? {
      before: tree.scanNow(),
      effects: [],
      reflogs: new Map(),
    };
    this.#watched.set(tree, watched);
    return watched;
  }

  /** Others may commit while the line runs. Its own are those that it names, or else the first. */
  async #noteAuthor(tree: Tree, { effects, reflogs }: Watched): Promise<void> {
    const agent = this.#session.names?.agent;
    for (const [name, { adds, action }] of Object.entries(REFLOGS)) {
      const before = reflogs.get(name);
      if (!agent || !before || tree.isRemoved) continue;
      const made = (await entriesOf(tree, name)).filter(
        (entry) => action.test(entry.action) && !before.some(({ id }) => id === entry.id),
      );
      const named = ({ subject }: Commit): number => Number(this.#line.includes(subject));
      made.reverse().sort((a, b) => named(b) - named(a));
      await noteAuthor(tree.folder, agent, made.slice(0, effects.filter(adds).length));
    }
  }

  /** Ends the edits that the command has undone, and has the owners told of what it did to their work. */
  async #settle(tree: Tree, before: Status, objections: readonly Objection[]): Promise<void> {
    const changed = before.files.filter(
      ({ path, stamp }) => stamp !== stampOf(join(tree.folder, path)),
    );
    // With nothing undone, the hook need not wait. The scan still copies what the command wrote.
    if (changed.length + objections.length === 0) return tree.scanSoon(this.#session, "no pause");
    const after = await tree.scanNow(this.#session);
    for (const { act, harms } of objections) {
      // The person may have denied the command. A scan shows that, except for stashes and other branches.
      const hasRun = act === "unstash" || act === "rewrite" || !isDeepStrictEqual(before, after);
      if (hasRun) void tree.edits.send(this.#session, { notices: noticesOf(act, harms) });
    }
    const told = new Set(objections.flatMap(({ harms }) => harms.map(({ item }) => item)));
    const kinds = new Map(after.files.map(({ path, kind }) => [path, kind]));
    const undone = changed.filter(({ path }) => (kinds.get(path) ?? "missing") === "missing");
    const untold = undone.filter(({ path }) => !told.has(tree.nameOf(path)));
    const lost = await this.#lostAmong(untold, tree, [before, after]);
    for (const some of inGroups(lost, limits.paths.max)) {
      void tree.edits.send(this.#session, { reverted: some.map(({ path }) => tree.nameOf(path)) });
    }
    tree.edits.end(
      undone.filter(({ path }) => !kinds.has(path)).map(({ path }) => tree.nameOf(path)),
    );
    await tree.edits.sent();
  }

  async #lostAmong(
    files: Dirty[],
    tree: Tree,
    [before, after]: [Status, Status],
  ): Promise<Dirty[]> {
    if (files.length === 0) return [];
    const { keeper } = tree;
    const isInGit = await gitHolds(
      keeper.copies,
      tree.folder,
      files.map(({ path }) => path),
    );
    // A formatter may have changed a file on its way into a new commit.
    const since = `--since=@${Math.floor(this.#startedAtMs / 1000)}`;
    const log = ["log", "-z", "--name-only", "--format=", since, `${before.head}..${after.head}`];
    const hasMoved = before.head && after.head && before.head !== after.head;
    const committed = new Set(hasMoved ? await gitFields(tree.folder, log) : []);
    return files.filter((file) => {
      const copy = keeper.copies.read(keeper.idOf(file) ?? "");
      return copy && !isInGit(copy) && !committed.has(file.path);
    });
  }
}
