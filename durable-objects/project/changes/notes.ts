import { and, desc, eq, gte, lt, sql } from "drizzle-orm";
import type { ChangeNote, OthersChange } from "../../../contract/changes.ts";
import { describeLines } from "../../../contract/changes-brief.ts";
import { fileAlternative } from "../../../glob/alternative.ts";
import { overlaps } from "../../../glob/overlap.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import { sessionsOf } from "../agents/presence.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { type Asker, lackedBy } from "./compare.ts";
import { authorView } from "./conflicts.ts";
import { findReporter, rowsByKey } from "./records.ts";
import { changeReporters, changes } from "./schema.ts";

/** A model reads these, so they are few. */
const NOTES_PER_CALL = 20;
/** A note must never make a reservation slow or fail, so the search has a bound of its own. */
const PATHS_PER_CALL = 5000;

const pathsFrom = statement((p: Params<{ prefix: string }>) =>
  db
    .select({ pathKey: changes.pathKey })
    .from(changes)
    .where(
      and(gte(changes.pathKey, p.prefix), lt(changes.pathKey, sql`${p.prefix} || char(1114111)`)),
    )
    .groupBy(changes.pathKey),
);
const latestOf = statement((p: Params<{ agent: string }>) =>
  db
    .select()
    .from(changeReporters)
    .where(eq(changeReporters.agent, p.agent))
    .orderBy(desc(changeReporters.reportedAtMs))
    .limit(1),
);

/** The caller's session's checkout, or else the one that it last reported from. Of any other caller, nothing is known. */
function askerOf(tx: CallTx): Asker {
  const session = tx.sessionId === undefined ? undefined : sessionsOf(tx).get(tx.sessionId);
  const reporter = session
    ? findReporter(tx, session.checkout)
    : tx.actor && latestOf.get(tx, { agent: tx.actor.name });
  const base = reporter?.base ? JSON.parse(reporter.base) : undefined;
  return {
    checkout: reporter?.checkout,
    position: { target: reporter?.target ?? undefined, base },
  };
}

function lackedIn(tx: Tx, asker: Asker, pathKey: string): OthersChange[] {
  const { base } = asker.position;
  return (
    rowsByKey
      .all(tx, { pathKey })
      .flatMap((row) => lackedBy(tx, asker, row, base) ?? [])
      // A caller whose base is not known is spared the commits of everyone who is no agent.
      .filter(({ state, agent }) => state !== "merged" || agent || base)
  );
}

function noteOf(change: OthersChange): ChangeNote {
  const { path, diff, since_push, planned, commit, marks } = change;
  const hunks = diff.hunks?.concat(planned?.hunk ?? []) ?? [];
  const lines = describeLines(hunks.sort((a, b) => a.start - b.start));
  return { path, ...authorView(change), lines, commit: marks ? since_push?.commit : commit?.id };
}

/** Other checkouts' changes to the files that the patterns match, less those the caller has. */
export function changeNotes(
  tx: CallTx,
  patterns: readonly Pattern[],
): { changes?: ChangeNote[]; more_changes?: true } {
  const notes: ChangeNote[] = [];
  const seen = new Set<string>();
  let asker: Asker | undefined;
  let room = PATHS_PER_CALL;
  for (const pattern of patterns) {
    const prefix = pattern.head.replace(/\/$/, "");
    for (const { pathKey } of pathsFrom.stream(tx, { prefix })) {
      const budget = { steps: Number.POSITIVE_INFINITY };
      const file = fileAlternative(pathKey.split("/"));
      if (!seen.has(pathKey) && overlaps(pattern, { ...pattern, alternatives: [file] }, budget)) {
        seen.add(pathKey);
        asker ??= askerOf(tx);
        notes.push(...lackedIn(tx, asker, pathKey).map(noteOf));
      }
      room -= pattern.alternatives.length;
      if (notes.length > NOTES_PER_CALL || room < 0) {
        return { changes: notes.slice(0, NOTES_PER_CALL), more_changes: true };
      }
    }
  }
  return notes.length > 0 ? { changes: notes } : {};
}
