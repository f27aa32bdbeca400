// What checkouts have seen of the target, for those that have not fetched it yet.
import { and, eq, lt } from "drizzle-orm";
import { THE_TARGET } from "../../../contract/change-terms.ts";
import type { Commit, Contents, Move, OthersName } from "../../../contract/changes.ts";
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

/** Keeps, for each file, the last commit that changed it. `author` made the reporter's own commits. */
export function recordMoves(tx: Tx, target: string, moves: Move[], author: string | null): void {
  const reported = new Set(moves.map(({ id }) => id));
  for (const { id, time, own, files } of moves) {
    for (const { path, added } of files) {
      const name = { checkout: THE_TARGET, source: target, path };
      const stored = findChange(tx, name);
      const last: Commit | undefined = stored?.mergedIn ? JSON.parse(stored.mergedIn) : undefined;
      // A checkout that lacks the stored commit may be behind, and then the times decide.
      if (last && !reported.has(last.id) && last.time >= time) continue;
      const contents: Contents = { to: path, diff: added ? {} : { from: path } };
      const row = {
        ...blankChange(tx, name),
        agent: (last?.id === id && stored?.agent) || (own ? author : null),
        state: "merged" as const,
        contents: JSON.stringify(contents),
        changedAtMs: last?.id === id && stored ? stored.changedAtMs : tx.nowMs,
        mergedIn: JSON.stringify({ id, time }),
      };
      saveChange(tx, row, stored);
    }
  }
}

/** A pull request is often merged after its author has gone, so whoever fetches it says so. */
export function markLanded(tx: Tx, landed: OthersName[]): void {
  for (const row of landed.flatMap((name) => findChange(tx, name) ?? [])) {
    // Nobody else can know that of a live author's unpushed work, so nobody else can hide it.
    const change = changeView(tx, row);
    if (!change?.marks && change?.presence !== "offline") continue;
    saveChange(tx, { ...row, state: "merged" }, row);
  }
}
