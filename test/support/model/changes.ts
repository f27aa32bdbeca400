import { createHash } from "node:crypto";

export const idOf = (proof) => createHash("sha256").update(proof).digest("hex").slice(0, 16);

/** What each checkout has changed: for each file, the two lines from `start` on. */
export class ChangeModel {
  #changes = [];

  /** Without `start`, the change is undone. */
  report({ checkout, path, start }) {
    this.#changes = this.#changes.filter((one) => one.checkout !== checkout || one.path !== path);
    if (start !== undefined) this.#changes.push({ checkout, path, start });
  }

  of(checkout) {
    return this.#changes.filter((one) => one.checkout === checkout);
  }

  /** Each other checkout that has changed the file, with where. */
  rivalsOf({ checkout, path }) {
    return this.#changes
      .filter((one) => one.checkout !== checkout && one.path === path)
      .map((one) => `${idOf(one.checkout)} ${one.start}`);
  }
}

/** A change as a checkout would describe it. */
export function described({ path, start }) {
  return { path, to: path, diff: { from: path, hunks: [{ start, removed: 2, added: 1 }] } };
}
