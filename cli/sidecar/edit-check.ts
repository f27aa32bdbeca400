// The check of a tool call that names the files which it changes, from before it runs until it has ended.
import { join } from "node:path";
import type { Result } from "../../client/index.ts";
import { limits } from "../../contract/limits.ts";
import { countedPaths } from "../checkout/counted.ts";
import { nameIn, stampOf } from "../checkout/disk.ts";
import { readStatus } from "../checkout/status.ts";
import type { ToolEdit } from "../clients/edits.ts";
import { conflictRefusal, type Pending } from "./conflict-check.ts";
import { noticesOf } from "./harms.ts";
import type { Stamped } from "./owned-edits.ts";
import { editedNote, reservedNote } from "./refusal-wording.ts";
import type { Session } from "./session.ts";
import type { Tree } from "./tree.ts";
import type { Trees } from "./trees.ts";

type Answer = Result<"check_edit">;

const MISSING = "missing";

/** A file that the tool will change. */
export interface Target extends Stamped {
  tree: Tree;
  /** Git's name for it in its own tree. */
  file: string;
  names: string[];
  /** False for an ignored or generated file, and for a lock file. */
  owned: boolean;
  /** What an edit tool will do to it. A shell command does not say. */
  steps: ToolEdit["apply"][];
  /** The id of its copy from before the edit. */
  copyId?: string | undefined;
}

function stampNow({ tree, file }: Pick<Target, "tree" | "file">): string {
  return stampOf(join(tree.folder, file)) || MISSING;
}

function byTree(targets: readonly Target[]): Map<Tree, Target[]> {
  return Map.groupBy(targets, ({ tree }) => tree);
}

/** The project's files among those that a tool edits, and those that its command plainly writes. */
export async function locateTargets(
  trees: Trees,
  { edits, written, cwd }: { edits: ToolEdit[]; written: string[]; cwd: string },
): Promise<Target[]> {
  const editsByName = Map.groupBy(edits, ({ file }) => file);
  const targets: Target[] = [];
  for (const given of [...new Set([...editsByName.keys(), ...written])].slice(
    0,
    limits.paths.max,
  )) {
    const found = await (await trees.files()).locate(given, cwd);
    if (!found?.name) continue;
    const tree = trees.of(found);
    const file = nameIn(found.tree, join(found.top, found.name));
    const steps = editsByName.get(given)?.map(({ apply }) => apply) ?? [];
    const [path, stamp] = [tree.nameOf(file), stampNow({ tree, file })];
    targets.push({ tree, file, path, stamp, names: found.names, steps, owned: false });
  }
  for (const [tree, here] of byTree(targets.filter(({ tree }) => tree.isGit))) {
    const counted = await countedPaths(
      tree.folder,
      here.map(({ file }) => file),
    );
    for (const target of here) target.owned = counted.has(target.file);
  }
  // A command's log or build output is nobody's edit, even under a reservation of `**`.
  return targets.filter(({ owned, steps }) => owned || steps.length > 0);
}

export class EditCheck {
  readonly #session: Session;
  readonly #targets: Target[];
  readonly #owned: Target[];
  #pendings: Pending[] = [];
  /** The server's answer, from when it records the edit until that is settled. */
  #recorded: Answer | undefined;
  /** The files that the tool has been seen to change. */
  readonly #changed = new Set<Target>();

  constructor(session: Session, targets: Target[]) {
    this.#session = session;
    this.#targets = targets;
    this.#owned = targets.filter(({ owned }) => owned);
  }

  /** Every file that it names has changed, and that has yet to be noted. */
  get hasRun(): boolean {
    const isWritten = (target: Target): boolean => stampNow(target) !== target.stamp;
    return this.#changed.size < this.#owned.length && this.#owned.every(isWritten);
  }

  /** Why the edit should not be made. With `force` it is recorded all the same. */
  async refusal(force: boolean): Promise<string | undefined> {
    if (this.#targets.length === 0) return undefined;
    const session = this.#session;
    for (const target of this.#owned) {
      target.copyId = target.tree.keeper.keep(target.tree.keeper.read(target.file));
    }
    this.#pendings = await this.#plan();
    const answer = await this.#askServer(force);
    if (!answer) return undefined;
    const { reserved, edited, changes, now_ts } = answer;
    if (changes) {
      this.#recorded = answer;
      for (const target of this.#owned) target.tree.edits.expect(target);
    } else {
      this.#pendings = [];
    }
    if (reserved.length > 0) return reservedNote(reserved, Date.parse(now_ts), session.canBeWoken);
    if (edited.length > 0) return editedNote(edited, session.canBeWoken);
    return conflictRefusal(session, this.#pendings, changes ?? []);
  }

  /** Takes back what the server recorded of an edit that is refused after all. */
  async withdraw(): Promise<void> {
    if (!this.#recorded) return;
    this.settle("refused");
    await Promise.all(Array.from(byTree(this.#owned).keys(), (tree) => tree.scanned()));
  }

  /**
   * Notes what the tool has changed. If it turns out to end later, call this again. A tool that was
   * refused has changed nothing, even if someone else has just written the file.
   */
  settle(refused?: "refused"): void {
    const session = this.#session;
    const { taken = [], over = [] } = this.#recorded ?? {};
    for (const pending of this.#pendings.splice(0))
      pending.changes.settle(session, pending, !!refused);
    for (const [tree, here] of byTree(this.#owned)) {
      const { changed = [], same = [] } = Object.groupBy(here, (target) =>
        refused || stampNow(target) === target.stamp ? "same" : "changed",
      );
      if (this.#recorded) for (const { path } of here) tree.edits.release(path);
      const failed = same.filter(({ path }) => taken.includes(path));
      tree.edits.withdraw(
        session,
        failed.map(({ path, stamp }) => ({ path, stamp })),
      );
      this.#noteWritten(
        tree,
        changed.filter((target) => !this.#changed.has(target)),
      );
      const harms = over
        .filter(({ path }) => changed.some((target) => target.path === path))
        .map(({ path, agent }) => ({ agent, item: path }));
      if (harms.length > 0) void tree.edits.send(session, { notices: noticesOf("edit", harms) });
      tree.scanSoon(session);
    }
    this.#recorded = undefined;
  }

  /** Copies each new version, with who wrote it and what from. */
  #noteWritten({ keeper, edits }: Tree, changed: Target[]): void {
    const [moved, alsoMoved] = changed.filter((target) => stampNow(target) === MISSING);
    for (const target of changed) {
      // A new file may be an old one that was moved. If several went, we can't tell which.
      const source = target.stamp === MISSING ? moved : target;
      const isKnown = !source || (source.copyId && (source === target || !alsoMoved));
      const by = isKnown ? this.#session.names?.agent : undefined;
      const id = keeper.keep(
        keeper.read(target.file),
        by ? { by, over: source?.copyId } : undefined,
      );
      edits.wrote(
        target.path,
        { path: target.file, stamp: stampOf(join(target.tree.folder, target.file)) },
        id,
      );
      this.#changed.add(target);
    }
  }

  async #plan(): Promise<Pending[]> {
    const plans = Array.from(byTree(this.#owned), ([tree, here]) => {
      const edits = here.flatMap(({ file, steps }) =>
        steps.map((apply) => ({ path: file, apply })),
      );
      return edits.length > 0 ? tree.changes?.plan(edits) : undefined;
    });
    return (await Promise.all(plans)).filter((pending) => pending !== undefined);
  }

  /** One call decides. Only a refusal may take a second, if git shows that its cause is over. */
  async #askServer(force: boolean): Promise<Answer | undefined> {
    const files = this.#targets.map(({ tree, path, names, stamp, owned }) => {
      const other_names = names.filter((name) => name !== path);
      return { checkout: tree.id, path, stamp, other_names, owned };
    });
    const plans = this.#pendings.map(({ plan }) => plan.request);
    const ask = (gone: Stamped[]) =>
      this.#session.ask(({ mail }, own, options) =>
        mail.call("check_edit", { ...own, files, plans, gone, force }, options),
      );
    // The end of an earlier edit must not arrive after this one, and end it too.
    await Promise.all(Array.from(byTree(this.#owned).keys(), (tree) => tree.edits.sent()));
    const first = await ask([]);
    const gone = await this.#finishedAmong(first?.edited ?? []);
    if (!first || gone.length === 0) return first;
    // The server refuses only once, so the second answer would omit the other files of the first.
    const left = first.edited.filter(({ path }) => !gone.some((edit) => edit.path === path));
    return left.length > 0 ? { ...first, edited: left } : ask(gone);
  }

  /** Those of others' edits that were made, and have since been committed or undone. */
  async #finishedAmong(edited: Answer["edited"]): Promise<Stamped[]> {
    const finished: Stamped[] = [];
    for (const [tree, here] of byTree(this.#owned)) {
      const made = here.flatMap((target) => {
        const edit = edited.find(
          ({ checkout, path }) => checkout === tree.id && path === target.path,
        );
        return edit && !(edit.at_work && edit.stamp === target.stamp)
          ? { ...target, stamp: edit.stamp }
          : [];
      });
      if (made.length === 0) continue;
      const pathspecs = made.map(({ file }) => `:(literal)${file}`);
      const { files } = await readStatus(tree.folder, { folder: tree.folder, pathspecs });
      const dirty = new Set(files.map(({ path }) => tree.nameOf(path)));
      for (const { path, stamp } of made) if (!dirty.has(path)) finished.push({ path, stamp });
    }
    return finished;
  }
}
