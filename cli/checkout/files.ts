import { type Checkout, findCheckout } from "./checkout.ts";
import { commonDirOf, destinationOf, entryOf, from, isInside, nameIn, topOf } from "./disk.ts";
import { type Link, trackedLinks } from "./links.ts";
import { superprojectOf } from "./submodules.ts";

/** Where a path lies in the project. */
export interface ProjectPath {
  /** Git's name for it, from `top`. A submodule's file is named through the submodule's folder. */
  name: string;
  /** The top of the project's clone or worktree that it lies in. */
  top: string;
  /** The top of the innermost working tree: `top`, or a submodule's. */
  tree: string;
}

export interface ProjectFile extends ProjectPath {
  /** `name`, and then the links that lead to it. A reservation of any of them covers the file. */
  names: string[];
}

/** Whether a clone that has another remote is a checkout of the project all the same. */
export type AskServer = (clone: Checkout) => Promise<boolean>;

/** Names the files on this machine as the project knows them. Keep one for as long as you run. */
export class ProjectFiles {
  readonly checkout: Checkout;
  readonly #askServer: AskServer | undefined;
  readonly #clones = new Map<string, boolean>();
  #links: Promise<Link[]> | undefined;

  constructor(checkout: Checkout, askServer?: AskServer) {
    this.checkout = checkout;
    this.#askServer = askServer;
  }

  /**
   * The file that an edit of `path` changes, whether or not it exists, or undefined if that is
   * outside the project. Git is started on the first call, and on first meeting another clone.
   */
  async locate(path: string, cwd = this.checkout.path): Promise<ProjectFile | undefined> {
    const full = from(cwd, path);
    const entry = await this.place(entryOf(full));
    // A link that leads out of the project is still the project's own.
    const file = (await this.place(destinationOf(full))) ?? entry;
    if (!file) return undefined;
    const links = (await this.links()).filter(({ target }) => target === file.name);
    const names = [file.name, entry?.name ?? file.name, ...links.map(({ name }) => name)];
    return { ...file, names: [...new Set(names)] };
  }

  /** Places a path that has no link left to follow. */
  async place(path: string): Promise<ProjectPath | undefined> {
    const own = this.checkout.path;
    if (this.checkout.gitDir === undefined) {
      return isInside(own, path) ? { name: nameIn(own, path), top: own, tree: own } : undefined;
    }
    // Where GIT_DIR or core.worktree makes the checkout, it has no .git at its top.
    const found = topOf(path);
    const tree = isInside(own, path) && !(found && isInside(own, found)) ? own : found;
    if (tree === undefined) return undefined;
    for (let top: string | undefined = tree; top !== undefined; top = await superprojectOf(top)) {
      // A submodule of this checkout is part of it, whatever else it may be.
      const isPart = top !== own && isInside(own, top) && (await superprojectOf(top)) !== undefined;
      if (!isPart && (await this.#belongs(top))) return { name: nameIn(top, path), top, tree };
    }
    return undefined;
  }

  /** The checkout's links, as they were when last read. */
  links({ fresh = false } = {}): Promise<Link[]> {
    if (fresh || !this.#links) this.#links = trackedLinks(this.checkout);
    return this.#links;
  }

  async #belongs(top: string): Promise<boolean> {
    const { path, commonDir, remote } = this.checkout;
    if (top === path) return true;
    const theirs = commonDirOf(top);
    if (theirs === commonDir) return true;
    let belongs = this.#clones.get(theirs);
    if (belongs === undefined) {
      const clone = await findCheckout(top, false);
      belongs = clone.remote === remote || ((await this.#askServer?.(clone)) ?? false);
      this.#clones.set(theirs, belongs);
    }
    return belongs;
  }
}
