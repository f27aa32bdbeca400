import { limitExceeded } from "../contract/limits.ts";

/** The work that one call may still do. A step is at most about 15 ns. */
export interface Budget {
  steps: number;
}

/** Charges for work, and refuses the call once its budget has run out. */
export function spend(budget: Budget, steps: number): void {
  budget.steps -= steps;
  if (budget.steps < 0) throw limitExceeded("overlap_steps", "Comparing these patterns");
}
