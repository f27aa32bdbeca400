import type * as contract from "../../../contract/edits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { agentOf, requireSession } from "../agents/families.ts";
import { agentById } from "../agents/records.ts";
import type { SessionRow } from "../agents/schema.ts";
import { planEdit } from "../changes/plans.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { conflictingView } from "../reservations/conflicts.ts";
import { findReservation } from "../reservations/records.ts";
import { dropEdit, editAgainst, editView, recordEdits, saveEdit } from "./edits.ts";
import { circleThrough } from "./line/deadlock.ts";
import { joinLine, leaveLineFor } from "./line/joining.ts";
import { editObstacle, reservationsAgainstEdit } from "./line/obstacles.ts";
import { fileRequest, type Request } from "./line/request.ts";
import type { EditRow } from "./schema.ts";

type Input = InputOf<typeof contract.checkEdit>;
type EditAnswer = ResultOf<typeof contract.checkEdit>;
type File = Input["files"][number];

/** Enough to act on. The rest of a large patch would only lengthen the refusal. */
const MOST_REFUSED_FILES = 20;
const HOLDERS_PER_FILE = 5;

function requestFor(tx: Tx, session: SessionRow, { path, other_names, checkout }: File): Request {
  return fileRequest(tx, session, { wants: "edit", checkout, paths: [path, ...other_names] });
}

function checkReservations(tx: Tx, session: SessionRow, { files, force }: Input): EditAnswer {
  const reserved = new Map<number, EditAnswer["reserved"][number]>();
  let refused = 0;
  for (const file of files) {
    const request = requestFor(tx, session, file);
    const ids = reservationsAgainstEdit(tx, session, request.patterns).map(({ id }) => id);
    // One reservation may cover several of the file's names.
    const holders = [...new Set(ids.take(HOLDERS_PER_FILE))].flatMap(
      (id) => findReservation(tx, id) ?? [],
    );
    if (!holders[0]) continue;
    for (const held of holders) {
      const paths = reserved.get(held.id)?.paths ?? [];
      reserved.set(held.id, { ...conflictingView(tx, held), paths: [...paths, file.path] });
    }
    if (!force) joinLine(tx, request);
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
  const request = requestFor(tx, session, file);
  const obstacle = editObstacle(tx, session, edit);
  // Two sessions that each wait for the other's file would wait for ever.
  const mustWait = obstacle !== undefined && !circleThrough(tx, request, [obstacle]);
  const warned: string[] = JSON.parse(edit.warned);
  if (!warned.includes(session.id)) {
    saveEdit(tx, { ...edit, warned: JSON.stringify([...warned.slice(-50), session.id]) });
  } else if (!mustWait) {
    return undefined;
  }
  if (mustWait) joinLine(tx, request);
  return { ...editView(tx, edit, session), at_work: mustWait, checkout: file.checkout };
}

export function checkEdit(tx: CallTx, request: Input): EditAnswer {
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
  const patterns = files.flatMap((file) => requestFor(tx, session, file).patterns);
  leaveLineFor(tx, { agent: agentOf(tx, session), session }, patterns);
  const { name } = agentOf(tx, session);
  return { ...answer, taken, over, changes: request.plans.map((plan) => planEdit(tx, name, plan)) };
}
