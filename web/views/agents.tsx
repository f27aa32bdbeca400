import type { JSX } from "preact";
import { WriteButton } from "../parts/compose.tsx";
import { EventLog } from "../parts/event-log.tsx";
import { FindBox } from "../parts/find-box.tsx";
import { Badge, Card, Empty, Heading, ListCard, LoadedView, Rows } from "../parts/layout.tsx";
import { Avatar } from "../parts/names.tsx";
import { ReservationMap } from "../parts/reservation-map.tsx";
import { SessionLine, SessionRow, sessionsOf } from "../parts/sessions.tsx";
import { Ago } from "../parts/time.tsx";
import { isBlocked, WaitRow } from "../parts/waits.tsx";
import {
  type Agent,
  type Session,
  useAgents,
  useEvents,
  useSessions,
  useWaits,
  type Wait,
} from "../state/lists.ts";
import { picked } from "../state/paging.ts";
import { isHere, type Profile, presenceOf, taskOf } from "../state/presence.ts";
import { useCall } from "../state/query.ts";
import { href } from "../state/route.ts";
import { useKept } from "../state/visit.ts";

/** This many fit on screen, and need no field to find one. */
const FEW_AGENTS = 6;
const MOST_FILES = 2;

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

export function Roster(): JSX.Element {
  const [typed, setTyped] = useKept("find", "");
  const all = useAgents().value;
  const agents = useAgents(typed.trim() || undefined);
  const around = {
    waits: useWaits().value?.filter(isBlocked) ?? [],
    sessions: useSessions().value ?? [],
  };
  // The list comes by last activity, an order in which busy agents would keep changing places.
  const value = agents.value?.toSorted(
    (a, b) => Number(isHere(b)) - Number(isHere(a)) || (isHere(a) ? a.id - b.id : 0),
  );
  const nobody = typed ? (
    "No agent matches."
  ) : (
    <Empty icon="agent" title="No agents yet">
      <a href="#/connect">Connect the first one</a>
    </Empty>
  );
  return (
    <Card title="Agents">
      {all && all.length > FEW_AGENTS && (
        <FindBox label="Find an agent" value={typed} change={setTyped} />
      )}
      <div class="roster">
        <Rows list={{ ...agents, value }} empty={nobody}>
          {(agent) => <AgentRow key={agent.id} agent={agent} {...around} />}
        </Rows>
      </div>
    </Card>
  );
}

function waitsAround(name: string, waits: Wait[]): Wait[] {
  return waits.filter(({ agent, blocked_by }) => agent === name || blocked_by.includes(name));
}

/** Built from the log and not from the agent's inbox, since reading that counts as its activity. */
export function AgentView({ name }: { name: string }): JSX.Element {
  const profile = useCall("whois", { agent_name: name, include_recent_commits: false });
  const events = useEvents({ about: name, limit: 30 });
  const [waits, sessions] = [useWaits(), useSessions()];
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
          <ListCard
            title="Who blocks whom"
            list={picked(waits, (all) => waitsAround(agent.name, all))}
          >
            {(wait) => <WaitRow key={wait.id} wait={wait} />}
          </ListCard>
          <ListCard title="Sessions" list={picked(sessions, (all) => sessionsOf(agent.name, all))}>
            {(session) => <SessionRow key={session.id} session={session} />}
          </ListCard>
          <Card title="Reservations">
            <ReservationMap limit={100} holder={agent.name} />
          </Card>
          <Card title="Mail and activity">
            <EventLog list={events} />
          </Card>
        </>
      )}
    </LoadedView>
  );
}
