import type { JSX } from "preact";
import { OVERSEER } from "../../contract/access.ts";
import { unreadMail } from "../state/alerts.ts";
import { type Queue, type Session, useRefusals, type Wait } from "../state/lists.ts";
import { type List, useList } from "../state/paging.ts";
import { allOf, SLOW_POLL_MS, useCall } from "../state/query.ts";
import { useKept } from "../state/visit.ts";
import { DeadRow, FailingWebhookRow, type Owed, OwedRow, UnreadRow } from "./attention-rows.tsx";
import { ConflictRow, useConflicts } from "./conflicts.tsx";
import { Badge, Card, Loaded, More } from "./layout.tsx";
import { BrakedRow, RefusalRow } from "./sessions.tsx";
import { WaitRow } from "./waits.tsx";

const OVERDUE_SECONDS = 600;
/** Of each kind, so that many of one kind can't hide the others. */
const ROWS = 5;

interface AttentionProps {
  waits: List<Wait>;
  queues: List<Queue>;
  sessions: List<Session>;
}

/** The mail that the overseer has yet to read or acknowledge, the most pressing first. */
function forOverseer(owed: Owed[]): Owed[] {
  const unread = unreadMail.value
    .filter(({ importance }) => importance !== "low")
    .map((message) => ({ ...message, agent: OVERSEER }));
  const own = [...unread, ...owed.filter(({ agent }) => agent === OVERSEER)];
  const rank = ({ importance }: Owed): number => ["high", "urgent"].indexOf(importance);
  return [...new Map(own.map((row) => [row.id, row])).values()].sort((a, b) => rank(b) - rank(a));
}

/** What is stuck, worst first. */
export function Attention({ waits, queues, sessions }: AttentionProps): JSX.Element {
  const refusals = useRefusals();
  const waiting = new Set(waits.value?.map(({ agent }) => agent));
  const [shown, setShown] = useKept("attention", ROWS);
  const freshness = { on: ["message"], everyMs: SLOW_POLL_MS } as const;
  // Asked apart, or one agent's many recent messages could hide another's overdue one.
  const overdue = useList(
    "list_unacknowledged",
    { older_than_seconds: OVERDUE_SECONDS, limit: ROWS },
    freshness,
  );
  const owed = useList("list_unacknowledged", { limit: ROWS }, freshness);
  const conflicts = useConflicts(ROWS);
  const status = useCall("project_status", {}, { everyMs: SLOW_POLL_MS });
  const keyOf = ({ agent, id }: Owed): string => `${agent} ${id}`;
  const late = new Set(overdue.value?.map(keyOf));
  const awaited = overdue.more ? [] : (owed.value ?? []).filter((row) => !late.has(keyOf(row)));
  const owedRow = (row: Owed): JSX.Element => (
    <OwedRow key={keyOf(row)} owed={row} overdue={late.has(keyOf(row))} />
  );

  const kinds = [
    forOverseer(owed.value ?? []).map((row) =>
      row.ack_required && !row.acknowledged_at ? (
        owedRow(row)
      ) : (
        <UnreadRow key={`unread ${row.id}`} message={row} />
      ),
    ),
    waits.value?.map((wait) => <WaitRow key={`wait ${wait.id}`} wait={wait} />),
    refusals.value?.result
      .filter(({ agent }) => !waiting.has(agent))
      .reverse()
      .map((refusal) => (
        <RefusalRow
          key={`${refusal.agent} ${refusal.paths} ${refusal.refused_ts}`}
          refusal={refusal}
        />
      )),
    sessions.value?.flatMap(({ id, agent, braked_ts }) =>
      braked_ts ? <BrakedRow key={id} agent={agent} since={braked_ts} /> : [],
    ),
    conflicts.value?.map((file) => <ConflictRow key={`conflict ${file.path}`} file={file} />),
    queues.value
      ?.filter(({ dead }) => dead > 0)
      .map((queue) => <DeadRow key={`dead ${queue.name}`} queue={queue} />),
    status.value?.webhooks
      .filter(({ failing }) => failing)
      .map((hook) => <FailingWebhookRow key={hook.id} hook={hook} />),
    ...[overdue.value, awaited].map((rows) =>
      rows?.filter(({ agent }) => agent !== OVERSEER).map(owedRow),
    ),
  ];
  const rows = kinds.flatMap((kind) => kind?.slice(0, shown) ?? []);
  const loadMore = overdue.more ?? owed.more ?? waits.more ?? conflicts.more;
  async function showMore(): Promise<void> {
    await loadMore?.();
    setShown(shown + ROWS);
  }

  return (
    <Card title="Needs attention">
      {/* "All clear" would be a guess while any of the lists is missing. */}
      <Loaded query={allOf(waits, overdue, owed, queues, conflicts, sessions, refusals, status)}>
        {() => (
          <ul class="rows attention">
            {rows}
            {rows.length === 0 && (
              <li class="row">
                <Badge tone="good">All clear</Badge>
                <p class="grow soft">
                  Nobody is blocked, no task is dead and no acknowledgement is owed.
                </p>
              </li>
            )}
          </ul>
        )}
      </Loaded>
      <More
        onClick={
          loadMore || rows.length < kinds.flat().filter(Boolean).length ? showMore : undefined
        }
      />
    </Card>
  );
}
