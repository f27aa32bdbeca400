import { takePage } from "../../../common/page.ts";
import type * as contract from "../../../contract/dismissals.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import { enforceLimit } from "../../../contract/limits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { rootIdOf, sessionsOf } from "../agents/presence.ts";
import { defineCachedTable } from "../core/cache.ts";
import { emit } from "../core/log.ts";
import { deleteBy, insertInto } from "../core/queries.ts";
import { db, statement } from "../core/statement.ts";
import { type CallTx, showChange, type Tx } from "../core/tx.ts";
import { type DismissalRow, dismissals } from "./schema.ts";

const insert = insertInto(dismissals);
const remove = deleteBy(dismissals, "id");
const remembered = defineCachedTable<DismissalRow>(statement(() => db.select().from(dismissals)));

/** `*` stands for any text, slashes too. A regular expression could take exponential time. */
function matches(pattern: string, branch: string): boolean {
  let at = 0;
  return `\n${pattern}\n`.split("*").every((part) => {
    const found = `\n${branch}\n`.indexOf(part, at);
    at = found + part.length;
    return found >= 0;
  });
}

export function isDismissed(tx: Tx, branch: string): boolean {
  return remembered(tx)
    .keys()
    .some((pattern) => matches(pattern, branch));
}

export function setDismissed(tx: Tx, dismissed: boolean, branch: string, agent?: string): void {
  if (remembered(tx).has(branch) === dismissed) return;
  const row = { id: branch, agent: agent ?? null, atMs: tx.nowMs };
  (dismissed ? insert : remove).run(tx, row);
  if (dismissed) remembered(tx).set(branch, row);
  else remembered(tx).delete(branch);
  emit(tx, dismissed ? "branch.dismissed" : "branch.restored", { branch, agent });
  showChange(tx, "conflict");
  // Those who wait for a change on that branch may go on.
  for (const session of sessionsOf(tx).values()) tx.changed.push(`session:${rootIdOf(session)}`);
}

export function dismissBranch(
  tx: CallTx,
  { branch, dismissed }: InputOf<typeof contract.dismissBranch>,
): ResultOf<typeof contract.dismissBranch> {
  setDismissed(tx, dismissed, branch, tx.actor?.name);
  enforceLimit("dismissals", remembered(tx).size, "branch");
  if (!dismissed && isDismissed(tx, branch)) {
    const problem = `A pattern dismisses ${quoted(branch)}. Undo that pattern, which list_dismissed_branches shows.`;
    throw new MailError("INVALID_ARGUMENT", problem);
  }
  return { branch, dismissed };
}

export function listDismissedBranches(
  tx: Tx,
  { limit, after_branch = "" }: InputOf<typeof contract.listDismissedBranches>,
): ResultOf<typeof contract.listDismissedBranches> {
  const rows = [...remembered(tx).values()].filter(({ id }) => id > after_branch);
  return takePage(
    rows.sort((a, b) => (a.id < b.id ? -1 : 1)),
    {
      limit,
      view: ({ id, agent, atMs }) => ({ branch: id, agent, dismissed_ts: toTimestamp(atMs) }),
      bytes: ({ id }) => id.length,
      next: ({ id }) => ({ after_branch: id }),
    },
  );
}
