import type { JSX } from "preact";
import type { Landing } from "../../contract/landing.ts";
import { resultSentence } from "../../contract/landing-text.ts";
import { useLandings } from "../state/lists.ts";
import { Item } from "./attention-rows.tsx";
import { WriteButton } from "./compose.tsx";
import { Badge, ListCard } from "./layout.tsx";
import { Name } from "./names.tsx";
import { Ago, When } from "./time.tsx";

function Requests({ label, all }: { label: string; all: Landing["waiting"] }): JSX.Element | null {
  if (all.length === 0) return null;
  return (
    <p class="chips session">
      <Badge tone={label === "Checking" ? "accent" : "neutral"}>{label}</Badge>
      {all.map(({ agent, branch }, at) => (
        <span key={at}>
          <code>{branch}</code> {agent && <Name name={agent} />}
        </span>
      ))}
    </p>
  );
}

/** A branch that fails is its author's to mend. These two stop everybody. */
export function holdsUpAll({ runner_silent, last }: Landing): boolean {
  return runner_silent || last?.outcome === "target fails";
}

export function LandingRow({ landing }: { landing: Landing }): JSX.Element {
  const { target, runner_silent, last, checking, waiting, reported_ts } = landing;
  const agent = runner_silent ? [...checking, ...waiting][0]?.agent : last?.agent;
  return (
    <Item
      tone="bad"
      label="Landing"
      when={<Ago ts={reported_ts} />}
      action={agent && <WriteButton to={agent} subject={`Landing on ${target}`} />}
    >
      {runner_silent
        ? "The runner has gone silent, so nothing lands on "
        : "The check fails by itself on "}
      <code>{target}</code>
    </Item>
  );
}

/** Takes no room in a project that does not use `agent-mail land`. */
export function Landings(): JSX.Element {
  return (
    <ListCard title="Landing" list={useLandings()}>
      {({ queue, target, checking, waiting, last }) => (
        <li key={queue} class="row">
          <div class="grow">
            <b>Onto {target}</b>
            <Requests label="Checking" all={checking} />
            <Requests label="Waiting" all={waiting} />
            {last && (
              <p class={last.outcome.includes("land") ? "soft" : "error"}>
                {resultSentence(last, target)} <When ts={last.finished_ts} />
              </p>
            )}
          </div>
        </li>
      )}
    </ListCard>
  );
}
