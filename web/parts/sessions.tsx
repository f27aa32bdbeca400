import type { JSX } from "preact";
import type { Refusal, Session } from "../state/lists.ts";
import { useClient } from "../state/query.ts";
import { Item } from "./attention-rows.tsx";
import { WriteButton } from "./compose.tsx";
import { ActionButton, openDialog } from "./controls.tsx";
import { ForceRelease } from "./force-release.tsx";
import { Icon } from "./icon.tsx";
import { Badge } from "./layout.tsx";
import { Name } from "./names.tsx";
import { Paths } from "./paths.tsx";
import { Ago } from "./time.tsx";

export function sessionsOf(name: string, sessions: Session[]): Session[] {
  return sessions.filter(({ agent, also }) => agent === name || also.includes(name));
}

/** Where a session works, and the first `most` files that it has edited and not committed. */
export function SessionLine({ session, most }: { session: Session; most: number }): JSX.Element {
  const { branch, parent, editing, editing_count } = session;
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
      {editing_count > 0 && <span>editing</span>}
      {shown.map((path) => (
        <code key={path}>{path}</code>
      ))}
      {editing_count > shown.length && <span>and {editing_count - shown.length} more</span>}
    </p>
  );
}

export function SessionRow({ session }: { session: Session }): JSX.Element {
  const { presence, program, started_ts, braked_ts } = session;
  return (
    <li class="row">
      <div class="grow">
        <b>{program}</b> <span class={`presence ${presence}`}>{presence}</span>{" "}
        <span class="when">
          started <Ago ts={started_ts} />
        </span>{" "}
        {braked_ts && <Badge tone="warn">mail loop</Badge>}
        <SessionLine session={session} most={Number.POSITIVE_INFINITY} />
      </div>
    </li>
  );
}

export function BrakedRow({ agent, since }: { agent: string; since: string }): JSX.Element {
  return (
    <Item
      tone="warn"
      label="Mail loop"
      when={<Ago ts={since} />}
      action={<WriteButton to={agent} subject="Your mail loop" />}
    >
      <Name name={agent} /> did nothing but mail, so mail no longer wakes it. Yours still does.
    </Item>
  );
}

/** A refusal names the file that was asked for. The reader must see the whole of what is held. */
function ReleaseBlocker({ refusal }: { refusal: Refusal }): JSX.Element {
  const client = useClient();
  const { agent, paths, reservation_id } = refusal;
  async function ask(): Promise<string> {
    const { conflicts } = await client.call("check_file_reservations", { paths });
    const held = conflicts
      .flatMap(({ holders }) => holders)
      .find(({ id }) => id === reservation_id);
    if (!held) return "It has already been released.";
    openDialog(<ForceRelease reservation={held} />);
    return "";
  }
  return (
    <ActionButton work={ask} label={`Release what blocks ${agent}`}>
      Release
    </ActionButton>
  );
}

export function RefusalRow({ refusal }: { refusal: Refusal }): JSX.Element {
  const { agent, paths, holder, reservation_id, refused_ts } = refusal;
  return (
    <Item
      tone="warn"
      label="Refused"
      when={<Ago ts={refused_ts} />}
      action={
        <>
          <WriteButton to={holder} subject={`${agent} needs ${paths[0]}`} />
          {reservation_id && <ReleaseBlocker refusal={refusal} />}
        </>
      }
    >
      <Name name={agent} /> was refused <Paths paths={paths} />, which <Name name={holder} />{" "}
      {reservation_id ? "has reserved" : "has edited and not committed"}
    </Item>
  );
}
