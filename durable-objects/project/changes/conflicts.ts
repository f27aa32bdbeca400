import { sql } from "drizzle-orm";
import { takePage } from "../../../common/page.ts";
import type * as contract from "../../../contract/changes.ts";
import type { Clash, OthersChange } from "../../../contract/changes.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { fold } from "../../../glob/fold.ts";
import { selectRaw } from "../core/queries.ts";
import { type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { changeView, rowsFor } from "./records.ts";
import { changes } from "./schema.ts";

type Result = ResultOf<typeof contract.listConflicts>;
type FileConflicts = Result["result"][number];

const CONFLICTS_PER_FILE = 50;

const pathsInConflict = statement((p: Params<{ pathKey: string; path: string }>) =>
  selectRaw(
    { path: changes.path },
    sql`from changes indexed by changes_in_conflict
      where clashes is not null and pathKey >= ${p.pathKey} and (pathKey, path) > (${p.pathKey}, ${p.path})
      group by pathKey, path order by pathKey, path`,
  ),
);

export function authorView({ checkout, agent, branch, state }: OthersChange) {
  return { checkout, agent, branch, state };
}

/**
 * Whichever checkout changed the file last has compared the two changes. Its finding holds for as
 * long as the other's file is still the one that it saw.
 */
function conflictsIn(tx: Tx, path: string): FileConflicts["conflicts"] {
  const rows = rowsFor(tx, path).flatMap((row) => {
    const change = changeView(tx, { ...row, planned: null });
    return change ? [{ change, clashes: JSON.parse(row.clashes ?? "[]") as Clash[] }] : [];
  });
  const versions = new Map(
    rows.map(({ change }) => [`${change.checkout} ${change.result}`, change]),
  );
  const pairs = new Map<string, FileConflicts["conflicts"][number]>();
  for (const { change, clashes } of rows) {
    for (const { checkout, result, lines, certain } of clashes) {
      const other = versions.get(`${checkout} ${result}`);
      const pair = [change.checkout, checkout].sort().join();
      if (!other || pairs.get(pair)?.certain) continue;
      if (change.state === "merged" && other.state === "merged") continue;
      pairs.set(pair, { between: [change, other].map(authorView), lines, certain });
    }
  }
  return pairs.values().take(CONFLICTS_PER_FILE).toArray();
}

export function listConflicts(
  tx: Tx,
  { limit, after_path = "" }: InputOf<typeof contract.listConflicts>,
): Result {
  const files = pathsInConflict
    .stream(tx, { pathKey: fold(after_path), path: after_path })
    .map(({ path }) => ({ path, conflicts: conflictsIn(tx, path) }))
    .filter(({ conflicts }) => conflicts.length > 0);
  return takePage(files, {
    limit,
    view: (file) => file,
    bytes: (file) => Buffer.byteLength(JSON.stringify(file)),
    next: ({ path }) => ({ after_path: path }),
  });
}
