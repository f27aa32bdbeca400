import { and, desc, not, or, sql } from "drizzle-orm";
import { takePage } from "../../../common/page.ts";
import type * as contract from "../../../contract/events.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { requireAgent } from "../agents/records.ts";
import { inSpan, type LogSpan, lastSeqOf } from "../core/log.ts";
import { type EventRow, events } from "../core/schema.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx } from "../core/tx.ts";
import { EVENTS_PER_SCAN, eventPaging, eventView, type Viewer, viewerOf } from "./events.ts";

const newestFirst = statement((p: Params<LogSpan & { admin: number; type: string }>) =>
  db
    .select()
    .from(events)
    .where(
      and(
        inSpan(p),
        sql`substr(${events.type}, 1, length(${p.type})) = ${p.type}`,
        or(p.admin, not(events.confidential)),
      ),
    )
    .orderBy(desc(events.seq)),
);

/** A message concerns its bcc recipients too, and listing it for one would give the bcc away. */
function showsAgent(row: EventRow, viewer: Viewer, name: string): boolean {
  if (row.type !== "message.sent") return true;
  const event = eventView(row, viewer);
  return (
    "to" in event &&
    "cc" in event &&
    [event.from, event.to, event.cc, event.bcc].flat().includes(name)
  );
}

/** `about` only filters. Unlike the `agent` of `list_events`, it does not act as that agent. */
export function listRecentEvents(
  tx: CallTx,
  {
    before = Number.MAX_SAFE_INTEGER,
    about,
    type = "",
    limit,
  }: InputOf<typeof contract.listRecentEvents>,
): ResultOf<typeof contract.listRecentEvents> {
  const agent = about === undefined ? undefined : requireAgent(tx, about);
  const viewer = viewerOf(tx, {
    caller: tx.caller,
    actor: tx.caller.agent ?? undefined,
    agent: undefined,
  });
  const lastSeq = Math.min(lastSeqOf(tx), before - 1);
  const firstSeq = Math.max(1, lastSeq - EVENTS_PER_SCAN + 1);

  const rows = newestFirst.stream(tx, {
    firstSeq,
    lastSeq,
    agentId: agent?.id ?? null,
    admin: Number(viewer.admin),
    type,
  });
  const page = takePage(
    Iterator.from(rows).filter((row) => !agent || showsAgent(row, viewer, agent.name)),
    {
      limit,
      ...eventPaging(viewer),
      next: ({ seq }) => ({ before: seq }),
    },
  );
  return page.has_more || firstSeq === 1
    ? page
    : { ...page, has_more: true, next: { before: firstSeq } };
}
