import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Checkout } from "../checkout/checkout.ts";
import { entryAt } from "../checkout/disk.ts";
import { submodulesOf } from "../checkout/submodules.ts";
import { changedFiles } from "./diffs.ts";

/** What a commit or push changes. */
export interface TouchedFiles {
  /** Every file that it may answer for. A path that ends in a slash is a whole submodule. */
  files: string[];
  /**
   * Of some held files, those that it does answer for. This takes more work, so it is asked only
   * once there is a conflict. `reservedAtMs` gives when they were reserved, by this machine's clock.
   * A file `isExcused` if the guard let its edit be committed under that reservation.
   */
  confirm(
    held: string[],
    reservedAtMs: () => Promise<number>,
    isExcused: (file: string) => boolean,
  ): Promise<string[]>;
}

/** The commit being made: what is staged, or else `given`, which it may have yet to stage. */
export async function filesOfCommit(checkout: Checkout, given?: string[]): Promise<TouchedFiles> {
  const repository = { top: checkout.path, inherit: true };
  const staged = await changedFiles(repository, ["--cached"]);
  const submodules = given ? await submodulesOf(checkout.path) : [];
  const named = given?.flatMap((path) => {
    if (!submodules.includes(path)) return path;
    // A pointer that is not staged yet may come to stand for any of the submodule's files.
    const within = staged.filter((file) => file.startsWith(`${path}/`));
    return within.length > 0 ? within : `${path}/`;
  });
  const mergeHead = join(checkout.gitDir ?? "", "MERGE_HEAD");
  if (!entryAt(mergeHead)) return { files: named ?? staged, confirm: async (held) => held };
  const isStaged = new Set(staged);
  const also = named?.filter((file) => !isStaged.has(file)) ?? [];
  const { changedByMerge, INDEX } = await import("./merges.ts");
  const others = readFileSync(mergeHead, "utf8").trim().split(/\s+/);
  // A file that keeps our side is not staged, although that may drop the other side's work.
  const fromOthers = await Promise.all(others.map((id) => changedFiles(repository, [INDEX, id])));
  const unstaged = new Set(also);
  return {
    files: [...new Set([...staged, ...fromOthers.flat(), ...also])],
    async confirm(held) {
      const own = new Set(await changedByMerge(repository, INDEX, ["HEAD", ...others], held));
      return held.filter((file) => own.has(file) || unstaged.has(file));
    },
  };
}
