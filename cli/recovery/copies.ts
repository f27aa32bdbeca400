// Copies of uncommitted files, in the state folder. Each copy is one file: a line of JSON, and then
// the bytes. There is no index, so any number of processes can keep and delete copies at once.
import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { count } from "../../contract/brief.ts";
import { commonDirOf, entryAt } from "../checkout/disk.ts";
import { userFolder } from "../system/environment.ts";
import { logFailure } from "../system/log.ts";

const MB = 1024 * 1024;
export const LARGEST_BYTES = 5 * MB;
/** For all the repositories of this user together. */
export const TOTAL_BYTES = 500 * MB;
export const DAY_MS = 24 * 3_600_000;
const KEPT_MS = 7 * DAY_MS;
/** The least room that a file takes on most disks. */
export const BLOCK_BYTES = 4096;

const ID = /^[0-9a-f]{12}$/;

/** What one file held at one moment. */
export interface Version {
  /** The top of its working tree, and its name from there. */
  top: string;
  path: string;
  mode: number;
  /** For a symbolic link, `bytes` is where it leads. */
  isLink: boolean;
  bytes: Buffer;
}

/** How a version came about, if we know. */
export interface Origin {
  /** The agent whose edit made it. */
  by?: string | undefined;
  /** The id of the version that the edit began with. A new file has none. */
  over?: string | undefined;
  /** When `recover` put it back. */
  restoredAtMs?: number;
}

export interface Copy extends Version, Origin {
  id: string;
  /** When the file was last seen to hold it. */
  seenAtMs: number;
}

function recoveryFolder(): string {
  return join(userFolder("state"), "recovery");
}

export function idOf({ top, path, bytes }: Version): string {
  // On macOS, git and the disk may spell one name in two Unicode forms.
  const name = `${top}/${path}\0`.normalize();
  return createHash("sha256").update(name).update(bytes).digest("hex").slice(0, 12);
}

/** Undefined unless a link is there, or a file that is small enough to copy. */
export function readVersion(top: string, path: string): Version | undefined {
  const file = join(top, path);
  const entry = entryAt(file);
  const isLink = entry?.isSymbolicLink() ?? false;
  if (!entry || !(isLink || entry.isFile()) || entry.size > LARGEST_BYTES) return undefined;
  const bytes = isLink ? fs.readlinkSync(file, "buffer") : fs.readFileSync(file);
  return { top, path, mode: entry.mode & 0o777, isLink, bytes };
}

/** The copies from all the worktrees of one clone. They outlive a worktree that is removed. */
export class Copies {
  /** The git folder that the worktrees share. */
  readonly clone: string;
  readonly folder: string;

  constructor(top: string) {
    this.clone = commonDirOf(top);
    const name = createHash("sha256").update(this.clone).digest("hex").slice(0, 16);
    this.folder = join(recoveryFolder(), name);
  }

  /** Gives the copy's id. Without an origin, a version that was kept before keeps its own. */
  keep(version: Version, origin?: Origin): string {
    const id = idOf(version);
    const file = join(this.folder, id);
    if (origin || !fs.existsSync(file)) {
      const { bytes, ...facts } = version;
      const header = Buffer.from(`${JSON.stringify({ ...facts, ...origin })}\n`);
      const draft = `${file}.${randomUUID()}`;
      fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
      try {
        fs.writeFileSync(draft, Buffer.concat([header, bytes]), { mode: 0o600 });
        // The author's sidecar may have kept it meanwhile, with its origin.
        if (origin || !fs.existsSync(file)) fs.renameSync(draft, file);
      } finally {
        fs.rmSync(draft, { force: true });
      }
    }
    // The disk's own clock is too coarse to put quick edits in order.
    const seconds = Date.now() / 1000;
    fs.utimesSync(file, seconds, seconds);
    return id;
  }

  read(id: string): Copy | undefined {
    const file = join(this.folder, id);
    const entry = ID.test(id) ? entryAt(file) : undefined;
    if (!entry) return undefined;
    const whole = fs.readFileSync(file);
    const end = whole.indexOf("\n");
    // A power cut can leave a copy empty or short, and then its id no longer fits it.
    if (end < 0) return undefined;
    const facts = JSON.parse(whole.toString("utf8", 0, end));
    const copy = {
      ...facts,
      id,
      seenAtMs: Math.round(entry.mtimeMs),
      bytes: whole.subarray(end + 1),
    };
    return idOf(copy) === id ? copy : undefined;
  }

  *all(): Generator<Copy, void> {
    for (const id of fs.existsSync(this.folder) ? fs.readdirSync(this.folder) : []) {
      const copy = this.read(id);
      if (copy) yield copy;
    }
  }
}

/** Splits files into the smallest, which fit in this much room together, and the rest. */
export function smallestWithin<File extends { bytes: number }>(roomBytes: number, files: File[]) {
  let totalBytes = 0;
  const { fitting = [], dropped = [] } = Object.groupBy(
    files.toSorted((a, b) => a.bytes - b.bytes),
    ({ bytes }) => {
      totalBytes += Math.max(bytes, BLOCK_BYTES);
      return totalBytes <= roomBytes ? "fitting" : "dropped";
    },
  );
  return { fitting, dropped };
}

/** Deletes the copies that are too old, and then the largest until the rest fit under the cap. */
export async function pruneCopies(): Promise<void> {
  const kept: { file: string; bytes: number }[] = [];
  for await (const name of fs.promises.glob("*/*", { cwd: recoveryFolder() })) {
    const file = join(recoveryFolder(), name);
    const entry = entryAt(file);
    if (!entry || entry.mtimeMs < Date.now() - KEPT_MS) await fs.promises.rm(file, { force: true });
    else kept.push({ file, bytes: entry.size });
  }
  const { dropped } = smallestWithin(TOTAL_BYTES, kept);
  for (const { file } of dropped) await fs.promises.rm(file, { force: true });
  if (dropped.length === 0) return;
  const reason = `${count(dropped.length, "large copy", "large copies")} went, to stay under ${TOTAL_BYTES / MB} MB.`;
  logFailure("Keeping copies", reason);
}

/** Deletes every copy that this user has, of every repository. */
export function forgetCopies(): void {
  fs.rmSync(recoveryFolder(), { recursive: true, force: true });
}
