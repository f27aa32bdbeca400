// Which copies hold work that is nowhere else, and whose work that is.
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { entryAt } from "../checkout/disk.ts";
import { git, gitLines } from "../system/git.ts";
import { type Copies, type Copy, idOf, readVersion, type Version } from "./copies.ts";

/** Copies last a week, so a version that was committed is in a recent commit. */
const RECENT_COMMITS = 500;

/** Whether one of these blobs holds the version, with its line ends as they are or as git stores them. */
function isAmong(blobs: ReadonlySet<string>, { bytes }: Version): boolean {
  const [sample = ""] = blobs;
  const withLf = Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
  return [bytes, withLf].some((content) => {
    const hash = createHash(sample.length === 64 ? "sha256" : "sha1");
    return blobs.has(hash.update(`blob ${content.length}\0`).update(content).digest("hex"));
  });
}

/** The blob that each of these files has in HEAD, if it is there. */
async function blobsAtHead(folder: string, paths: readonly string[]): Promise<Map<string, string>> {
  const asked = [...new Set(paths)].filter((path) => !path.includes("\n"));
  const input = asked.map((path) => `HEAD:${path}\n`).join("");
  const lines = await gitLines(folder, ["cat-file", "--batch-check=%(objectname)"], { input });
  const pairs = asked.map((path, at) => [path, lines[at] ?? ""] as const);
  return new Map(pairs.filter(([, blob]) => /^[0-9a-f]+$/.test(blob)));
}

/** The blobs that the stashes and the recent commits of a clone have added or replaced. */
async function recentBlobs(folder: string): Promise<string[]> {
  const log = ["log", "--ignore-missing", "--no-show-signature"];
  const stashes = await gitLines(folder, [...log, "-g", "--format=%H", "refs/stash", "--"]);
  const diffs = "--raw --root --no-abbrev --no-renames --diff-merges=first-parent --format=";
  const commits = [`-${RECENT_COMMITS + 3 * stashes.length}`, "--all", ...stashes];
  const text = await git(folder, [...log, ...diffs.split(" "), ...commits, "--"]);
  return Array.from(text.matchAll(/^:\d+ \d+ (\w+) (\w+)/gm), (ids) => ids.slice(1)).flat();
}

/** Gives a test of whether a version of one of these files is in a commit or a stash. */
export async function gitHolds(copies: Copies, top: string, paths: readonly string[]) {
  const folder = existsSync(join(top, ".git")) ? top : copies.clone;
  const [atHead, recent] = await Promise.all([blobsAtHead(folder, paths), recentBlobs(folder)]);
  const blobs = new Set([...atHead.values(), ...recent]);
  return (version: Version): boolean => isAmong(blobs, version);
}

/** Those of these files in which these agents' edits, and nothing else, have made every change. */
export async function changedOnlyBy(
  agents: readonly string[],
  { copies, top, paths }: { copies: Copies; top: string; paths: readonly string[] },
): Promise<string[]> {
  const committed = new Set((await blobsAtHead(top, paths)).values());
  function isTheirs(id: string | undefined, later: readonly string[]): boolean {
    const copy = id === undefined || later.includes(id) ? undefined : copies.read(id);
    if (!copy) return false;
    if (isAmong(committed, copy)) return true;
    if (!copy.by || !agents.includes(copy.by)) return false;
    return copy.over === undefined || isTheirs(copy.over, [...later, copy.id]);
  }
  return paths.filter((path) => {
    const version = readVersion(top, path);
    return version ? isTheirs(idOf(version), []) : !entryAt(join(top, path));
  });
}

/** A version that is neither in its file nor in git. */
export interface Loss extends Omit<Copy, "bytes"> {
  /** "edited" means that its own author went on from it, which is no accident. */
  fate: "deleted" | "replaced" | "edited";
}

/** The clone's lost versions, newest first. */
export async function lossesIn(copies: Copies): Promise<Loss[]> {
  const all = Array.from(copies.all(), ({ bytes: _, ...facts }) => facts);
  const successors = Map.groupBy(all, ({ over }) => over);
  const wasEdited = ({ id, by, seenAtMs }: (typeof all)[number]) =>
    successors.get(id)?.some((next) => next.by === by && next.seenAtMs >= seenAtMs);
  const losses: Loss[] = [];
  for (const [top, here] of Map.groupBy(all, ({ top }) => top)) {
    const byPath = Map.groupBy(here, ({ path }) => path);
    const isInGit = await gitHolds(copies, top, [...byPath.keys()]);
    for (const [path, versions] of byPath) {
      const now = readVersion(top, path);
      const nowId = now && idOf(now);
      const fate = entryAt(join(top, path)) ? "replaced" : "deleted";
      for (const facts of versions) {
        const copy = facts.id === nowId ? undefined : copies.read(facts.id);
        // A scan can catch a file in the middle of being written, when it is empty.
        if (!copy || isInGit(copy) || (copy.bytes.length === 0 && fate === "replaced")) continue;
        losses.push({ ...facts, fate: wasEdited(facts) ? "edited" : fate });
      }
    }
  }
  return losses.sort((a, b) => b.seenAtMs - a.seenAtMs);
}
