import { defineFeature } from "../core/feature.ts";
import { compareChanges } from "./compare.ts";
import { listConflicts } from "./conflicts.ts";
import { dismissBranch, listDismissedBranches, setDismissed } from "./dismissals.ts";
import { reportChanges } from "./report.ts";

export default defineFeature({
  rules: {
    report_changes: reportChanges,
    compare_changes: compareChanges,
    list_conflicts: listConflicts,
    dismiss_branch: dismissBranch,
    list_dismissed_branches: listDismissedBranches,
  },
  replays: {
    "branch.dismissed": (tx, { branch, agent }) => setDismissed(tx, true, branch, agent),
    "branch.restored": (tx, { branch }) => setDismissed(tx, false, branch),
  },
});
