import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { gitDirOf } from "./disk.ts";

/** The one file in `folder`, which has a random name. Of two processes that make it, one wins. */
function markerIn(folder: string): string {
  if (!fs.existsSync(folder)) {
    const name = randomUUID();
    const draft = `${folder}.${name}`;
    fs.mkdirSync(draft);
    fs.writeFileSync(join(draft, name), "");
    fs.chmodSync(draft, 0o755);
    fs.chmodSync(join(draft, name), 0o666);
    try {
      fs.renameSync(draft, folder);
    } catch {
      fs.rmSync(draft, { recursive: true });
    }
  }
  return fs.readdirSync(folder).join();
}

/** A file keeps its inode and time of birth when it is moved, and a copy gets new ones. */
function identityOf(file: string): string {
  const { ino, birthtimeNs } = fs.statSync(file, { bigint: true });
  return `${ino} ${birthtimeNs}`;
}

function factsOf(top: string): string[] {
  try {
    const folder = join(gitDirOf(top), "agent-mail-checkout");
    const name = markerIn(folder);
    const marker = join(folder, name);
    try {
      // Containers of one image share its files until each opens them for writing.
      fs.closeSync(fs.openSync(marker, "r+"));
    } catch {
      // A sandbox may show the git folder as read-only.
    }
    // The copy of a worktree still names the original's git folder.
    const link = fs.statSync(join(top, ".git"));
    return [name, identityOf(marker), link.isFile() ? String(link.ino) : ""];
  } catch {
    // There is no git folder, or none that this user may write to.
    return [hostname(), identityOf(top)];
  }
}

/** What the id is a hash of. Others learn the id, so only this shows that a call is from the checkout. */
export function checkoutProof(top: string): string {
  return factsOf(top).join("\n");
}

/**
 * Names one working tree. It lasts over restarts and moves, is the same for all who share the
 * tree, and differs for each clone, worktree and copy, whatever the host is called.
 */
export function checkoutId(top: string): string {
  return createHash("sha256").update(checkoutProof(top)).digest("hex").slice(0, 16);
}
