import type { ResultOf } from "../../../contract/operation.ts";
import { type projectStatus as contract, projectView } from "../../../contract/projects.ts";
import { spellRemote } from "../../../directory/project-key.ts";
import { isRestoring, lastSeqOf } from "../core/log.ts";
import type { CallTx } from "../core/tx.ts";
import { knownRoots } from "../reservations/roots.ts";

export function projectStatus(tx: CallTx): ResultOf<typeof contract> {
  return {
    ...projectView(tx.project),
    git_remote: tx.project.remote && spellRemote(tx.project.remote),
    paths: knownRoots(tx),
    size_bytes: tx.sql.databaseSize,
    last_seq: lastSeqOf(tx),
    history: tx.services.history.status,
    archive: tx.services.archive.follower.status,
    outbox: tx.services.outbox.status,
    webhooks: tx.services.webhooks.status,
    restoring: isRestoring(tx),
  };
}
