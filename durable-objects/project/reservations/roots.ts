import { emit, isRestoring } from "../core/log.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { type Pattern, parsePatterns } from "../glob/pattern.ts";
import { roots } from "./schema.ts";

const all = statement(() => db.select().from(roots));
const add = statement((p: Params<{ path: string }>) =>
  db.insert(roots).values({ path: p.path }).onConflictDoNothing().returning(),
);

const ABSOLUTE = /^\s*([\\/]|[a-z]:)/i;

export function knownRoots(tx: Tx): string[] {
  return all.all(tx).map(({ path }) => path);
}

/** Kept here and not read from the directory, whose cache could miss a new checkout. */
export function rememberRoot(tx: CallTx): void {
  if (tx.root !== undefined && !isRestoring(tx)) addRoot(tx, tx.root);
}

export function addRoot(tx: Tx, path: string): void {
  if (add.get(tx, { path })) emit(tx, "project.path_added", { path });
}

/** A call's paths as patterns, relative to any of the project's checkouts. */
export function parsePaths(tx: CallTx, paths: readonly string[], literal = false): Pattern[] {
  const roots = paths.some((path) => ABSOLUTE.test(path))
    ? knownRoots(tx).concat(tx.root ?? [])
    : [];
  return parsePatterns(paths, { roots, literal }, tx.budget);
}
