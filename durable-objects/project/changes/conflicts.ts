import { sql } from "drizzle-orm";
import { takePage } from "../../../common/page.ts";
import { THE_TARGET } from "../../../contract/change-terms.ts";
import type * as contract from "../../../contract/changes.ts";
import type { Clash, OthersChange } from "../../../contract/changes.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { fold } from "../../../glob/fold.ts";
import { selectRaw } from "../core/queries.ts";
import { type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { findChange, findReporter, rowsFor } from "./records.ts";
import { type ChangeRow, changes } from "./schema.ts";
import { changeView } from "./view.ts";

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

type Author = Pick<OthersChange, "checkout" | "agent" | "branch" | "state">;

export function authorView({ checkout, agent, branch, state }: Author): Author {
  return { checkout, agent, branch, state };
}

function reportedIn(tx: Tx, row: ChangeRow | undefined): Author | undefined {
  return row && changeView(tx, { ...row, planned: null });
}

function otherIn(tx: Tx, row: ChangeRow, clash: Clash): Author | undefined {
  if (clash.checkout !== THE_TARGET) return reportedIn(tx, findChange(tx, clash));
  const branch = findReporter(tx, row.checkout)?.target ?? null;
  return { checkout: THE_TARGET, agent: null, branch, state: "merged" };
}

/** Whichever checkout changed the file last has compared the two changes, and its finding holds. */
function conflictsIn(tx: Tx, path: string): FileConflicts["conflicts"] {
  const conflicts = rowsFor(tx, path).flatMap((row) =>
    (JSON.parse(row.clashes ?? "[]") as Clash[]).flatMap((clash) => {
      const [one, other] = [reportedIn(tx, row), otherIn(tx, row, clash)];
      const { lines, certain } = clash;
      return one && other ? { between: [one, other].map(authorView), lines, certain } : [];
    }),
  );
  return conflicts.slice(0, CONFLICTS_PER_FILE);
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
