import type { Result } from "../../client/index.ts";
import { findCheckout } from "../checkout/checkout.ts";
import { destinationOf } from "../checkout/disk.ts";
import { type Place, ProjectFiles } from "../checkout/files.ts";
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
  connected(files: ProjectFiles): void {
    this.#files = Promise.resolve(files);
  }

  files(): Promise<ProjectFiles> {
    this.#files ??= findCheckout(this.#folder).then((checkout) => new ProjectFiles(checkout));
    return this.#files;
  }

  of(place: Pick<Place, "top" | "tree">): Tree {
    const known = this.#byFolder.get(place.tree);
    if (known && !known.isReplaced) return known;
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

  all(): Tree[] {
    return [...this.#byFolder.values()];
  }

  /** The edits on record in a tree. Those that nobody is still making end with the next scan. */
  async editsIn(tree: Tree, session: Session): Promise<Result<"list_edits"> | undefined> {
    await tree.scanned();
    const edits = await session.ask(({ mail }, own, options) =>
      mail.call("list_edits", { ...own, checkout: tree.id }, options),
    );
    if (edits) tree.track([...edits.own, ...edits.others.filter(({ at_work }) => !at_work)]);
    return edits;
  }
}
