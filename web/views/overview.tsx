import type { JSX } from "preact";
import { Attention } from "../parts/attention.tsx";
import { EventLog } from "../parts/event-log.tsx";
import { Landings } from "../parts/landing.tsx";
import { Card, Heading } from "../parts/layout.tsx";
import { MailGraph } from "../parts/mail-graph.tsx";
import { Pins } from "../parts/pins.tsx";
import { ReservationMap } from "../parts/reservation-map.tsx";
import { TeamStatus } from "../parts/team-status.tsx";
import { useFeed } from "../state/feed.ts";
import { useEvents, useQueues } from "../state/lists.ts";
import { useSomeOf } from "../state/paging.ts";
import { href } from "../state/route.ts";
import { Roster } from "./agents.tsx";
import { QueueTable } from "./queues.tsx";

const RECENT_EVENTS = 10;

/** Apart from the rest, so that a new event draws only this card again. */
function RecentActivity(): JSX.Element {
  return (
    <Card title="Activity" aside={<a href={href("activity")}>All activity</a>}>
      <EventLog list={useEvents()} most={RECENT_EVENTS} />
    </Card>
  );
}

export function Overview(): JSX.Element {
  const { project } = useFeed();
  const queues = useQueues();
  return (
    <>
      <Heading
        title={project.slug}
        note={project.human_key !== project.slug && project.human_key}
      />
      <TeamStatus />
      <div class="columns">
        <div>
          <Attention />
          <Roster />
          <Card title="Reservation map" aside={<a href={href("reservations")}>Find a path</a>}>
            <ReservationMap limit={20} />
          </Card>
          <Card title="Queues">
            <QueueTable queues={useSomeOf("queues", queues, 10)} />
          </Card>
        </div>
        <div>
          <Landings />
          <Pins />
          <MailGraph />
          <RecentActivity />
        </div>
      </div>
    </>
  );
}
