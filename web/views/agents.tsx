import type { JSX } from "preact";
import type { ProjectEvent } from "../../client/index.ts";
import { WriteButton } from "../parts/compose.tsx";
import { LongLog } from "../parts/event-log.tsx";
import { Badge, Card, Empty, Heading, LoadedView, Rows } from "../parts/layout.tsx";
import { Avatar } from "../parts/names.tsx";
import { ReservationMap } from "../parts/reservation-map.tsx";
import { Ago } from "../parts/time.tsx";
import { secondsSince } from "../state/clock.ts";
import { recipientsOf, useFeed } from "../state/feed.ts";
import { type Agent, useReservations, useWaits, type Wait } from "../state/lists.ts";
import type { List } from "../state/paging.ts";
import { SLOW_POLL_MS, useQuery } from "../state/query.ts";
import { href } from "../state/route.ts";

const ACTIVE_SECONDS = 5 * 60;
const IDLE_SECONDS = 30 * 60;
const DEREGISTERED = /^\[DEREGISTERED at \S+\] /;

type Profile = Pick<Agent, "task_description" | "last_active_ts">;

function presenceOf(agent: Profile): "active" | "idle" | "away" | "left" {
  if (DEREGISTERED.test(agent.task_description)) return "left";
  const quiet = secondsSince(agent.last_active_ts);
  if (quiet < ACTIVE_SECONDS) return "active";
  return quiet < IDLE_SECONDS ? "idle" : "away";
}

function Presence({ agent }: { agent: Profile }): JSX.Element {
  const presence = presenceOf(agent);
  return (
    <span class={`presence ${presence}`}>
      {presence}
      {presence !== "active" && (
        <>
          , seen <Ago ts={agent.last_active_ts} />
        </>
      )}
    </span>
  );
}

function taskOf({ task_description }: Profile): string {
  return task_description.replace(DEREGISTERED, "") || "No task given";
}

export function Roster({ agents, waits }: { agents: List<Agent>; waits: Wait[] }): JSX.Element {
  const isHere = (agent: Agent): number => Number(presenceOf(agent) === "active");
  // The list comes by last activity, an order in which busy agents would keep changing places.
  const value = agents.value?.toSorted(
    (a, b) => isHere(b) - isHere(a) || (isHere(a) && a.id - b.id),
  );
  const active = value?.filter(isHere).length;
  const mayBeMore = agents.more && active === value?.length;
  const nobody = (
    <Empty icon="agent" title="No agents yet">
      <a href="#/connect">Connect the first one</a>
    </Empty>
  );
  return (
    <Card
      title="Agents"
      aside={
        !!value?.length && (
          <span class="soft">
            {active}
            {mayBeMore && "+"} active
          </span>
        )
      }
    >
      <div class="roster">
        <Rows list={{ ...agents, value }} empty={nobody}>
          {(agent) => (
            <li key={agent.id}>
              <a class="row" href={href("agents", agent.name)}>
                <Avatar name={agent.name} />
                <div class="grow">
                  <b>{agent.name}</b> <Presence agent={agent} />
                  <p class="doing">
                    {taskOf(agent)}{" "}
                    <span class="soft">
                      · {agent.program} · {agent.model}
                    </span>
                  </p>
                </div>
                <div class="chips flags">
                  {waits.some((wait) => wait.agent === agent.name) && (
                    <Badge tone="warn">blocked</Badge>
                  )}
                  {agent.unread_count > 0 && (
                    <Badge tone="accent">{agent.unread_count.toLocaleString("en")} unread</Badge>
                  )}
                </div>
              </a>
            </li>
          )}
        </Rows>
      </div>
    </Card>
  );
}

function concerns(event: ProjectEvent, name: string): boolean {
  if (event.type === "message.sent") return [event.from, ...recipientsOf(event)].includes(name);
  return ("agent" in event && event.agent === name) || ("worker" in event && event.worker === name);
}

/** Built from the log and not from the agent's inbox, since reading that counts as its activity. */
export function AgentView({ name }: { name: string }): JSX.Element {
  const { client, events } = useFeed();
  const whois = () => client.call("whois", { agent_name: name, include_recent_commits: false });
  const profile = useQuery(name, whois, { on: ["agent"], everyMs: SLOW_POLL_MS });
  const reservations = useReservations({ holder: name, limit: 100 });
  const waits = useWaits().value ?? [];
  return (
    <LoadedView query={profile}>
      {(agent) => (
        <>
          <Heading
            title={agent.name}
            note={
              <>
                {taskOf(agent)} · {agent.program} · {agent.model} <Presence agent={agent} />
              </>
            }
          >
            <WriteButton to={agent.name} />
          </Heading>
          <Card title="Reservations">
            <ReservationMap list={reservations} waits={waits} holder={agent.name} />
          </Card>
          <Card title="Mail and activity">
            <LongLog events={events.value.filter((event) => concerns(event, agent.name))} />
          </Card>
        </>
      )}
    </LoadedView>
  );
}
