import type { Conflict, Reservation } from "../../contract/reservations.ts";
import { when } from "../terminal/output.ts";
import { type Columns, table } from "../terminal/table.ts";

type Held = Pick<Reservation, "agent" | "path_pattern" | "exclusive" | "expires_ts" | "reason">;

export const HELD: Columns<Held> = {
  HOLDER: ({ agent }) => agent,
  PATTERN: ({ path_pattern }) => path_pattern,
  MODE: ({ exclusive }) => (exclusive ? "exclusive" : "shared"),
  EXPIRES: ({ expires_ts }) => when(expires_ts),
  REASON: ({ reason }) => reason,
};

export function describeConflicts(conflicts: Conflict[]): string {
  const held = conflicts.flatMap(({ path, holders }) =>
    holders.map((holder) => ({ path, ...holder })),
  );
  const waiters = new Set(conflicts.flatMap(({ waiters = [] }) => waiters));
  const editors = new Set(conflicts.flatMap(({ editors = [] }) => editors));
  return [
    held.length > 0 && table(held, { PATH: ({ path }) => path, ...HELD }),
    held.length > 0 &&
      held.every(({ session_ended }) => session_ended) &&
      "Their sessions have ended, so --take-over takes the files.",
    editors.size > 0 && `Being edited in this checkout by: ${[...editors].join(", ")}.`,
    waiters.size > 0 && `In line already: ${[...waiters].join(", ")}.`,
  ]
    .filter(Boolean)
    .join("\n");
}
