import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { GitError, gitLines } from "../system/git.ts";
import { remotesIn, settingsIn } from "./config.ts";
import { superprojectOf } from "./submodules.ts";

/** One working tree on this machine. It is plain data, read once. */
export interface Checkout {
  /** The top of this clone or worktree. Outside git, the folder itself. */
  path: string;
  /** Git's folder for this working tree, and the one that its worktrees share. */
  gitDir: string | undefined;
  commonDir: string | undefined;
  /** What all its clones and worktrees share: the remote, or else the main worktree's path. */
  remote: string | undefined;
  /** The addresses of its other remotes, such as a fork's `upstream`. */
  otherRemotes: string[];
  /** The repository's `agent-mail.*` settings, by the rest of their names in lower case. */
  settings: ReadonlyMap<string, string>;
  /** The checkout that this one is a submodule of. */
  outer: Checkout | undefined;
}

/** The innermost checkout that holds `folder`. It obeys `GIT_DIR` unless `inherit` is false. */
export async function findCheckout(folder = process.cwd(), inherit = true): Promise<Checkout> {
  const asked = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir"];
  const found = await Promise.all([
    gitLines(folder, ["rev-parse", ...asked], { inherit }),
    remotesIn(folder, { inherit }),
    settingsIn(folder, { inherit }),
  ]).catch((error: unknown) => {
    if (error instanceof GitError && /not a git repository|work tree/.test(error.stderr)) return;
    throw error;
  });
  const real = realpathSync.native(folder);
  if (!found) {
    const none = { gitDir: undefined, commonDir: undefined, remote: undefined, outer: undefined };
    return { ...none, path: real, otherRemotes: [], settings: new Map() };
  }
  const [folders, remotes, settings] = found;
  const [path = real, gitDir, commonDir = real] = folders.map((each) => resolve(real, each));
  const outerTop = await superprojectOf(path);
  return {
    path,
    gitDir,
    commonDir,
    remote: await upstream(worktreeOf(commonDir), remotes[0], []),
    otherRemotes: remotes.slice(1).filter(isAddress),
    settings,
    outer: outerTop === undefined ? undefined : await findCheckout(outerTop, false),
  };
}

/** The checkout, and then each one that it is a submodule of, outwards. */
export function withOuters(checkout: Checkout): Checkout[] {
  return [checkout, ...(checkout.outer ? withOuters(checkout.outer) : [])];
}

function worktreeOf(repository: string): string {
  return repository.replace(/[\\/]\.git$/, "");
}

/** Git's own rule: a colon before any slash makes an address, unless it follows a drive letter. */
function isAddress(remote: string): boolean {
  return /^[^/]{2,}:/.test(remote) && !remote.startsWith("file:///");
}

/** A clone of a folder belongs wherever that folder does. */
async function upstream(main: string, remote: string | undefined, seen: string[]): Promise<string> {
  if (remote === undefined) return main;
  if (isAddress(remote)) return remote;
  const named = resolve(main, remote.startsWith("file:///") ? fileURLToPath(remote) : remote);
  if (!existsSync(named)) return worktreeOf(named);
  const folder = worktreeOf(realpathSync(named));
  // Folders that are each other's remote must all pick the same one.
  const chain = [...seen, main];
  if (chain.includes(folder)) return chain.slice(chain.indexOf(folder)).sort()[0] ?? folder;
  // A bare repository is the meeting place itself.
  if (!existsSync(resolve(folder, ".git"))) return folder;
  return upstream(folder, (await remotesIn(folder))[0], chain);
}
