import type { JSX } from "preact";
import type { Row } from "../../client/index.ts";
import { OVERSEER } from "../../contract/access.ts";
import { useUnread } from "../state/alerts.ts";
import { useLandings, useQueues, useSessions, useWaits } from "../state/lists.ts";
import { useLogin } from "../state/login.ts";
import { useList } from "../state/paging.ts";
import { allOf, useCall } from "../state/query.ts";
import { useKept } from "../state/visit.ts";
import {
  DeadRow,
  FailingWebhookRow,
  type Owed,
  OwedRow,
  StuckRow,
  UnreadRow,
} from "./attention-rows.tsx";
import { ConflictRow, useConflicts } from "./conflicts.tsx";
import { holdsUpAll, LandingRow } from "./landing.tsx";
import { Badge, Card, Loaded, More } from "./layout.tsx";
import { BrakedRow } from "./sessions.tsx";
import { isBlocked, WaitRow } from "./waits.tsx";

/** Of each kind, so that many of one kind can't hide the others. */
const ROWS = 5;

/** The mail that the overseer has yet to read or acknowledge, the most pressing first. */
function forOverseer(unread: Row<"fetch_inbox">[] = [], owed: Row<"fetch_inbox">[] = []): Owed[] {
  const pressing = unread.filter(({ importance }) => importance !== "low");
  const rank = ({ importance }: Owed): number => ["high", "urgent"].indexOf(importance);
  const own = new Map([...pressing, ...owed].map((row) => [row.id, { ...row, agent: OVERSEER }]));
  return [...own.values()].sort((a, b) => rank(b) - rank(a));
}

/** What is stuck, worst first. */
export function Attention(): JSX.Element {
  const { isOverseer } = useLogin();
  const [shown, setShown] = useKept("attention", ROWS);
  const waits = useWaits();
  const queues = useQueues();
  const sessions = useSessions();
  const landings = useLandings();
  const unread = useUnread();
  const own = useList(
    "fetch_inbox",
    { agent_name: OVERSEER, unacknowledged_only: true, limit: 50 },
    { skip: !isOverseer },
  );
  const owed = useList("list_unacknowledged", { oldest_first: true, limit: 20 });
  const stuck = useList("list_stuck_tasks", { limit: ROWS });
  const conflicts = useConflicts();
  const status = useCall("project_status", {});
  const mail = isOverseer ? [unread, own] : [];

  const kinds = [
    forOverseer(unread.value, own.value).map((row) =>
      row.ack_required && !row.acknowledged_at ? (
        <OwedRow key={`own ${row.id}`} owed={row} />
      ) : (
        <UnreadRow key={`unread ${row.id}`} message={row} />
      ),
    ),
    landings.value
      ?.filter(holdsUpAll)
      .map((landing) => <LandingRow key={landing.queue} landing={landing} />),
    waits.value?.filter(isBlocked).map((wait) => <WaitRow key={`wait ${wait.id}`} wait={wait} />),
    sessions.value?.flatMap(({ id, agent, braked_ts }) =>
      braked_ts ? <BrakedRow key={id} agent={agent} since={braked_ts} /> : [],
    ),
    conflicts.value?.map((file) => <ConflictRow key={`conflict ${file.path}`} file={file} />),
    queues.value
      ?.filter(({ dead }) => dead > 0)
      .map((queue) => <DeadRow key={`dead ${queue.name}`} queue={queue} />),
    stuck.value?.map((task) => <StuckRow key={`stuck ${task.id}`} task={task} />),
    status.value?.webhooks
      .filter(({ failing }) => failing)
      .map((hook) => <FailingWebhookRow key={hook.id} hook={hook} />),
    owed.value
      ?.filter(({ agent }) => !isOverseer || agent !== OVERSEER)
      .map((row) => <OwedRow key={`${row.agent} ${row.id}`} owed={row} />),
  ].map((rows) => rows ?? []);
  const rows = kinds.flatMap((kind) => kind.slice(0, shown));
  const count = kinds.flat().length;
  const nextPages = [own, owed, stuck, conflicts].flatMap(({ more }) => more ?? []);
  async function showMore(): Promise<void> {
    await Promise.all(nextPages.map((more) => more()));
    setShown(shown + ROWS);
  }

  return (
    <Card
      title="Needs attention"
      aside={
        count > 0 && (
          <Badge tone="warn">
            {count}
            {nextPages.length > 0 && "+"}
          </Badge>
        )
      }
    >
      {/* "All clear" would be a guess while any of the lists is missing. */}
      <Loaded
        query={allOf(...mail, waits, owed, stuck, queues, conflicts, sessions, landings, status)}
      >
        {() => (
          <ul class="rows attention">
            {rows}
            {rows.length === 0 && (
              <li class="row">
                <Badge tone="good">All clear</Badge>
                <p class="grow soft">
                  Nobody is blocked, no task is stuck and nothing waits for you.
                </p>
              </li>
            )}
          </ul>
        )}
      </Loaded>
      <More onClick={nextPages.length > 0 || rows.length < count ? showMore : undefined} />
    </Card>
  );
}
