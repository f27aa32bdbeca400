const LINES_REPLACED = 2;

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

  /** Ranges that touch conflict, and the very same change does not. */
  rivalsOf({ checkout, path, start }) {
    return this.#changes
      .filter((one) => one.checkout !== checkout && one.path === path && one.start !== start)
      .filter((one) => Math.abs(one.start - start) <= LINES_REPLACED)
      .map((one) => one.checkout);
  }
}

/** A change as a checkout would describe it. */
export function described({ path, start }) {
  const hunks = [{ start, removed: LINES_REPLACED, added: 1, hash: `${start}` }];
  return { path, result: `${start}`.repeat(40), diffs: [{ base: "f".repeat(40), hunks }] };
}
