import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Tabs } from "../parts/controls.tsx";
import { EventLog } from "../parts/event-log.tsx";
import { Icon } from "../parts/icon.tsx";
import { Heading } from "../parts/layout.tsx";
import { useEvents } from "../state/lists.ts";

const KINDS = {
  "": "All",
  message: "Mail",
  reservation: "Reservations",
  task: "Tasks",
  agent: "Agents",
};

export function Activity({ kind }: { kind: string | undefined }): JSX.Element {
  // While it is paused, the list ends before this event.
  const [before, setBefore] = useState<number>();
  const list = useEvents({ type: kind, before });
  const toggle = (): void => setBefore(before ? undefined : (list.value?.[0]?.seq ?? 0) + 1);
  return (
    <>
      <Heading title="Activity" note="The project's event log, newest first.">
        <Tabs view="activity" label="Kind of event" titles={KINDS} current={kind} />
        <button type="button" onClick={toggle}>
          <Icon name={before ? "play" : "pause"} />
          {before ? "Resume" : "Pause"}
        </button>
      </Heading>
      <div class="card">
        <EventLog list={list} />
      </div>
    </>
  );
}
