// What a session's sidecar tells us once a tool has run, and what it asks before a git command.
import { some, term } from "../../../contract/brief.ts";
import type * as contract from "../../../contract/edits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { agentOf, familyOf, ownerIdsOf, requireSession } from "../agents/families.ts";
import { agentIdsOf, inChargeOf, sessionsOf } from "../agents/presence.ts";
import { agentById, findAgent } from "../agents/records.ts";
import type { SessionRow } from "../agents/schema.ts";
import { checkoutOf } from "../changes/report.ts";
import { refusalBy } from "../consent/links.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { tell } from "../mail/file-notices.ts";
import {
  byOwner,
  dropEdit,
  editsIn,
  editsOf,
  editView,
  recordEdits,
  withdrawEdit,
} from "./edits.ts";

const RECOVER = "agent-mail recover lists what was lost, and can put it back.";

/** What an owner reads, after the name of the agent that went ahead. */
const SENTENCES: Record<contract.Act, (items: string) => string> = {
  edit: (items) =>
    `went on to edit ${items}, where you have uncommitted changes. Read it again before you edit it.`,
  discard: (items) => `went on to discard or stash your uncommitted edits of ${items}. ${RECOVER}`,
  commit: (items) => `went on to commit your edits of ${items}.`,
  rewrite: (items) =>
    `went on to rewrite or drop your commit ${items}. git show ID still shows it.`,
  switch: (items) => `went on to switch your checkout away from ${items}.`,
  unstash: (items) => `went on to take your stash ${items}.`,
  remove: (items) => `went on to remove your worktree ${items}.`,
};

function tellOwner(tx: Tx, actor: string, { agent, act, items, more }: contract.WorkNotice): void {
  const owner = findAgent(tx, agent);
  if (!owner || owner.id < 0 || owner.name === actor) return;
  const listed = items.map(term).join(", ") + (more > 0 ? ` and ${more} more` : "");
  // The items are the actor's words, which an owner that takes no mail from it is spared.
  const what = refusalBy(tx, owner, actor) ? "(not shown)" : listed;
  tell(tx, owner, `${actor} ${SENTENCES[act](what)}`, "low");
}

/** Ends others' edits of these files, and tells their owners. Gives whose they were. */
function noteReverted(tx: CallTx, session: SessionRow, checkout: string, paths: string[]) {
  const rows = paths.flatMap((path) => editsOf(tx, { checkout, path }));
  const { others } = byOwner(tx, session, rows);
  const reverted = others.map((edit) => editView(tx, edit, session));
  for (const edit of others) dropEdit(tx, edit, edit.stamp, true);
  for (const [agent, edits] of Map.groupBy(reverted, ({ agent }) => agent)) {
    const files = some(edits.map(({ path }) => term(path)));
    const sentence = `Your uncommitted edits of ${files} were reverted or deleted during a tool call of ${agentOf(tx, session).name}, and are in no commit or stash. ${RECOVER}`;
    const owner = findAgent(tx, agent);
    if (owner) tell(tx, owner, sentence, "low");
  }
  return reverted.map(({ path, agent }) => ({ path, agent }));
}

export function settleEdits(
  tx: CallTx,
  input: InputOf<typeof contract.settleEdits>,
): ResultOf<typeof contract.settleEdits> {
  const { checkout, made, gone, failed, notices } = input;
  const session = requireSession(tx, input.session_id);
  const isThere = input.proof !== undefined && checkoutOf(input.proof) === checkout;
  const reverted = isThere ? noteReverted(tx, session, checkout, input.reverted) : [];
  for (const { path, stamp } of gone) dropEdit(tx, { checkout, path }, stamp, isThere);
  for (const { path, stamp } of failed) withdrawEdit(tx, session, { checkout, path }, stamp);
  // These were not checked beforehand, so they take no file from another session.
  const unowned = made
    .map((file) => ({ ...file, checkout }))
    .filter((file) => byOwner(tx, session, editsOf(tx, file)).others.every((e) => e.superseded));
  recordEdits(tx, session, unowned);
  for (const notice of notices) tellOwner(tx, agentOf(tx, session).name, notice);
  return { reverted };
}

export function listEdits(
  tx: CallTx,
  { session_id, checkout }: InputOf<typeof contract.listEdits>,
): ResultOf<typeof contract.listEdits> {
  const session = requireSession(tx, session_id);
  const { own, others } = byOwner(tx, session, editsIn(tx, checkout));
  const editors = new Set(others.map(({ sessionId }) => sessionId));
  const family = new Set(familyOf(tx, session).map(({ id }) => id));
  const strangers = [...sessionsOf(tx).values()].filter(
    (other) => !family.has(inChargeOf(tx, other).id),
  );
  return {
    own: own.map(({ path, stamp, editedAtMs }) => ({
      path,
      stamp,
      edited_ts: toTimestamp(editedAtMs),
    })),
    others: others.map((edit) => ({
      ...editView(tx, edit, session),
      superseded: edit.superseded === 1,
    })),
    owners: [...ownerIdsOf(tx, session)].map((id) => agentById(tx, id).name),
    sessions: strangers.map((other) => ({
      names: agentIdsOf(other).map((id) => agentById(tx, id).name),
      presence: inChargeOf(tx, other).state === "working" ? "working" : "idle",
      is_here: (other.checkout === checkout || editors.has(other.id)) && other.state !== "finished",
    })),
  };
}
