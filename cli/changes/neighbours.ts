// Each checkout that reports leaves a note in this user's state folder. Others on the machine use it
// to read its changes from the disk, and to say that it is gone, which it can't say itself.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { CHANGE_LIFE_SECONDS } from "../../contract/change-terms.ts";
import { commonDirOf, entryIfReadable } from "../checkout/disk.ts";
import { checkoutId } from "../checkout/id.ts";
import { userFolder } from "../system/environment.ts";
import { writePrivately } from "../system/files.ts";
import type { Standing } from "./standing.ts";

export interface Neighbour {
  top: string;
  commonDir: string;
  /** Tells it from a checkout that is later made in the same folder. */
  birth: string;
  proof: string;
  branch: string | undefined;
  /** If only others report for it, the commit that they last reported. */
  proxiedAt: string | undefined;
}

/** Containers may share a home, and have different things at one path. */
function folder(): string {
  return join(userFolder("state"), "checkouts", encodeURIComponent(hostname()));
}

function birthOf(top: string): string {
  const facts = entryIfReadable(join(top, ".git"));
  // Inodes are used again, but a worktree's `.git` file is written only when it is made or moved.
  return `${facts?.ino} ${facts?.isFile() ? facts.mtimeMs : ""}`;
}

export function isThere({ top, birth }: Neighbour): boolean {
  return birthOf(top) === birth;
}

export function leaveNote(checkout: string, proof: string, standing: Standing, byProxy: boolean) {
  const { top, position, heads } = standing;
  const places = { top, commonDir: commonDirOf(top), birth: birthOf(top) };
  const note: Neighbour = {
    ...places,
    proof,
    branch: position.branch,
    proxiedAt: byProxy ? heads[0] : undefined,
  };
  return writePrivately(join(folder(), checkout), JSON.stringify(note));
}

export function findNeighbour(checkout: string): Neighbour | undefined {
  const file = join(folder(), checkout);
  if (!/^[0-9a-f]{16}$/.test(checkout) || !existsSync(file)) return undefined;
  if (statSync(file).mtimeMs > Date.now() - CHANGE_LIFE_SECONDS * 1000) {
    return JSON.parse(readFileSync(file, "utf8"));
  }
  rmSync(file, { force: true });
  return undefined;
}

/** The checkouts that are gone. A worktree's commits count for as long as its branch keeps them. */
export function goneNeighbours({ top, refs }: Standing): { proof: string; commits_too: boolean }[] {
  const all = existsSync(folder()) ? readdirSync(folder()) : [];
  return all
    .flatMap((checkout) => findNeighbour(checkout) ?? [])
    .filter((neighbour) => !isThere(neighbour))
    .map(({ proof, commonDir, branch }) => ({
      proof,
      commits_too:
        commonDir === commonDirOf(top) ? !refs.has(`refs/heads/${branch}`) : !existsSync(commonDir),
    }));
}

/** The clone's other worktrees that have never reported for themselves, and have moved since we did. */
export function unattended({ refs, tip }: Standing): { top: string; head: string }[] {
  return [...refs.values()].flatMap(({ worktree: top, isCurrent, commit: { id: head } }) => {
    if (!top || isCurrent || !existsSync(join(top, ".git"))) return [];
    const note = findNeighbour(checkoutId(top));
    const hasMoved = note ? (note.proxiedAt ?? head) !== head : head !== tip;
    return hasMoved ? { top, head } : [];
  });
}
