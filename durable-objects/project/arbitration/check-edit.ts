import { some, term } from "../../../contract/brief.ts";
import type * as contract from "../../../contract/edits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { agentOf, ownerIdsOf, requireSession } from "../agents/families.ts";
import { rootIdOf } from "../agents/presence.ts";
import { agentById } from "../agents/records.ts";
import type { SessionRow } from "../agents/schema.ts";
import { planEdit } from "../changes/plans.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { tell } from "../mail/file-notices.ts";
import { conflictingView } from "../reservations/conflicts.ts";
import { findReservation } from "../reservations/records.ts";
import {
  byOwner,
  dropEdit,
  editsIn,
  editsOf,
  editView,
  ownerOf,
  recordEdits,
  saveEdit,
  withdrawEdit,
} from "./edits.ts";
import {
  editAgainst,
  editObstacle,
  patternsOf,
  reservationObstacle,
  reservationsAgainst,
} from "./obstacles.ts";
import { isInLine, noteRefusal, noteSuccess, refusalsIn } from "./refusals.ts";
import type { EditRow } from "./schema.ts";

type Request = InputOf<typeof contract.checkEdit>;
type Verdict = ResultOf<typeof contract.checkEdit>;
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

function checkReservations(tx: Tx, session: SessionRow, { files, force }: Request): Verdict {
  const owners = ownerIdsOf(tx, session);
  const asker = { agent: agentOf(tx, session), session };
  const reserved = new Map<number, Verdict["reserved"][number]>();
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
): Verdict["edited"][number] | undefined {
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

function tellOwners(tx: Tx, session: SessionRow, overwritten: readonly EditRow[]): void {
  const { id, name } = agentOf(tx, session);
  for (const [agentId, rows] of Map.groupBy(overwritten, ({ agentId }) => agentId)) {
    if (agentId === id) continue;
    const files = some(rows.map(({ path }) => term(path)));
    const sentence = `${name} went on to edit ${files}, where you have uncommitted changes. Read it again before you edit it.`;
    tell(tx, agentById(tx, agentId), sentence, "low");
  }
}

export function checkEdit(tx: CallTx, request: Request): Verdict {
  const session = requireSession(tx, request.session_id);
  const { files, gone, force } = request;
  const stamps = Map.groupBy(gone, ({ path }) => path);
  for (const file of files) {
    for (const { stamp } of stamps.get(file.path) ?? []) dropEdit(tx, file, stamp);
  }
  const verdict = checkReservations(tx, session, request);
  if (verdict.reserved.length > 0 && !force) return verdict;

  const owned = files.filter((file) => file.owned);
  const overwritten: EditRow[] = [];
  for (const file of owned) {
    const edit = editAgainst(tx, session, file);
    if (!edit) continue;
    overwritten.push(edit);
    const refusal = checkOwner(tx, session, file, edit);
    if (refusal) verdict.edited.push(refusal);
  }
  if (verdict.edited.length > 0 && !force) return verdict;

  const taken = recordEdits(tx, session, owned);
  tellOwners(tx, session, overwritten);
  noteSuccess(tx, { agent: agentOf(tx, session), session }, () =>
    patternsOf(tx, files.flatMap(namesOf), true),
  );
  const { name } = agentOf(tx, session);
  return { ...verdict, taken, changes: request.plans.map((plan) => planEdit(tx, name, plan)) };
}

export function settleEdits(
  tx: CallTx,
  { session_id, checkout, made, gone, failed }: InputOf<typeof contract.settleEdits>,
): ResultOf<typeof contract.settleEdits> {
  const session = requireSession(tx, session_id);
  for (const { path, stamp } of gone) dropEdit(tx, { checkout, path }, stamp);
  for (const { path, stamp } of failed) withdrawEdit(tx, session, { checkout, path }, stamp);
  // A file that changed during this session's command may as well have been changed by its owner.
  const unowned = made
    .map((file) => ({ ...file, checkout }))
    .filter((file) => byOwner(tx, session, editsOf(tx, file)).others.every((e) => e.superseded));
  recordEdits(tx, session, unowned);
  return {};
}

export function listEdits(
  tx: CallTx,
  { session_id, checkout }: InputOf<typeof contract.listEdits>,
): ResultOf<typeof contract.listEdits> {
  const session = requireSession(tx, session_id);
  const { own, others } = byOwner(tx, session, editsIn(tx, checkout));
  return {
    own: own.map(({ path, stamp }) => ({ path, stamp })),
    others: others.map((edit) => ({
      ...editView(tx, edit, session),
      superseded: edit.superseded === 1,
    })),
    owners: [...ownerIdsOf(tx, session)].map((id) => agentById(tx, id).name),
  };
}
