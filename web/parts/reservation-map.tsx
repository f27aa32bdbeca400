import type { JSX } from "preact";
import { type Reservation, useWaits, type Wait } from "../state/lists.ts";
import { useLogin } from "../state/login.ts";
import { useList } from "../state/paging.ts";
import { ReleaseButton } from "./force-release.tsx";
import { Icon } from "./icon.tsx";
import { Badge, Empty, Paged } from "./layout.tsx";
import { Name, Names } from "./names.tsx";
import { Countdown } from "./time.tsx";

const MOST_BEYOND = 20;

interface Entry {
  /** What is left of the pattern below the folder being drawn. */
  segments: string[];
  reservation: Reservation;
  waiters: string[];
}

/** A resource, or braces that hold a slash, would be misread if cut at every slash. */
function segmentsOf(pattern: string): string[] {
  const segments = pattern.includes("://") ? null : pattern.match(/(?:\{[^}]*\}|[^/])+\/?/g);
  return segments ?? [pattern];
}

function Held({ entry }: { entry: Entry }): JSX.Element {
  const { isOverseer } = useLogin();
  const { reservation, waiters } = entry;
  const { agent, path_pattern, exclusive, reason, expires_ts } = reservation;
  return (
    <li class={waiters.length > 0 ? "held contested" : "held"}>
      <span class="path" title={path_pattern}>
        <Icon name={exclusive ? "lock" : "file"} />
        <code>{entry.segments.join("")}</code>
        {!exclusive && <Badge>shared</Badge>}
      </span>
      <span class="holder clip" title={reason}>
        <Name name={agent} /> <span class="soft">{reason}</span>
      </span>
      <span class="when">
        <Countdown ts={expires_ts} />
      </span>
      {isOverseer && <ReleaseButton reservation={reservation} />}
      {waiters.length > 0 && (
        <span class="waiters">
          Blocks <Names names={waiters} />
        </span>
      )}
    </li>
  );
}

function Folder({ entries }: { entries: Entry[] }): JSX.Element {
  const nested = entries.filter(({ segments }) => segments.length > 1);
  const folders = Map.groupBy(nested, ({ segments }) => segments[0]);
  return (
    <ul class="tree">
      {[...folders].map(([name, inside]) => {
        // A chain of folders with nothing else in them takes one line, and a lone file none.
        const [first] = inside;
        if (first && inside.length === 1) return <Held key={name} entry={first} />;
        let shared = 1;
        while (
          inside.every(
            ({ segments }) =>
              segments.length > shared + 1 && segments[shared] === first?.segments[shared],
          )
        )
          shared += 1;
        return (
          <li key={name}>
            <details open>
              <summary>
                <Icon name="folder" />
                <code>{first?.segments.slice(0, shared).join("")}</code>
              </summary>
              <Folder
                entries={inside.map((entry) => ({
                  ...entry,
                  segments: entry.segments.slice(shared),
                }))}
              />
            </details>
          </li>
        );
      })}
      {entries
        .filter(({ segments }) => segments.length === 1)
        .map((entry) => (
          <Held key={entry.reservation.id} entry={entry} />
        ))}
    </ul>
  );
}

/** The agents in line for each reservation that blocks any, by its id. */
function blockersOf(
  waits: Wait[],
): Map<number, { reservation: Reservation; waiters: Set<string> }> {
  const blockers: ReturnType<typeof blockersOf> = new Map();
  for (const { agent, conflicts } of waits) {
    for (const reservation of conflicts.flatMap(({ holders }) => holders)) {
      const waiters = blockers.get(reservation.id)?.waiters ?? new Set();
      blockers.set(reservation.id, { reservation, waiters: waiters.add(agent) });
    }
  }
  return blockers;
}

export function Tree({ held }: { held: Reservation[] }): JSX.Element {
  const blockers = blockersOf(useWaits().value ?? []);
  const entries = held
    .toSorted((a, b) => a.path_pattern.localeCompare(b.path_pattern))
    .map((reservation) => ({
      reservation,
      segments: segmentsOf(reservation.path_pattern),
      waiters: [...(blockers.get(reservation.id)?.waiters ?? [])],
    }));
  return <Folder entries={entries} />;
}

/** With a `holder`, it has only that agent's reservations. */
export function ReservationMap({ limit, holder }: { limit: number; holder?: string }): JSX.Element {
  const list = useList("list_file_reservations", { holder, limit });
  const waits = useWaits().value ?? [];
  // What blocks someone is on the map even if it lies beyond the pages that are loaded.
  const lastId = list.more ? list.value?.at(-1)?.id : undefined;
  const beyond = [...blockersOf(waits).values()]
    .map(({ reservation }) => reservation)
    .filter(({ id, agent }) => lastId && id > lastId && agent === (holder ?? agent))
    .slice(0, MOST_BEYOND);
  const empty = (
    <Empty icon="lock" title="No reservations">
      Files show here while an agent holds them.
    </Empty>
  );
  return (
    <Paged list={list} empty={empty}>
      {(reservations) => <Tree held={[...reservations, ...beyond]} />}
    </Paged>
  );
}
