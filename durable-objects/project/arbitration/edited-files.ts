import { gte } from "drizzle-orm";
import type * as contract from "../../../contract/edited-files.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { agentById } from "../agents/records.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx } from "../core/tx.ts";
import { parsePaths } from "../reservations/roots.ts";
import { covering, KEPT_MS } from "./edits.ts";
import { edits } from "./schema.ts";

const MOST_FILES = 100;

// Old edits are deleted only when a session opens in their checkout, which may be gone.
const since = statement((p: Params<{ atMs: number }>) =>
  db.select().from(edits).where(gte(edits.editedAtMs, p.atMs)),
);

export function listEditedFiles(
  tx: CallTx,
  input: InputOf<typeof contract.listEditedFiles>,
): ResultOf<typeof contract.listEditedFiles> {
  const asked = parsePaths(tx, [input.path]);
  const found = since
    .stream(tx, { atMs: tx.nowMs - KEPT_MS })
    .filter((edit) => covering(tx, asked, edit).length > 0)
    .take(MOST_FILES + 1)
    .map(({ path, checkout, agentId, editedAtMs }) => ({
      path,
      agent: agentById(tx, agentId).name,
      checkout,
      edited_ts: toTimestamp(editedAtMs),
    }))
    .toArray();
  return { result: found.slice(0, MOST_FILES), more: found.length > MOST_FILES };
}
