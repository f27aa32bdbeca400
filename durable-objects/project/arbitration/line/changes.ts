// Waiting for another checkout's change, which an edit would conflict with.
import { term } from "../../../../contract/brief.ts";
import { THE_TARGET } from "../../../../contract/change-terms.ts";
import type { OthersChange } from "../../../../contract/changes.ts";
import { rootIdOf, sessionsOfAgent } from "../../agents/presence.ts";
import { rowsFor } from "../../changes/records.ts";
import { authorsOf, changeView } from "../../changes/view.ts";
import type { Tx } from "../../core/tx.ts";
import type { Request } from "./request.ts";

/** How things stood when the wait began. */
interface Detail {
  marks: string | undefined;
  merges: string;
  /** The waiting session's own command for bringing in its target. */
  bringIn?: string;
}

/** The change may have moved to a branch that its checkout has left. */
function rowsOf(tx: Tx, { checkout, paths: [path = ""] }: Request) {
  return rowsFor(tx, path).filter((row) => row.checkout === checkout);
}

function changeFor(tx: Tx, request: Request): OthersChange | undefined {
  return rowsOf(tx, request).flatMap((row) => changeView(tx, row) ?? [])[0];
}

export function detailOf(tx: Tx, request: Request): Detail {
  const rows = rowsFor(tx, request.paths[0] ?? "").filter(
    ({ checkout }) => checkout === THE_TARGET,
  );
  return {
    marks: changeFor(tx, request)?.marks?.join(),
    merges: rows.map((row) => row.mergedIn).join(),
  };
}

function isNewlyPushed({ marks }: OthersChange, { detail = "{}" }: Request): boolean {
  return !!marks && marks.join() !== (JSON.parse(detail) as Detail).marks;
}

export const waitsForChange = {
  *obstacles(tx: Tx, request: Request) {
    const change = changeFor(tx, request);
    if (!change || isNewlyPushed(change, request)) return;
    // A planned edit that is never settled ends with no write that would move the line.
    const ends = rowsOf(tx, request).map(({ plannedUntilMs }) => plannedUntilMs);
    const dueAtMs = ends.find((untilMs) => untilMs > tx.nowMs);
    for (const { id: agentId } of authorsOf(tx, change)) {
      for (const session of sessionsOfAgent(tx, agentId).slice(0, 1)) {
        const key = `session:${rootIdOf(session)}` as const;
        yield {
          kind: "change" as const,
          key,
          agentId,
          dueAtMs,
          about: change.branch ?? change.path,
        };
      }
    }
  },
  freed(tx: Tx, request: Request): string {
    const change = changeFor(tx, request);
    const subject = `The change to ${term(request.paths[0] ?? "")} that you waited for`;
    const { merges, bringIn = "git pull" }: Detail = JSON.parse(request.detail ?? "{}");
    if (!change && merges !== detailOf(tx, request).merges) {
      return `${subject} is merged. Commit any edits, run \`${bringIn}\`, then make your edit.`;
    }
    const outcome = !change
      ? "is gone from its checkout"
      : isNewlyPushed(change, request)
        ? "is pushed"
        : "is unmerged, but its author has left";
    return `${subject} ${outcome}. Try your edit again.`;
  },
  takesTurns: false,
};
