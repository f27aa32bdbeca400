import type { JSX } from "preact";
import type { Row } from "../../client/index.ts";
import type { Queue, Wait } from "../state/lists.ts";
import { OVERSEER, useLogin } from "../state/login.ts";
import { type List, useList } from "../state/paging.ts";
import { allOf, SLOW_POLL_MS } from "../state/query.ts";
import { href, messageHref } from "../state/route.ts";
import { ConflictRow, useConflicts } from "./conflicts.tsx";
import { Badge, Card, counted, Loaded, More } from "./layout.tsx";
import { Name } from "./names.tsx";
import { Ago } from "./time.tsx";
import { WaitRow } from "./waits.tsx";

const OVERDUE_SECONDS = 600;
const ROWS = 5;

type Owed = Row<"list_unacknowledged">;

function OwedRow({ owed, overdue }: { owed: Owed; overdue: boolean }): JSX.Element {
  const isOwn = useLogin().isOverseer && owed.agent === OVERSEER;
  const [tone, label] = isOwn
    ? (["accent", "For you"] as const)
    : (["neutral", "Awaited"] as const);
  return (
    <li class="row">
      <Badge tone={overdue ? "bad" : tone}>{overdue ? "Overdue" : label}</Badge>
      <p class="grow">
        <Name name={isOwn ? owed.from : owed.agent} />{" "}
        {isOwn ? "asks you to acknowledge" : "has not acknowledged"}{" "}
        <a href={messageHref(owed)}>{owed.subject}</a>
      </p>
      <span class="when">
        <Ago ts={owed.created_ts} />
      </span>
    </li>
  );
}

/** What is stuck, worst first. */
export function Attention({
  waits,
  queues,
}: {
  waits: List<Wait>;
  queues: List<Queue>;
}): JSX.Element {
  const freshness = { on: ["message"], everyMs: SLOW_POLL_MS } as const;
  // Asked apart, or one agent's many recent messages could hide another's overdue one.
  const overdue = useList(
    "list_unacknowledged",
    { older_than_seconds: OVERDUE_SECONDS, limit: ROWS },
    freshness,
  );
  const owed = useList("list_unacknowledged", { limit: ROWS }, freshness);
  const conflicts = useConflicts(ROWS);
  const keyOf = ({ agent, id }: Owed): string => `${agent} ${id}`;
  const late = new Set(overdue.value?.map(keyOf));
  const awaited = overdue.more ? [] : (owed.value ?? []).filter((row) => !late.has(keyOf(row)));
  const dead = queues.value?.filter((queue) => queue.dead > 0) ?? [];

  return (
    <Card title="Needs attention">
      {/* "All clear" would be a guess while any of the lists is missing. */}
      <Loaded query={allOf(waits, overdue, owed, queues, conflicts)}>
        {([line, overdueRows]) => (
          <ul class="rows attention">
            {line.slice(0, ROWS).map((wait) => (
              <WaitRow key={`wait ${wait.id}`} wait={wait} />
            ))}
            {line.length > ROWS && (
              <li class="row">
                <Badge tone="warn">Blocked</Badge>
                <a href={href("reservations")}>More agents are waiting</a>
              </li>
            )}
            {conflicts.value?.map((file) => (
              <ConflictRow key={file.path} file={file} />
            ))}
            {conflicts.more && (
              <li class="row">
                <Badge tone="warn">Conflict</Badge>
                <a href={href("reservations")}>More files are heading for a conflict</a>
              </li>
            )}
            {dead.map(({ name, dead }) => (
              <li key={name} class="row">
                <Badge tone="bad">Dead</Badge>
                <p class="grow">
                  {counted(dead, "task")} in <a href={href("queues", name)}>queue:{name}</a> ran out
                  of attempts
                </p>
              </li>
            ))}
            {overdueRows.map((row) => (
              <OwedRow key={keyOf(row)} owed={row} overdue />
            ))}
            {awaited.map((row) => (
              <OwedRow key={keyOf(row)} owed={row} overdue={false} />
            ))}
            {line.length + dead.length + late.size + awaited.length === 0 &&
              !conflicts.value?.length && (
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
      <More onClick={overdue.more ?? owed.more} />
    </Card>
  );
}
