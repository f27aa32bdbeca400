import { and, count, desc, eq, lt } from "drizzle-orm";
import type { Presence } from "../../../contract/agents.ts";
import type { Edit } from "../../../contract/edits.ts";
import { fileAlternative } from "../../../glob/alternative.ts";
import { fold } from "../../../glob/fold.ts";
import { overlaps } from "../../../glob/overlap.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import { agentOf, familyOf, ownerIdsOf } from "../agents/families.ts";
import { inChargeOf, noteEdited, rootIdOf, sessionsOf } from "../agents/presence.ts";
import { agentById } from "../agents/records.ts";
import type { SessionRow } from "../agents/schema.ts";
import { markUsed } from "../agents/unused.ts";
import { asLimit, deleteBy, selectBy, upsertInto } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { type EditRow, edits } from "./schema.ts";

/** A session is at work on a file for this long after it last edited it. */
export const AT_WORK_MS = 5 * 60_000;
export const KEPT_MS = 7 * 24 * 3_600_000;

const MOST_PER_SESSION = 2000;

const inCheckout = selectBy(edits, "checkout");
const ofFile = selectBy(edits, "checkout", "path");
const ofSession = selectBy(edits, "sessionId");
const save = upsertInto(edits);
const remove = deleteBy(edits, "checkout", "path", "sessionId");
const latest = statement((p: Params<{ sessionId: string; rows: number }>) =>
  db
    .select({ path: edits.path, editedAtMs: edits.editedAtMs })
    .from(edits)
    .where(eq(edits.sessionId, p.sessionId))
    .orderBy(desc(edits.editedAtMs))
    .limit(asLimit(p.rows)),
);
const counted = statement((p: Params<{ sessionId: string }>) =>
  db.select({ files: count() }).from(edits).where(eq(edits.sessionId, p.sessionId)),
);
const removeOld = statement((p: Params<{ checkout: string; beforeMs: number }>) =>
  db.delete(edits).where(and(eq(edits.checkout, p.checkout), lt(edits.editedAtMs, p.beforeMs))),
);

export interface FileIn {
  checkout: string;
  path: string;
}

export function editsIn(tx: Tx, checkout: string): EditRow[] {
  return inCheckout.all(tx, { checkout });
}

export function editsOf(tx: Tx, file: FileIn): EditRow[] {
  return ofFile.all(tx, file);
}

/** The patterns that cover the edit's file. A resource such as `port://80` has no alternatives, and covers none. */
export function covering(tx: Tx, patterns: readonly Pattern[], { path }: EditRow): Pattern[] {
  const alternatives = [fileAlternative(fold(path).split("/"))];
  return patterns.filter(
    (pattern) =>
      pattern.alternatives.length > 0 && overlaps(pattern, { ...pattern, alternatives }, tx.budget),
  );
}

/** The session's most recent edits, newest first. */
export function latestEdits(
  tx: Tx,
  { id: sessionId }: SessionRow,
  rows: number,
): Pick<EditRow, "path" | "editedAtMs">[] {
  return latest.all(tx, { sessionId, rows });
}

export function editCountOf(tx: Tx, { id: sessionId }: SessionRow): number {
  return counted.one(tx, { sessionId }).files;
}

/** Splits edits into others' and the session's own: its family's, and those that its agent left earlier. */
export function byOwner(
  tx: Tx,
  session: SessionRow,
  rows: readonly EditRow[],
): { own: EditRow[]; others: EditRow[] } {
  const family = new Set(familyOf(tx, session).map(({ id }) => id));
  const { own = [], others = [] } = Object.groupBy(rows, ({ sessionId, agentId }) => {
    const isLeft = !sessionsOf(tx).has(sessionId) && ownerIdsOf(tx, session).has(agentId);
    return family.has(sessionId) || isLeft ? "own" : "others";
  });
  return { own, others };
}

/** The edit of another session that an edit of this file would go over. */
export function editAgainst(tx: Tx, session: SessionRow, file: FileIn): EditRow | undefined {
  return byOwner(tx, session, editsOf(tx, file)).others.find(({ superseded }) => !superseded);
}

/** The live session that stands behind an edit, as `viewer` sees it. */
export function ownerOf(tx: Tx, edit: EditRow, viewer: SessionRow): SessionRow | undefined {
  const owner = sessionsOf(tx).get(edit.sessionId);
  if (owner?.state !== "finished") return owner;
  // Its parent has handed the work on to the viewer, and does not stand in the way.
  return owner.parentId === viewer.parentId ? undefined : inChargeOf(tx, owner);
}

export function editView(tx: Tx, edit: EditRow, viewer: SessionRow): Edit {
  const owner = ownerOf(tx, edit, viewer);
  const presence: Presence = !owner ? "offline" : owner.state === "working" ? "working" : "idle";
  return {
    path: edit.path,
    stamp: edit.stamp,
    agent: owner ? agentOf(tx, owner).name : agentById(tx, edit.agentId).name,
    presence,
    at_work: presence === "working" && tx.nowMs - edit.editedAtMs < AT_WORK_MS,
  };
}

function changed(tx: Tx, edit: EditRow): void {
  const owner = sessionsOf(tx).get(edit.sessionId);
  tx.changed.push(`session:${owner ? rootIdOf(owner) : edit.sessionId}`);
}

export function saveEdit(tx: Tx, edit: EditRow): void {
  save.run(tx, edit);
}

/** Makes the files the session's own, and gives those that were not. Past the limit, it takes no more. */
export function recordEdits(
  tx: Tx,
  session: SessionRow,
  files: readonly (FileIn & { stamp: string })[],
): string[] {
  const taken: string[] = [];
  const agentId = agentOf(tx, session).id;
  if (files.length > 0) noteEdited(tx, session);
  let room: number | undefined;
  for (const { checkout, path, stamp } of files) {
    markUsed(tx, agentId);
    const { own, others } = byOwner(tx, session, editsOf(tx, { checkout, path }));
    const before = own.find(({ sessionId }) => sessionId === session.id);
    if (!before) {
      room ??= MOST_PER_SESSION - editCountOf(tx, session);
      if (room-- <= 0) continue;
    }
    const edit = { checkout, path, sessionId: session.id, agentId, editedAtMs: tx.nowMs, stamp };
    save.run(tx, { ...edit, warned: before?.warned ?? "[]", superseded: 0 });
    if (!before) taken.push(path);
    if (!before || before.superseded) tx.changed.push(`edited:${session.id}`);
    for (const other of others.filter(({ superseded }) => !superseded)) {
      save.run(tx, { ...other, superseded: 1, warned: "[]" });
      changed(tx, other);
    }
  }
  return taken;
}

function drop(tx: Tx, edit: EditRow): void {
  remove.run(tx, edit);
  changed(tx, edit);
}

/**
 * The file is clean, which ends this edit and any before it. A newer edit has another stamp. A key
 * that is bound to one agent ends another's edit only if it has shown that it is in the checkout.
 */
export function dropEdit(tx: CallTx, file: FileIn, stamp: string, isThere = false): void {
  const rows = editsOf(tx, file);
  const over = rows.find((row) => row.stamp === stamp);
  for (const edit of rows) {
    const mayEnd = isThere || tx.caller.agent === null || edit.agentId === tx.actor?.id;
    if (over && mayEnd && edit.editedAtMs <= over.editedAtMs) drop(tx, edit);
  }
}

/** The session gives up its edits of the files that these patterns cover. */
export function giveUpEdits(tx: Tx, { id: sessionId }: SessionRow, patterns: readonly Pattern[]) {
  const rows = ofSession.all(tx, { sessionId });
  const covered = rows.filter((edit) => covering(tx, patterns, edit).length > 0);
  for (const edit of covered) drop(tx, edit);
  return covered;
}

/** The edit was never made. If it would have gone over another, the file is that one's again. */
export function withdrawEdit(tx: Tx, session: SessionRow, file: FileIn, stamp: string): void {
  const rows = editsOf(tx, file).sort((a, b) => b.editedAtMs - a.editedAtMs);
  const failed = rows.find((row) => row.sessionId === session.id && row.stamp === stamp);
  if (!failed) return;
  drop(tx, failed);
  const newest = rows.find((row) => row !== failed);
  if (newest?.superseded && !failed.superseded) save.run(tx, { ...newest, superseded: 0 });
}

function move(tx: Tx, edit: EditRow, to: SessionRow): void {
  remove.run(tx, edit);
  const has = editsOf(tx, edit).find(({ sessionId }) => sessionId === to.id);
  if (has && has.editedAtMs >= edit.editedAtMs) return;
  save.run(tx, { ...edit, sessionId: to.id, agentId: agentOf(tx, to).id });
  markUsed(tx, agentOf(tx, to).id);
}

export function passEditsOn(tx: Tx, from: SessionRow, to: SessionRow): void {
  for (const edit of ofSession.all(tx, { sessionId: from.id })) move(tx, edit, to);
}

/** An agent that comes back to a checkout has the edits that its ended sessions left there. */
export function takeBackEdits(tx: Tx, session: SessionRow, agentId: number): void {
  for (const edit of editsIn(tx, session.checkout)) {
    if (edit.agentId === agentId && !sessionsOf(tx).has(edit.sessionId)) move(tx, edit, session);
  }
}

export function forgetOldEdits(tx: Tx, checkout: string): void {
  removeOld.run(tx, { checkout, beforeMs: tx.nowMs - KEPT_MS });
}
