import type { JSX } from "preact";
import { Attention } from "../parts/attention.tsx";
import { EventLog } from "../parts/event-log.tsx";
import { Card, Heading } from "../parts/layout.tsx";
import { MailGraph } from "../parts/mail-graph.tsx";
import { Pins } from "../parts/pins.tsx";
import { ReservationMap } from "../parts/reservation-map.tsx";
import { useFeed } from "../state/feed.ts";
import { useAgents, useQueues, useReservations, useSessions, useWaits } from "../state/lists.ts";
import { useSomeOf } from "../state/paging.ts";
import { href } from "../state/route.ts";
import { Roster } from "./agents.tsx";
import { QueueTable } from "./queues.tsx";

const RECENT_EVENTS = 10;

/** Apart from the rest, so that a new event draws only this card again. */
function RecentActivity(): JSX.Element {
  return (
    <Card title="Activity" aside={<a href={href("activity")}>All activity</a>}>
      <EventLog events={useFeed().events.value.slice(0, RECENT_EVENTS)} />
    </Card>
  );
}

export function Overview(): JSX.Element {
  const { project } = useFeed();
  const agents = useAgents();
  const reservations = useReservations({ limit: 20 });
  const line = useWaits();
  const waits = line.value ?? [];
  const sessions = useSessions();
  const queues = useQueues();
  return (
    <>
      <Heading
        title={project.slug}
        note={project.human_key !== project.slug && project.human_key}
      />
      <div class="columns">
        <div>
          <Attention waits={line} queues={queues} sessions={sessions} />
          <Roster agents={agents} waits={waits} sessions={sessions.value ?? []} />
          <Card title="Reservation map" aside={<a href={href("reservations")}>Find a path</a>}>
            <ReservationMap list={reservations} waits={waits} />
          </Card>
          <Card title="Queues">
            <QueueTable queues={useSomeOf("queues", queues, (all) => all, 10)} />
          </Card>
        </div>
        <div>
          <Pins />
          <MailGraph agents={agents.value ?? []} waits={waits} />
          <RecentActivity />
        </div>
      </div>
    </>
  );
}
