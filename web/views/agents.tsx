import type { JSX } from "preact";
import type { ProjectEvent } from "../../client/index.ts";
import { WriteButton } from "../parts/compose.tsx";
import { EventLog } from "../parts/event-log.tsx";
import { FindBox, isFound } from "../parts/find-box.tsx";
import { Badge, Card, Empty, Heading, Loaded, LoadedView, More, Rows } from "../parts/layout.tsx";
import { Avatar } from "../parts/names.tsx";
import { ReservationMap } from "../parts/reservation-map.tsx";
import { SessionLine, SessionRow, sessionsOf } from "../parts/sessions.tsx";
import { Ago } from "../parts/time.tsx";
import { secondsSince } from "../state/clock.ts";
import {
  type Agent,
  type Session,
  useReservations,
  useSessions,
  useWaits,
  type Wait,
} from "../state/lists.ts";
import { type List, useList, useSomeOf } from "../state/paging.ts";
import { SLOW_POLL_MS, useCall } from "../state/query.ts";
import { href } from "../state/route.ts";
import { useKept } from "../state/visit.ts";

/** This many fit on screen, and need no field to find one. */
const FEW_AGENTS = 6;
const MOST_FILES = 3;
const ACTIVE_SECONDS = 5 * 60;
const IDLE_SECONDS = 30 * 60;
const DEREGISTERED = /^\[DEREGISTERED at \S+\] /;

type Profile = Pick<Agent, "task_description" | "last_active_ts" | "presence">;

/** The server knows whether a session is there. Any other agent is judged by its last call. */
function presenceOf(agent: Profile): NonNullable<Agent["presence"]> | "active" | "away" | "left" {
  if (DEREGISTERED.test(agent.task_description)) return "left";
  if (agent.presence) return agent.presence;
  const quiet = secondsSince(agent.last_active_ts);
  if (quiet < ACTIVE_SECONDS) return "active";
  return quiet < IDLE_SECONDS ? "idle" : "away";
}

function isHere(agent: Profile): boolean {
  const presence = presenceOf(agent);
  return presence === "active" || presence === "working" || agent.presence === "idle";
}

function Presence({ agent }: { agent: Profile }): JSX.Element {
  const presence = presenceOf(agent);
  return (
    <span class={`presence ${presence}`}>
      {presence}
      {!isHere(agent) && (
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

/** What the roster shows beside the agents themselves. */
interface Around {
  waits: Wait[];
  sessions: Session[];
}

function AgentRow({ agent, waits, sessions }: Around & { agent: Agent }): JSX.Element {
  return (
    <li>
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
          {sessionsOf(agent.name, sessions).map((session) => (
            <SessionLine key={session.id} session={session} most={MOST_FILES} />
          ))}
        </div>
        <div class="chips flags">
          {waits.some((wait) => wait.agent === agent.name) && <Badge tone="warn">blocked</Badge>}
          {agent.unread_count > 0 && (
            <Badge tone="accent">{agent.unread_count.toLocaleString("en")} unread</Badge>
          )}
        </div>
      </a>
    </li>
  );
}

/** Looks among all agents, and not only the recent ones that the roster starts with. */
function FoundAgents({ typed, ...around }: Around & { typed: string }): JSX.Element {
  const all = useList("list_recent_agents", { limit: Number.POSITIVE_INFINITY });
  const pick = (rows: Agent[]): Agent[] =>
    rows.filter((agent) => isFound(typed, agent.name, agent.task_description));
  return (
    <Rows
      list={useSomeOf("found agents", all, pick, 50)}
      empty={<p class="row soft">No agent matches.</p>}
    >
      {(agent) => <AgentRow key={agent.id} agent={agent} {...around} />}
    </Rows>
  );
}

export function Roster({ agents, ...around }: Around & { agents: List<Agent> }): JSX.Element {
  const [typed, setTyped] = useKept("find", "");
  // The list comes by last activity, an order in which busy agents would keep changing places.
  const value = agents.value?.toSorted(
    (a, b) => Number(isHere(b)) - Number(isHere(a)) || (isHere(a) ? a.id - b.id : 0),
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
      {value && value.length > FEW_AGENTS && (
        <FindBox label="Find an agent" value={typed} change={setTyped} />
      )}
      <div class="roster">
        {typed ? (
          <FoundAgents typed={typed} {...around} />
        ) : (
          <Rows list={{ ...agents, value }} empty={nobody}>
            {(agent) => <AgentRow key={agent.id} agent={agent} {...around} />}
          </Rows>
        )}
      </div>
    </Card>
  );
}

function AgentSessions({ name }: { name: string }): JSX.Element | null {
  const sessions = sessionsOf(name, useSessions().value ?? []);
  if (sessions.length === 0) return null;
  return (
    <Card title="Sessions">
      <ul class="rows">
        {sessions.map((session) => (
          <SessionRow key={session.id} session={session} />
        ))}
      </ul>
    </Card>
  );
}

function AgentActivity({ name }: { name: string }): JSX.Element {
  const list = useList("list_recent_events", { about: name, limit: 30 }, { on: [`agent:${name}`] });
  return (
    <Card title="Mail and activity">
      <Loaded query={list}>{(events) => <EventLog events={events as ProjectEvent[]} />}</Loaded>
      <More onClick={list.more}>Show earlier</More>
    </Card>
  );
}

/** Built from the log and not from the agent's inbox, since reading that counts as its activity. */
export function AgentView({ name }: { name: string }): JSX.Element {
  const profile = useCall(
    "whois",
    { agent_name: name, include_recent_commits: false },
    { on: ["agent", "session"], everyMs: SLOW_POLL_MS },
  );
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
          <AgentSessions name={agent.name} />
          <Card title="Reservations">
            <ReservationMap list={reservations} waits={waits} holder={agent.name} />
          </Card>
          <AgentActivity name={agent.name} />
        </>
      )}
    </LoadedView>
  );
}
