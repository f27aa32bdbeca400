import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { limits } from "../../contract/limits.ts";
import { commonDirOf, gitDirOf } from "../checkout/disk.ts";
import { mergeBase, type Standing } from "./position.ts";

/** A worktree that has been removed. Its commits count for as long as something keeps them. */
export interface Removed {
  checkout: string;
  commits_too: boolean;
}

/**
 * A removed worktree can't say that its changes have ended. So each leaves a note in the git folder
 * that they share, and the clone's other working trees say it in its place.
 */
export class WorktreeNotes {
  readonly #top: string;
  readonly #gitDir: string;
  readonly #shared: string;
  readonly #folder: string;
  readonly #told = new Set<string>();
  /** Those whose branch is gone too, of which there will be nothing more to say. */
  readonly #finished = new Set<string>();
  #written = "";

  constructor(top: string) {
    this.#top = top;
    this.#gitDir = gitDirOf(top);
    this.#shared = commonDirOf(top);
    this.#folder = join(this.#shared, "agent-mail-worktrees");
  }

  leave(checkout: string, { position, heads }: Standing): void {
    const note = [basename(this.#gitDir), position.branch, heads[0]].join("\n");
    if (note === this.#written || !existsSync(join(this.#gitDir, "commondir"))) return;
    try {
      mkdirSync(this.#folder, { recursive: true });
      writeFileSync(join(this.#folder, checkout), note);
      this.#written = note;
    } catch {
      // With no note, its changes last their 7 days.
    }
  }

  async removed({ refs, remote, heads, position }: Standing): Promise<Removed[]> {
    const removed: Removed[] = [];
    for (const [checkout, [name = "", branch, head = ""]] of this.#read()) {
      if (existsSync(join(this.#shared, "worktrees", name))) continue;
      const hasBranch =
        refs.has(`refs/heads/${branch}`) || refs.has(`refs/remotes/${remote}/${branch}`);
      if (hasBranch && this.#told.has(checkout)) continue;
      const kept = [...heads, ...(position.tip ? [position.tip.id] : [])];
      const isMerged = !hasBranch && (await mergeBase(this.#top, head, kept)) === head;
      removed.push({ checkout, commits_too: !hasBranch && !isMerged });
      if (!hasBranch) this.#finished.add(checkout);
    }
    return removed.slice(0, limits.paths.max);
  }

  /** The server has heard of these. */
  told(removed: Removed[]): void {
    for (const { checkout } of removed) {
      this.#told.add(checkout);
      if (this.#finished.has(checkout)) rmSync(join(this.#folder, checkout), { force: true });
    }
  }

  #read(): [checkout: string, note: string[]][] {
    try {
      return readdirSync(this.#folder).map((checkout) => [
        checkout,
        readFileSync(join(this.#folder, checkout), "utf8").split("\n"),
      ]);
    } catch {
      return [];
    }
  }
}
