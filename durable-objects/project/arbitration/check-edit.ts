import type * as contract from "../../../contract/edits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { agentOf, ownerIdsOf, requireSession } from "../agents/families.ts";
import { rootIdOf } from "../agents/presence.ts";
import { agentById } from "../agents/records.ts";
import type { SessionRow } from "../agents/schema.ts";
import { planEdit } from "../changes/plans.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { conflictingView } from "../reservations/conflicts.ts";
import { findReservation } from "../reservations/records.ts";
import { dropEdit, editView, ownerOf, recordEdits, saveEdit } from "./edits.ts";
import {
  editAgainst,
  editObstacle,
  patternsOf,
  reservationObstacle,
  reservationsAgainst,
} from "./obstacles.ts";
import { isInLine, noteRefusal, noteSuccess, refusalsIn } from "./refusals.ts";
import type { EditRow } from "./schema.ts";

export { listEdits, settleEdits } from "./settle-edits.ts";

type Request = InputOf<typeof contract.checkEdit>;
type EditAnswer = ResultOf<typeof contract.checkEdit>;
type File = Request["files"][number];

/** Enough to act on. The rest of a large patch would only lengthen the refusal. */
const MOST_REFUSED_FILES = 20;

/** Two sessions that each wait for the other's file would wait for ever. */
function isWaitingFor(tx: Tx, waiter: SessionRow, session: SessionRow): boolean {
  const owners = ownerIdsOf(tx, session);
  return refusalsIn(tx).some((row) => {
    if (row.sessionId !== waiter.id || !isInLine(tx, row)) return false;
    const [kind, id] = row.blocker?.split(":") ?? [];
    if (kind === "session") return id === rootIdOf(session);
    return kind === "reservation" && owners.has(findReservation(tx, Number(id))?.agentId ?? 0);
  });
}

function namesOf({ path, other_names }: File): string[] {
  return [path, ...other_names];
}

function checkReservations(tx: Tx, session: SessionRow, { files, force }: Request): EditAnswer {
  const owners = ownerIdsOf(tx, session);
  const asker = { agent: agentOf(tx, session), session };
  const reserved = new Map<number, EditAnswer["reserved"][number]>();
  let refused = 0;
  for (const file of files) {
    const holders = reservationsAgainst(tx, patternsOf(tx, namesOf(file), true), owners);
    if (!holders[0]) continue;
    for (const held of holders) {
      const paths = reserved.get(held.id)?.paths ?? [];
      reserved.set(held.id, { ...conflictingView(tx, held), paths: [...paths, file.path] });
    }
    const request = { checkout: file.checkout, paths: namesOf(file) };
    if (!force) noteRefusal(tx, asker, request, reservationObstacle(holders[0]), holders);
    if (++refused === MOST_REFUSED_FILES) break;
  }
  return { reserved: [...reserved.values()], edited: [], now_ts: toTimestamp(tx.nowMs) };
}

/** The refusal that another session's edit of the file earns, if any. */
function checkOwner(
  tx: Tx,
  session: SessionRow,
  file: File,
  edit: EditRow,
): EditAnswer["edited"][number] | undefined {
  const owner = ownerOf(tx, edit, session);
  const obstacle =
    owner && !isWaitingFor(tx, owner, session) ? editObstacle(tx, session, edit) : undefined;
  const warned: string[] = JSON.parse(edit.warned);
  if (!warned.includes(session.id)) {
    saveEdit(tx, { ...edit, warned: JSON.stringify([...warned.slice(-50), session.id]) });
  } else if (!obstacle) {
    return undefined;
  }
  if (obstacle) {
    const request = { checkout: file.checkout, paths: namesOf(file) };
    noteRefusal(tx, { agent: agentOf(tx, session), session }, request, obstacle);
  }
  return { ...editView(tx, edit, session), at_work: !!obstacle, checkout: file.checkout };
}

export function checkEdit(tx: CallTx, request: Request): EditAnswer {
  const session = requireSession(tx, request.session_id);
  const { files, gone, force } = request;
  const stamps = Map.groupBy(gone, ({ path }) => path);
  for (const file of files) {
    for (const { stamp } of stamps.get(file.path) ?? []) dropEdit(tx, file, stamp);
  }
  const answer = checkReservations(tx, session, request);
  if (answer.reserved.length > 0 && !force) return answer;

  const owned = files.filter((file) => file.owned);
  const overwritten: EditRow[] = [];
  for (const file of owned) {
    const edit = editAgainst(tx, session, file);
    if (!edit) continue;
    overwritten.push(edit);
    const refusal = checkOwner(tx, session, file, edit);
    if (refusal) answer.edited.push(refusal);
  }
  if (answer.edited.length > 0 && !force) return answer;

  const taken = recordEdits(tx, session, owned);
  // The owners are told only once the edit has been made, since it may yet be refused for a conflict.
  const over = overwritten.map(({ path, agentId }) => ({
    path,
    agent: agentById(tx, agentId).name,
  }));
  noteSuccess(tx, { agent: agentOf(tx, session), session }, () =>
    patternsOf(tx, files.flatMap(namesOf), true),
  );
  const { name } = agentOf(tx, session);
  return { ...answer, taken, over, changes: request.plans.map((plan) => planEdit(tx, name, plan)) };
}
