import { existsSync } from "node:fs";
import type { Result } from "../../client/index.ts";
import { findCheckout } from "../checkout/checkout.ts";
import { destinationOf, isInside } from "../checkout/disk.ts";
import { ProjectFiles, type ProjectPath } from "../checkout/files.ts";
import { logged } from "../system/log.ts";
import type { Session } from "./session.ts";
import { Tree } from "./tree.ts";

/** The project's working trees that a conversation has been in: its own, and other worktrees. */
export class Trees {
  readonly #root: Session;
  readonly #folder: string;
  readonly #byFolder = new Map<string, Tree>();
  #files: Promise<ProjectFiles> | undefined;

  constructor(root: Session, folder: string) {
    this.#root = root;
    this.#folder = folder;
  }

  /** A connection knows best which clones are the project's. Without one, git alone decides. */
  async connected(files: ProjectFiles): Promise<void> {
    this.#files = Promise.resolve(files);
    // In a large checkout this takes a while, and the first edit should not wait for it.
    files.links().catch(logged("Listing the links"));
    await this.branchAt(files.checkout.path);
  }

  /** Tells the server if the session's folder is now in another checkout, such as a new worktree. */
  async follow(session: Session, folder: string): Promise<void> {
    if (folder === (session.folder ?? this.#folder)) return;
    session.folder = folder;
    const top = (await this.at(folder))?.top;
    if (!top || top === session.top) return;
    const tree = this.of({ top, tree: top });
    const branch = await tree.readBranch();
    session.top = top;
    await session.update({ checkout: tree.id, branch });
  }

  files(): Promise<ProjectFiles> {
    this.#files ??= findCheckout(this.#folder).then((checkout) => new ProjectFiles(checkout));
    return this.#files;
  }

  of(place: Pick<ProjectPath, "top" | "tree">): Tree {
    const known = this.#byFolder.get(place.tree);
    if (known && !(known.isRemoved && existsSync(place.tree))) return known;
    known?.edits.end();
    known?.close();
    const tree = new Tree(place, this.#root);
    this.#byFolder.set(place.tree, tree);
    return tree;
  }

  /** Undefined for a folder outside the project. */
  async at(folder: string): Promise<Tree | undefined> {
    const place = await (await this.files()).place(destinationOf(folder));
    return place && this.of(place);
  }

  /** The branch that is checked out in this folder now. */
  async branchAt(folder: string): Promise<string | undefined> {
    const branch = (await this.at(folder))?.readBranch();
    return branch?.catch((error) => void this.#root.checkFailed("Reading the branch", error));
  }

  all(): Tree[] {
    return [...this.#byFolder.values()];
  }

  /** Ends the edits in the worktrees that have been removed, and then lets go of those. */
  async forgetRemoved(): Promise<void> {
    for (const tree of this.all().filter(({ folder }) => !existsSync(folder))) {
      tree.edits.end();
      tree.close();
      await tree.edits.sent();
      const isNeeded = tree.edits.hasUnsent || isInside(tree.folder, this.#folder);
      if (!isNeeded && !existsSync(tree.folder)) this.#byFolder.delete(tree.folder);
    }
  }

  /** The edits on record in a tree. Those that nobody is still making end with the next scan. */
  async editsIn(tree: Tree, session: Session): Promise<Result<"list_edits"> | undefined> {
    await tree.edits.sent();
    const edits = await session.ask(({ mail }, own, options) =>
      mail.call("list_edits", { ...own, checkout: tree.id }, options),
    );
    if (edits) tree.edits.track([...edits.own, ...edits.others.filter(({ at_work }) => !at_work)]);
    return edits;
  }
}
