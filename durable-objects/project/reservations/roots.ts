import { parseProjectKey } from "../../../directory/project-key.ts";
import { type Pattern, parsePatterns } from "../../../glob/pattern.ts";
import { requirePlaced, WORKTREE_FOLDER } from "../../../glob/placing.ts";
import { belowRoot } from "../../../glob/spelling.ts";
import { emit, isRestoring } from "../core/log.ts";
import { deleteBy, selectBy, upsertInto } from "../core/queries.ts";
import { db, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { roots } from "./schema.ts";

type Root = typeof roots.$inferSelect;

const all = statement(() => db.select().from(roots));
const byPath = selectBy(roots, "path");
const save = upsertInto(roots);
const remove = deleteBy(roots, "path");

const ABSOLUTE = /^\s*([\\/]|[a-z]:)/i;
const IS_WORKTREE = new RegExp(`${WORKTREE_FOLDER.source}$`, "i");

/** Every path that a caller has named the project by. */
export function knownRoots(tx: Tx): string[] {
  return all.all(tx).map(({ path }) => path);
}

/**
 * The folders that paths start at. One inside another is only a sub-folder, unless the command,
 * which has the disk, has said that it is a checkout of its own.
 */
function checkoutTops(tx: CallTx): string[] {
  const named: Root[] = tx.root === undefined ? [] : [{ path: tx.root, isCheckout: 0 }];
  const known = [...all.all(tx), ...named];
  const folded = new Set(known.map(({ path }) => path.toLowerCase()));
  const isNested = (path: string): boolean =>
    path.matchAll(/\//g).some(({ index }) => folded.has(path.slice(0, index).toLowerCase()));
  return known
    .filter(({ path, isCheckout }) => isCheckout || IS_WORKTREE.test(path) || !isNested(path))
    .map(({ path }) => path);
}

/** Kept here and not read from the directory, whose cache could miss a new checkout. */
export function rememberRoot(tx: CallTx, isCheckout = false): void {
  if (tx.root !== undefined && !isRestoring(tx)) addRoot(tx, tx.root, isCheckout);
}

export function addRoot(tx: Tx, path: string, isCheckout: boolean): void {
  const known = byPath.get(tx, { path });
  if (known && (known.isCheckout || !isCheckout)) return;
  save.run(tx, { path, isCheckout: Number(isCheckout) });
  emit(tx, "project.path_added", isCheckout ? { path, checkout: true } : { path });
}

/** Forgets every spelling of the path, and says whether there was one. */
export function removeRoot(tx: Tx, given: string): boolean {
  const { canonical } = parseProjectKey(given);
  const gone = knownRoots(tx).filter((path) => parseProjectKey(path).canonical === canonical);
  for (const path of gone) forgetRoot(tx, path);
  return gone.length > 0;
}

export function forgetRoot(tx: Tx, path: string): void {
  remove.run(tx, { path });
  emit(tx, "project.path_removed", { path });
}

/** What a caller that named the project by a sub-folder has to know. */
export function subFolderWarning(tx: CallTx): string | undefined {
  const below = tx.root === undefined ? null : belowRoot(tx.root, checkoutTops(tx));
  if (below === null || below === "/") return undefined;
  const folder = JSON.stringify(`${below.slice(1)}/`);
  return `You are in a sub-folder of the checkout. Paths start at its top, so put ${folder} in front of yours, or give them in full.`;
}

function rootsFor(tx: CallTx, paths: readonly string[]): string[] {
  return paths.some((path) => ABSOLUTE.test(path)) ? checkoutTops(tx) : [];
}

/** A call's paths as patterns, relative to any of the project's checkouts. */
export function parsePaths(tx: CallTx, paths: readonly string[], literal = false): Pattern[] {
  const roots = rootsFor(tx, paths);
  const patterns = parsePatterns(paths, { roots, literal }, tx.budget);
  if (!literal) for (const path of paths) requirePlaced(path, roots);
  return patterns;
}

/** As `parsePaths`, for naming what is held already, in whatever spelling it was granted. */
export function parseHeldPaths(tx: CallTx, paths: readonly string[]): Pattern[] {
  return parsePatterns(paths, { roots: rootsFor(tx, paths) }, tx.budget);
}
