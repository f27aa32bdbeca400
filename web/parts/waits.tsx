import { Fragment, type JSX } from "preact";
import type { Wait } from "../state/lists.ts";
import { Item } from "./attention-rows.tsx";
import { WriteButton } from "./compose.tsx";
import { ReleaseButton } from "./force-release.tsx";
import { Name } from "./names.tsx";
import { Paths } from "./paths.tsx";
import { Since } from "./time.tsx";

type Obstacle = Wait["obstacles"][number];

const MOST_OBSTACLES = 6;

const DOES = {
  reservation: "has reserved",
  edit: "has not committed",
  change: "has unmerged work on",
  place: "is ahead in line for",
} satisfies Record<Obstacle["kind"], string>;

const STATES = {
  waiting: ["Blocked", "waits for"],
  away: ["Blocked", "lost its connection, and keeps its place for"],
  refused: ["Refused", "was refused"],
  turn: ["Its turn", "was told that it can have"],
} satisfies Record<Wait["state"], [label: string, verb: string]>;

export function isBlocked({ state }: Wait): boolean {
  return state !== "turn";
}

export function WaitRow({ wait }: { wait: Wait }): JSX.Element {
  const { agent, state, conflicts } = wait;
  const [label, verb] = STATES[state];
  // Of many paths asked for, the first may well be free.
  const paths = conflicts.length > 0 ? conflicts.map(({ path }) => path) : wait.paths;
  const obstacles = wait.obstacles.slice(0, MOST_OBSTACLES);
  const held = conflicts.flatMap(({ holders }) => holders);
  const heldAs = ({ reservation_id }: Obstacle) => held.find(({ id }) => id === reservation_id);
  return (
    <Item
      tone={isBlocked(wait) ? "warn" : "good"}
      label={label}
      when={<Since ts={wait.since_ts} />}
      action={
        <>
          {[...new Set(obstacles.map((obstacle) => obstacle.agent))].map((holder) => (
            <WriteButton key={holder} to={holder} subject={`${agent} needs ${paths[0]}`} />
          ))}
          {obstacles
            .flatMap((obstacle) => heldAs(obstacle) ?? [])
            .map((reservation, _, all) => (
              <ReleaseButton key={reservation.id} reservation={reservation} blocked={agent}>
                {all.length > 1 && <code class="clip">{reservation.path_pattern}</code>}
              </ReleaseButton>
            ))}
        </>
      }
    >
      <Name name={agent} /> {verb} <Paths paths={paths} />
      {obstacles.map((obstacle, at) => (
        <Fragment key={at}>
          {at === 0 ? ": " : ", and "}
          <Name name={obstacle.agent} /> {DOES[obstacle.kind]}{" "}
          {paths.length === 1 && obstacle.about === paths[0] ? "it" : <code>{obstacle.about}</code>}
          {heldAs(obstacle)?.session_ended && " (its session has ended)"}
        </Fragment>
      ))}
      {wait.obstacles.length > MOST_OBSTACLES &&
        `, and ${wait.obstacles.length - MOST_OBSTACLES} more`}
    </Item>
  );
}
