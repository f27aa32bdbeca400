// What checkouts have seen of the target, for those that have not fetched it yet.
import { and, eq, lt } from "drizzle-orm";
import { isOpenToOthers, THE_TARGET } from "../../../contract/change-terms.ts";
import type { Commit, Move, OthersName } from "../../../contract/changes.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { blankChange, findChange, saveChange } from "./records.ts";
import { changes } from "./schema.ts";
import { changeView } from "./view.ts";

export const forgetOldMoves = statement((p: Params<{ beforeMs: number }>) =>
  db
    .delete(changes)
    .where(and(eq(changes.checkout, THE_TARGET), lt(changes.changedAtMs, p.beforeMs))),
);

/** Keeps, for each file, the commit that brought its latest version. `author` made the reporter's own commits. */
export function recordMoves(tx: Tx, target: string, moves: Move[], author: string | null): void {
  const reported = new Set(moves.map(({ id }) => id));
  let merge: Commit | undefined;
  for (const { id, time, own, is_merge, files } of moves) {
    // After `git pull && git push`, the commits under a merge reached the target only with it.
    if (is_merge) merge ??= { id, time };
    const commit = merge ?? { id, time };
    for (const { path, added, blob, steps } of files) {
      const name = { checkout: THE_TARGET, source: target, path };
      const stored = findChange(tx, name);
      const last: Commit | undefined = stored?.mergedIn ? JSON.parse(stored.mergedIn) : undefined;
      // A checkout that lacks the stored commit may be behind, and then the times decide.
      if (last && !reported.has(last.id) && last.time >= commit.time) continue;
      const diff = { from: added ? undefined : path, blob };
      const isKnown = stored?.contents && JSON.parse(stored.contents).diff.blob === blob;
      const row = isKnown
        ? stored
        : {
            ...blankChange(tx, name),
            state: "merged" as const,
            contents: JSON.stringify({ to: path, diff, steps }),
            mergedIn: JSON.stringify(commit),
          };
      saveChange(tx, { ...row, agent: row.agent ?? (own ? author : null) }, stored);
    }
  }
}

/** A pull request is often merged after its author has gone, so whoever fetches it says so. */
export function markLanded(tx: Tx, landed: OthersName[]): void {
  for (const row of landed.flatMap((name) => findChange(tx, name) ?? [])) {
    const change = changeView(tx, row);
    if (change && isOpenToOthers(change)) saveChange(tx, { ...row, state: "merged" }, row);
  }
}
