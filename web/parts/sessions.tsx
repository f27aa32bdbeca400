import type { JSX } from "preact";
import { OVERSEER, POSTMASTER } from "../../contract/access.ts";
import { type Session, useEvents } from "../state/lists.ts";
import { Item } from "./attention-rows.tsx";
import { WriteButton } from "./compose.tsx";
import { Icon } from "./icon.tsx";
import { Badge } from "./layout.tsx";
import { Name, Names } from "./names.tsx";
import { Ago, When } from "./time.tsx";

export function sessionsOf(name: string, sessions: Session[]): Session[] {
  return sessions.filter(({ agent, also }) => agent === name || also.includes(name));
}

/** A session's branch, its most changed folders, and the first `most` files that it has not committed. */
export function SessionLine({ session, most }: { session: Session; most?: number }): JSX.Element {
  const { branch, folders, parent, editing, editing_count } = session;
  const shown = editing.slice(0, most);
  return (
    <p class="chips session soft">
      {branch && (
        <span class="branch">
          <Icon name="branch" />
          {branch}
        </span>
      )}
      {parent && <span>sub-agent of {parent}</span>}
      {folders.length > 0 && <span>in</span>}
      {folders.map((folder) => (
        <code key={folder}>{folder}</code>
      ))}
      {editing_count > 0 && <span>editing</span>}
      {shown.map((path) => (
        <code key={path}>{path}</code>
      ))}
      {editing_count > shown.length && <span>and {editing_count - shown.length} more</span>}
    </p>
  );
}

export function SessionRow({ session }: { session: Session }): JSX.Element {
  const { presence, program, model, started_ts, braked_ts } = session;
  return (
    <li class="row">
      <div class="grow">
        <b>{program}</b> {model} <span class={`presence ${presence}`}>{presence}</span>{" "}
        <When ts={started_ts} prefix="started" />{" "}
        {braked_ts && <Badge tone="warn">mail loop</Badge>}
        <SessionLine session={session} />
      </div>
    </li>
  );
}

export function BrakedRow({ agent, since }: { agent: string; since: string }): JSX.Element {
  const lastMail = useEvents({ about: agent, type: "message.sent", limit: 10 }).value ?? [];
  const senders = new Set(lastMail.flatMap((event) => ("subject" in event ? event.from : [])));
  const others = [...senders].filter((name) => ![agent, OVERSEER, POSTMASTER].includes(name));
  return (
    <Item
      tone="warn"
      label="Mail loop"
      when={<Ago ts={since} />}
      action={[agent, ...others].map((name) => (
        <WriteButton key={name} to={name} subject="Your mail loop" />
      ))}
    >
      <Name name={agent} /> did nothing but mail{others.length > 0 && " with "}
      <Names names={others} />, so mail no longer wakes it. Yours still does.
    </Item>
  );
}
