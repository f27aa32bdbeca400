import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { ProjectEvent } from "../../client/index.ts";
import { MAIL_QUEUE } from "../../contract/task-record.ts";
import { recipientsOf } from "../state/changes.ts";
import { useEvents } from "../state/lists.ts";
import type { List } from "../state/paging.ts";
import { href, messageHref } from "../state/route.ts";
import { titleOf } from "../state/titles.ts";
import { Icon, type IconName } from "./icon.tsx";
import { counted, Empty, Paged } from "./layout.tsx";
import { Name, Names } from "./names.tsx";
import { Paths } from "./paths.tsx";
import { When } from "./time.tsx";

const ICONS: Record<string, IconName> = {
  message: "mail",
  reservation: "lock",
  task: "queue",
  agent: "agent",
  contact: "agent",
};

const TASK_OUTCOMES = {
  "task.queued": "was queued",
  "task.claimed": "was claimed",
  "task.extended": "had its claim extended",
  "task.failed": "failed",
  "task.postponed": "was put off",
  "task.offered": "is on offer",
  "task.done": "was finished",
  "task.forwarded": "was passed on",
  "task.died": "is dead",
  "task.cancelled": "was cancelled",
} as const;

/** Many events give only a message's id. Its view finds the thread. */
export function MessageLink({
  id,
  children,
}: {
  id: number;
  children?: ComponentChildren;
}): JSX.Element {
  return <a href={href("messages", String(id))}>{children ?? `message ${id}`}</a>;
}

/** `subject` is that of the message or task concerned, if its sending is in the loaded log. */
function describe(event: ProjectEvent, subject: string | undefined): ComponentChildren {
  const who = "agent" in event && event.agent && <Name name={event.agent} />;
  const path = "path_pattern" in event && <code>{event.path_pattern}</code>;
  const [, verb] = event.type.split(".");
  switch (event.type) {
    case "project.created":
      return "The project was created";
    case "project.restored":
      return "The project was restored from its archive";
    case "project.path_added":
    case "project.path_removed":
      return (
        <>
          A checkout was {verb?.replace("path_", "")} at <code>{event.path}</code>
        </>
      );
    case "agent.registered":
      return <>{who} joined</>;
    case "agent.updated":
      return (
        <>
          {who} updated its profile{event.task_description && `: ${event.task_description}`}
        </>
      );
    case "agent.deregistered":
      return <>{who} left</>;
    case "contact.policy_set":
      return (
        <>
          {who} set its contact policy to {event.policy}
        </>
      );
    case "contact.changed":
      return (
        <>
          Contact from <Name name={event.from} /> to <Name name={event.to} /> is {event.status}
        </>
      );
    case "message.delayed":
      return `${event.from} wrote mail to be sent later`;
    case "message.sent":
      return (
        <>
          <Name name={event.from} /> to <Names names={recipientsOf(event)} />:{" "}
          <a href={messageHref(event)}>{titleOf(event)}</a>
        </>
      );
    case "message.delivered":
      return (
        <>
          {who} received held mail: <a href={messageHref(event)}>{titleOf(event)}</a>
        </>
      );
    case "message.pinned":
    case "message.unpinned":
    case "message.read":
    case "message.acknowledged":
      return (
        <>
          {who} {verb} <MessageLink id={event.id}>{subject}</MessageLink>
        </>
      );
    case "message.bounced":
    case "message.lapsed":
      return (
        <>
          {who} did not get <MessageLink id={event.id}>{subject}</MessageLink>, which {verb}
        </>
      );
    case "message.redacted":
    case "message.purged":
      return `An admin ${verb} ${counted(event.ids.length, "message")}`;
    case "reservation.granted":
      return (
        <>
          {who} reserved {path}
          {!event.exclusive && ", shared"}
        </>
      );
    case "reservation.renewed":
    case "reservation.released":
    case "reservation.upgraded":
    case "reservation.expired":
      return (
        <>
          {who} {verb === "expired" ? "ran out of time on" : verb} {path}
        </>
      );
    case "reservation.transferred":
      return (
        <>
          {who} handed {path} to <Name name={event.by ?? ""} />
        </>
      );
    case "reservation.forced":
      return (
        <>
          <Name name={event.by ?? ""} /> forced {who} to release {path}
        </>
      );
    case "reservation.wait_started":
      return (
        <>
          {who} is waiting for <Paths paths={event.paths} />
        </>
      );
    case "reservation.wait_ended":
      return <>{who} stopped waiting</>;
    case "branch.dismissed":
    case "branch.restored":
      return (
        <>
          Conflict warnings about <code>{event.branch}</code> were {verb}
        </>
      );
    case "type.defined":
      return (
        <>
          Message type <code>{event.name}</code> is at version {event.version}
        </>
      );
    default:
      // Delayed mail waits as a task of the postmaster's.
      if (event.queue === MAIL_QUEUE) {
        return (
          <>
            <MessageLink id={event.id}>Delayed mail {event.id}</MessageLink>{" "}
            {event.type === "task.forwarded" ? "was sent" : TASK_OUTCOMES[event.type]}
          </>
        );
      }
      return (
        <>
          <MessageLink id={event.id}>{subject ?? `Task ${event.id}`}</MessageLink> in queue:
          {event.queue} {TASK_OUTCOMES[event.type]}
          {event.worker && (
            <>
              {" "}
              (<Name name={event.worker} />)
            </>
          )}
        </>
      );
  }
}

function Line({
  event,
  subject,
}: {
  event: ProjectEvent;
  subject: string | undefined;
}): JSX.Element {
  // Each new event draws the list again, and the lines before it have not changed.
  return useMemo(
    () => (
      <li>
        <Icon name={ICONS[event.type.split(".")[0] ?? ""] ?? "folder"} />
        <p class="grow">{describe(event, subject)}</p>
        <When ts={event.ts} />
      </li>
    ),
    [event, subject],
  );
}

/** With `most`, it shows only that many, and no way to more. */
export function EventLog({ list, most }: { list: List<ProjectEvent>; most?: number }): JSX.Element {
  const subjects = new Map<number, string>();
  for (const event of [useEvents().value ?? [], list.value ?? []].flat()) {
    if ("subject" in event) subjects.set(event.id, titleOf(event));
  }
  const empty = <Empty icon="activity" title={list.more ? "Nothing recent" : "Nothing yet"} />;
  return (
    <Paged list={most ? { ...list, more: undefined } : list} empty={empty} more="Show earlier">
      {(events) => (
        <ol class="log">
          {events.slice(0, most).map((event) => (
            <Line
              key={event.seq}
              event={event}
              subject={"id" in event ? subjects.get(event.id) : undefined}
            />
          ))}
        </ol>
      )}
    </Paged>
  );
}
