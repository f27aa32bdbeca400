import { statSync } from "node:fs";
import { join } from "node:path";
import { git, inRepository } from "../system/git.ts";
import type { Checkout } from "./checkout.ts";
import { destinationOf, isInside, nameIn } from "./disk.ts";

/** A symbolic link that git tracks, and that leads to another place in its checkout. */
export interface Link {
  name: string;
  target: string;
  toFolder: boolean;
}

const LINK_MODE = "120000";

export async function trackedLinks(checkout: Checkout): Promise<Link[]> {
  const { path: top, gitDir } = checkout;
  if (gitDir === undefined) return [];
  const args = ["ls-files", "-z", "--stage", "--recurse-submodules"];
  const stdout = await git(top, args, inRepository(checkout));
  const entries = `\0${stdout}`.split(`\0${LINK_MODE} `).slice(1);
  return entries.flatMap((entry) => {
    const name = /\t([^\0]*)/.exec(entry)?.[1] ?? "";
    try {
      const path = destinationOf(join(top, name));
      const target = nameIn(top, path);
      if (!isInside(top, path) || target === name) return [];
      return { name, target, toFolder: !!statSync(path, { throwIfNoEntry: false })?.isDirectory() };
    } catch {
      // A link that loops, or that can't be followed, is a second name for nothing.
      return [];
    }
  });
}
