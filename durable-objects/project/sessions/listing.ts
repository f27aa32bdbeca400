import { takePage } from "../../../common/page.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/sessions.ts";
import { toTimestamp, toTimestampOrNull } from "../../../contract/time.ts";
import { agentOf, finishedChildrenOf, namesOf, parentOf } from "../agents/families.ts";
import { sessionsOf } from "../agents/presence.ts";
import type { SessionRow } from "../agents/schema.ts";
import type { Tx } from "../core/tx.ts";
import { editedBy } from "./briefing.ts";
import { workOf } from "./work.ts";

type Listing = ResultOf<typeof contract.listSessions>;

function sessionView(tx: Tx, session: SessionRow): Listing["result"][number] {
  const { id, program, checkout } = session;
  const parent = parentOf(tx, session);

  const edited = editedBy(tx, [session, ...finishedChildrenOf(tx, session)]);
  return {
    id,
    ...namesOf(tx, session),
    parent: parent && agentOf(tx, parent).name,
    program,
    presence: session.state === "working" ? "working" : "idle",
    checkout,
    ...workOf(tx, session, edited.paths),
    editing: edited.paths,
    editing_count: edited.count,
    started_ts: toTimestamp(session.startedAtMs),
    braked_ts: toTimestampOrNull(session.brakedAtMs),
  };
}

export function listSessions(
  tx: Tx,
  { limit, after = "" }: InputOf<typeof contract.listSessions>,
): Listing {
  const online = [...sessionsOf(tx).values()]
    .filter(({ id, state }) => id > after && state !== "finished")
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  return takePage(
    Iterator.from(online).map((session) => sessionView(tx, session)),
    {
      limit,
      view: (row) => row,
      bytes: (row) => Buffer.byteLength(JSON.stringify(row)),
      next: ({ id }) => ({ after: id }),
    },
  );
}
