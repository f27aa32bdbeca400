import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Commit, Position } from "../../contract/changes.ts";
import { limits } from "../../contract/limits.ts";
import { commonDirOf, gitDirOf, stampOf } from "../checkout/disk.ts";
import { findTarget, type Refs, readRefs, type Target } from "../checkout/target.ts";
import { gitFields, gitLines } from "../system/git.ts";
import { type Branch, type Doings, type OwnCommits, ownCommits, recentDoings } from "./history.ts";
import { blobOf } from "./patches.ts";

/** Where a checkout stands in git. `heads` has HEAD, if there is a commit, and what is being merged. */
export interface Standing extends Branch {
  top: string;
  objectFormat: string;
  isShallow: boolean;
  refs: Refs;
  target: Target | undefined;
  /** What the server is told. It has only commits that a remote has. */
  position: Position;
  doings: Doings;
  own: OwnCommits;
  /** The files that the target has changed since `base`, each with its blob there, or "" for none. */
  incoming: Map<string, string>;
}

export function labelOf(name: string | undefined): string | undefined {
  return name?.slice(0, limits.label_characters.max).toWellFormed();
}

export async function mergeBase(top: string, tip: string | undefined, heads: string[]) {
  if (!tip || heads.length === 0) return undefined;
  if (heads.includes(tip)) return tip;
  return (await gitLines(top, ["merge-base", tip, ...heads], { allow: [1] }))[0];
}

/** The files that differ between two commits, each with its blob in the second, or "" for none. */
export async function changedBetween(
  top: string,
  from: string | undefined,
  to: string | undefined,
) {
  const files = new Map<string, string>();
  if (!from || !to || from === to) return files;
  const fields = (await gitFields(top, ["diff-tree", "-z", "-r", from, to, "--"])).values();
  for (const field of fields) {
    files.set(fields.next().value ?? "", blobOf(field.split(" ")[3]) ?? "");
  }
  return files;
}

/**
 * The server takes the checkout to have every commit of the target from before this one's time. A
 * branch that was itself merged into the target is its own base, yet lacks what came in meanwhile.
 */
async function baseAt(top: string, id: string, tip: Commit): Promise<Commit> {
  if (id === tip.id) return tip;
  const walk = ["--timestamp", "--first-parent", "--boundary", `${id}..${tip.id}`, "--"];
  const times = (await gitLines(top, ["rev-list", ...walk])).map((line) => parseInt(line, 10) || 0);
  return { id, time: times.reduce((a, b) => Math.min(a, b), tip.time) };
}

async function readStanding(top: string): Promise<Standing> {
  const merging = existsSync(join(gitDirOf(top), "MERGE_HEAD")) ? ["MERGE_HEAD"] : [];
  const facts = ["--show-object-format", "--is-shallow-repository", "--revs-only"];
  const [refs, [objectFormat = "", shallow, ...heads], doings] = await Promise.all([
    readRefs(top),
    gitLines(top, ["rev-parse", ...facts, "HEAD", ...merging]),
    recentDoings(top),
  ]);
  const target = await findTarget(top, refs);
  const tip = target && refs.get(target.ref)?.commit;
  const base = await mergeBase(top, tip?.id, heads);
  const anyRemote = refs.keys().find((name) => name.startsWith("refs/remotes/"));
  const branch = { heads, tip: tip?.id, base, remote: target?.remote ?? anyRemote?.split("/")[2] };
  const fetched = target?.ref.startsWith("refs/remotes/") ? tip : undefined;
  const [own, incoming, dated] = await Promise.all([
    ownCommits(top, branch, doings.made),
    changedBetween(top, base, tip?.id),
    fetched && base ? baseAt(top, base, fetched) : undefined,
  ]);
  const current = [...refs].find(([, ref]) => ref.isCurrent)?.[0].replace("refs/heads/", "");
  const names = { target: labelOf(target?.name), branch: labelOf(current) };
  const position = { ...names, base: dated, tip: fetched };
  const isShallow = shallow === "true";
  return { ...branch, top, objectFormat, isShallow, refs, target, position, doings, own, incoming };
}

/** Gives a checkout's standing. It runs git only if the files that git keeps it in have changed. */
export function watchStanding(top: string): () => Promise<Standing> {
  const [gitDir, shared] = [gitDirOf(top), commonDirOf(top)];
  const files = new Set([
    ...["HEAD", "MERGE_HEAD", "logs/HEAD", "reftable"].map((name) => join(gitDir, name)),
    ...["config", "packed-refs", "shallow", "reftable", "refs/heads", "refs/remotes"].map((name) =>
      join(shared, name),
    ),
  ]);
  let last: { stamps: string[]; standing: Promise<Standing> } | undefined;
  return async () => {
    const stamps = [...files].map(stampOf);
    if (!last?.stamps.every((stamp, at) => stamp === stamps[at])) {
      last = { stamps, standing: readStanding(top) };
    }
    const current = last;
    try {
      const standing = await current.standing;
      // Git moves a ref by renaming a file, which changes the folder that it is in.
      for (const name of standing.refs.keys()) files.add(join(shared, dirname(name)));
      current.stamps.push(...[...files].slice(current.stamps.length).map(stampOf));
      return standing;
    } catch (error) {
      last = undefined;
      throw error;
    }
  };
}
