import { dirname, join } from "node:path";
import { gitFields } from "../system/git.ts";
import { nameIn, stampOf, topOf } from "./disk.ts";

/** By working tree. Every edit of a submodule's file asks, so git runs only after a change. */
const known = new Map<string, { stamp: string; paths: string[] }>();

/** The paths of the submodules that the working tree at `top` declares. */
export async function submodulesOf(top: string): Promise<string[]> {
  const file = join(top, ".gitmodules");
  const stamp = stampOf(file);
  if (stamp === "") return [];
  const before = known.get(top);
  if (before?.stamp === stamp) return before.paths;
  const args = ["config", "-z", "--file", file, "--get-regexp", "^submodule\\..*\\.path$"];
  const entries = await gitFields(top, args, { allow: [1] });
  const paths = entries.map((entry) => entry.slice(entry.indexOf("\n") + 1));
  known.set(top, { stamp, paths });
  return paths;
}

/** The top of the working tree that has `top` as a submodule. */
export async function superprojectOf(top: string): Promise<string | undefined> {
  const outer = dirname(top) === top ? undefined : topOf(dirname(top));
  if (outer === undefined) return undefined;
  return (await submodulesOf(outer)).includes(nameIn(outer, top)) ? outer : undefined;
}
