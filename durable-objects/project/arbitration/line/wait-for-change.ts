import { term } from "../../../../contract/brief.ts";
import type * as contract from "../../../../contract/edits.ts";
import type { InputOf, ResultOf } from "../../../../contract/operation.ts";
import { ownerIdsOf, requireSession } from "../../agents/families.ts";
import { agentById } from "../../agents/records.ts";
import type { CallTx } from "../../core/tx.ts";
import { tell } from "../../mail/file-notices.ts";
import { detailOf, waitsForChange } from "./changes.ts";
import { circleThrough } from "./deadlock.ts";
import { joinLine } from "./joining.ts";
import { fileRequest } from "./request.ts";
import { refusalsIn, removeWaiter } from "./waiters.ts";

export function waitForChange(
  tx: CallTx,
  { session_id, checkout, path, wait, bring_in }: InputOf<typeof contract.waitForChange>,
): ResultOf<typeof contract.waitForChange> {
  const session = requireSession(tx, session_id);
  const asked = fileRequest(tx, session, { wants: "change", checkout, paths: [path] });
  const request = {
    ...asked,
    detail: JSON.stringify({ ...detailOf(tx, asked), bringIn: bring_in }),
  };
  const earlier = refusalsIn(tx).filter(
    (row) => row.sessionId === session.id && row.wants === "change" && row.checkout === checkout,
  );
  for (const row of earlier) if (row.patterns === JSON.stringify([path])) removeWaiter(tx, row);
  const authors = [...waitsForChange.obstacles(tx, request)].map(({ agentId }) => agentId);
  const isOwn = authors.some((id) => ownerIdsOf(tx, session).has(id));
  if (!wait || authors.length === 0 || isOwn || circleThrough(tx, request))
    return { waiting: false };

  joinLine(tx, request);
  const sentence = `${request.agent.name} needs lines of ${term(path)} that you have changed, and may be waiting. Push or merge that change when you can.`;
  for (const id of earlier.length === 0 ? authors : [])
    tell(tx, agentById(tx, id), sentence, "low");
  return { waiting: true };
}
