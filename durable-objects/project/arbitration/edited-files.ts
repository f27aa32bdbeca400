import type * as contract from "../../../contract/edited-files.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { agentById } from "../agents/records.ts";
import { db, statement } from "../core/statement.ts";
import type { CallTx } from "../core/tx.ts";
import { parsePaths } from "../reservations/roots.ts";
import { covers } from "./edits.ts";
import { edits } from "./schema.ts";

const MOST_FILES = 100;

const all = statement(() => db.select().from(edits));

export function listEditedFiles(
  tx: CallTx,
  input: InputOf<typeof contract.listEditedFiles>,
): ResultOf<typeof contract.listEditedFiles> {
  const asked = parsePaths(tx, [input.path]);
  const found = Iterator.from(all.stream(tx))
    .filter((edit) => asked.some((pattern) => covers(tx, pattern, edit)))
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
