import { defineFeature } from "../core/feature.ts";
import { compareChanges } from "./compare.ts";
import { listConflicts } from "./conflicts.ts";
import { reportChanges } from "./report.ts";

export default defineFeature({
  rules: {
    report_changes: reportChanges,
    compare_changes: compareChanges,
    list_conflicts: listConflicts,
  },
});
