import { and, gt, lte, not, or } from "drizzle-orm";
import { type Paging, takePage } from "../../../common/page.ts";
import { type Caller, hasRole, visibleBcc } from "../../../contract/access.ts";
import type * as contract from "../../../contract/events.ts";
import type { ProjectEvent } from "../../../contract/events.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { actorOf, findAgent } from "../agents/records.ts";
import { markUsed } from "../agents/unused.ts";
import { concerns, lastSeqOf } from "../core/log.ts";
import type { EventRow } from "../core/schema.ts";
import { events } from "../core/schema.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";

/** How much of the log one read looks at, so that a filter that matches little can't stall it. */
export const EVENTS_PER_SCAN = 20_000;

/** Who reads the log, and whether they asked only for what concerns their agent. */
export interface Viewer {
  admin: boolean;
  name: string | undefined;
  agentId: number | undefined;
  filtered: boolean;
}

const visible = statement(
  (
    p: Params<{
      afterSeq: number;
      lastSeq: number;
      agentId: number | null;
      filtered: number;
      admin: number;
    }>,
  ) => {
    const isOpenToViewer = and(not(p.filtered), or(p.admin, not(events.confidential)));
    return db
      .select()
      .from(events)
      .where(
        and(
          gt(events.seq, p.afterSeq),
          lte(events.seq, p.lastSeq),
          or(concerns(p.agentId), isOpenToViewer),
        ),
      )
      .orderBy(events.seq);
  },
);

export function viewerOf(
  tx: Tx,
  {
    caller,
    actor,
    agent,
  }: { caller: Caller; actor: string | undefined; agent: string | undefined },
): Viewer {
  const agentId = actor === undefined ? undefined : findAgent(tx, actor)?.id;
  return { admin: hasRole(caller, "admin"), name: actor, agentId, filtered: agent !== undefined };
}

/** For a socket, which outlives its request. The id of a name that was never used may go to another. */
export function lastingViewerOf(tx: Tx, who: Parameters<typeof viewerOf>[1]): Viewer {
  const viewer = viewerOf(tx, who);
  if (viewer.agentId !== undefined) markUsed(tx, viewer.agentId);
  return viewer;
}

export function eventsFor(
  database: Database,
  viewer: Viewer,
  afterSeq: number,
  lastSeq: number,
): Iterable<EventRow> {
  const flags = { filtered: Number(viewer.filtered), admin: Number(viewer.admin) };
  return visible.stream(database, { afterSeq, lastSeq, agentId: viewer.agentId ?? null, ...flags });
}

export function eventView({ seq, type, atMs, data }: EventRow, viewer: Viewer): ProjectEvent {
  const event: ProjectEvent = { seq, type, ts: toTimestamp(atMs), ...JSON.parse(data) };
  if (event.type === "message.sent") event.bcc = visibleBcc(event.bcc, event.from, viewer);
  return event;
}

export function eventPaging(
  viewer: Viewer,
): Pick<Paging<EventRow, ProjectEvent>, "view" | "bytes"> {
  return { view: (row) => eventView(row, viewer), bytes: ({ data }) => 256 + 3 * data.length };
}

export function listEvents(
  tx: CallTx,
  { after, agent, limit }: InputOf<typeof contract.listEvents>,
): ResultOf<typeof contract.listEvents> {
  // A bound key gets this far before its agent registers, and its socket would stay silent for good.
  if (agent !== undefined) actorOf(tx);
  const viewer = viewerOf(tx, { caller: tx.caller, actor: tx.actorName, agent });
  const endSeq = lastSeqOf(tx);
  const lastSeq = Math.min(endSeq, after + EVENTS_PER_SCAN);
  const page = takePage(eventsFor(tx, viewer, after, lastSeq), {
    limit,
    ...eventPaging(viewer),
    next: ({ seq }) => ({ after: seq }),
  });
  return page.has_more ? page : { ...page, has_more: lastSeq < endSeq, next: { after: lastSeq } };
}
