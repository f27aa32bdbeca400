import { WORKING_TREE } from "../../../contract/change-terms.ts";
import type { OthersChange, PlannedEdit } from "../../../contract/changes.ts";
import type { Tx } from "../core/tx.ts";
import { rivalsOfAll } from "./compare.ts";
import * as records from "./records.ts";

/** Time for a person to approve the edit. It matters only if the session dies before it can tell. */
const PLAN_LIFE_MS = 5 * 60_000;

/**
 * Records an edit that is about to be made, and gives the changes that it may conflict with. Of two
 * edits at the same moment, the second therefore sees the first. The checkout's next report of the
 * file confirms the record or withdraws it.
 */
export function planEdit(tx: Tx, agent: string, plan: PlannedEdit): OthersChange[] {
  const { checkout, position, commit } = plan;
  if (!records.findReporter(tx, checkout)) records.saveReporter(tx, checkout, position, "", agent);
  for (const file of plan.files) {
    const name = { checkout, path: file.path, source: WORKING_TREE };
    const stored = records.findChange(tx, name);
    const row = {
      ...(stored ?? records.blankChange(tx, name)),
      planned: JSON.stringify({ ...file, agent, commit } satisfies records.Planned),
      plannedUntilMs: tx.nowMs + PLAN_LIFE_MS,
    };
    records.saveChange(tx, row, stored);
  }
  return rivalsOfAll(tx, plan, plan.paths);
}
