import { spawn } from "node:child_process";
import { appendFileSync, copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { devNull, tmpdir } from "node:os";
import { join } from "node:path";
import { commonDirOf } from "../checkout/disk.ts";
import { type GitOptions, type GitResult, runGit } from "../system/git.ts";
import { logged } from "../system/log.ts";

/** A file in a commit: a blob's id, or its text with one character to a byte. */
export type Entry = { mode: string } & ({ id: string } | { text: string });

/** Files to put over a commit's own. One with no entry is deleted. */
export type Overlay = Map<string, Entry | undefined>;

/** Longer than the conflict markers that a file may already have. */
export const MARKER_SIZE = 33;

/** None of the user's settings, so no merge driver of theirs runs and every machine diffs alike. */
const NO_SETTINGS = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_CONFIG_COUNT: undefined,
  GIT_CONFIG_PARAMETERS: undefined,
};

function filesOf(objectFormat: string): Record<string, string> {
  return {
    HEAD: "ref: refs/heads/none\n",
    config: `[core]\nrepositoryFormatVersion = 1\nfsync = none\nbigFileThreshold = 1m
      [extensions]\nobjectFormat = ${objectFormat}\n[merge]\nconflictStyle = diff3
      [fastimport]\nunpackLimit = 0\n`,
    "info/attributes": `* conflict-marker-size=${MARKER_SIZE} !diff\n`,
  };
}

function linesFor([path, entry]: [string, Entry | undefined]): string {
  const name = Buffer.from(`"${path.replace(/["\\]/g, "\\$&")}"`).toString("latin1");
  if (!entry) return `D ${name}\n`;
  if ("id" in entry) return `M ${entry.mode} ${entry.id} ${name}\n`;
  return `M ${entry.mode} inline ${name}\ndata ${entry.text.length}\n${entry.text}\n`;
}

/**
 * A repository in the temporary folder that borrows a checkout's objects. Commits are made and
 * merged in it, so the checkout gets no object, ref or lock. It has no remote, so a blob that a
 * partial clone lacks is simply missing.
 */
export class Scratch {
  readonly top: string;
  readonly #folder: string;

  private constructor(top: string, folder: string) {
    this.top = top;
    this.#folder = folder;
  }

  static async use<Result>(
    { top, objectFormat }: { top: string; objectFormat: string },
    work: (scratch: Scratch) => Promise<Result>,
  ): Promise<Result> {
    const folder = await mkdtemp(join(tmpdir(), "agent-mail-merge-"));
    // This shell's input closes when we die, even by SIGKILL, and it then removes the folder.
    const script = 'read -r _ || { sleep 1; rm -rf "$0"; }';
    const sweeper = spawn("sh", ["-c", script, folder], {
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    }).on("error", logged("Guarding a temporary folder"));
    try {
      for (const name of ["objects/info", "refs", "info"]) {
        mkdirSync(join(folder, name), { recursive: true });
      }
      for (const [name, text] of Object.entries(filesOf(objectFormat))) {
        writeFileSync(join(folder, name), text);
      }
      const scratch = new Scratch(top, folder);
      scratch.borrow(commonDirOf(top));
      const shallow = join(commonDirOf(top), "shallow");
      if (existsSync(shallow)) copyFileSync(shallow, join(folder, "shallow"));
      return await work(scratch);
    } finally {
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
      sweeper.stdin.on("error", logged("Guarding a temporary folder")).end("\n");
    }
  }

  /** Makes the objects of another repository on this machine readable here. */
  borrow(commonDir: string): void {
    appendFileSync(join(this.#folder, "objects/info/alternates"), `${commonDir}/objects\n`);
  }

  /** Git sees the checkout's `.gitattributes`, and takes every path literally. */
  git(args: readonly string[], options?: GitOptions): Promise<GitResult> {
    const env = { ...NO_SETTINGS, GIT_DIR: this.#folder, GIT_WORK_TREE: this.top };
    return runGit(this.top, ["--literal-pathspecs", ...args], { ...options, env });
  }

  async lines(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return (await this.git(args, options)).stdout.toString().split("\n").slice(0, -1);
  }

  /** Stores files as the checkout at `top` would, through its filters, and gives their ids. */
  async store(top: string, args: string[], input: string | Buffer): Promise<string[]> {
    const command = ["-c", "core.safecrlf=false", "hash-object", "-w", ...args];
    const env = { GIT_OBJECT_DIRECTORY: join(this.#folder, "objects") };
    const { stdout } = await runGit(top, command, { input, env, timeoutMs: 10_000 });
    return stdout.toString().split("\n").slice(0, -1);
  }

  /** Makes a commit from each overlay. */
  async commit(drafts: { parents: string[]; overlay: Overlay }[]): Promise<string[]> {
    if (drafts.length === 0) return [];
    const stream = drafts.flatMap(({ parents, overlay }) => [
      "commit refs/heads/draft\nmark :1\ncommitter <> now\ndata 0\n",
      ...parents.map((id, at) => `${at === 0 ? "from" : "merge"} ${id}\n`),
      ...Array.from(overlay, linesFor),
      // A branch that ends up reset is not written, so two imports can run at once.
      "\nget-mark :1\nreset refs/heads/draft\n\n",
    ]);
    const input = Buffer.from(stream.join(""), "latin1");
    return this.lines(["fast-import", "--quiet", "--date-format=now"], { input });
  }

  /** The ids of those of these objects that are here. A name is an id, or `commit:path`. */
  async find(names: string[]): Promise<Map<string, string>> {
    if (names.length === 0) return new Map();
    const input = `${names.join("\n")}\n`;
    const answers = await this.lines(["cat-file", "--batch-check=%(objectname)"], { input });
    const pairs = names.map((name, at) => [name, answers[at] ?? ""] as const);
    return new Map(pairs.filter(([, id]) => /^\w+$/.test(id)));
  }

  /** The texts of these blobs, with one character to a byte. Undefined for one that is missing. */
  async read(names: string[]): Promise<(string | undefined)[]> {
    if (names.length === 0) return [];
    const { stdout } = await this.git(["cat-file", "--batch"], { input: `${names.join("\n")}\n` });
    let at = 0;
    return names.map(() => {
      const start = stdout.indexOf("\n", at) + 1;
      const size = /^\w+ \w+ (\d+)\n$/.exec(stdout.toString("latin1", at, start))?.[1];
      at = size === undefined ? start : start + Number(size) + 1;
      return size === undefined ? undefined : stdout.toString("latin1", start, at - 1);
    });
  }
}
