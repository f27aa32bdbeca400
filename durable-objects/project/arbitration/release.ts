import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/reservations.ts";
import { sessionsOfAgent } from "../agents/presence.ts";
import { actorOf } from "../agents/records.ts";
import type { CallTx } from "../core/tx.ts";
import { releaseReservations } from "../reservations/manage.ts";
import { parseHeldPaths } from "../reservations/roots.ts";
import { covering, giveUpEdits } from "./edits.ts";

/**
 * Naming a path also gives up the agent's edits there. A release of everything does not, since
 * models make one at the end of each task, when their uncommitted work still needs protecting.
 */
export function release(
  tx: CallTx,
  input: InputOf<typeof contract.releaseReservations>,
): ResultOf<typeof contract.releaseReservations> {
  const result = releaseReservations(tx, input);
  const sessions = sessionsOfAgent(tx, actorOf(tx).id);
  if (!input.paths || sessions.length === 0) return result;
  const patterns = parseHeldPaths(tx, input.paths);
  const edits = sessions.flatMap((session) => giveUpEdits(tx, session, patterns));
  if (edits.length === 0) return result;
  const used = new Set(
    edits.flatMap((edit) => covering(tx, patterns, edit).map(({ text }) => text)),
  );
  const skipped = result.skipped?.filter(({ path = "", held_as }) => held_as || !used.has(path));
  return {
    ...result,
    edits_given_up: edits.length,
    skipped: skipped?.length ? skipped : undefined,
  };
}
