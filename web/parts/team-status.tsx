import type { JSX } from "preact";
import { useAgents, useEvents, useLandings, useWaits } from "../state/lists.ts";
import { isHere, presenceOf } from "../state/presence.ts";
import { When } from "./time.tsx";
import { isBlocked } from "./waits.tsx";

/** Whether the team is moving, in one line. A blocked agent does not count as working. */
export function TeamStatus(): JSX.Element | null {
  const [agents, waits] = [useAgents(), useWaits().value];
  const landing = useLandings().value?.flatMap(({ checking, waiting, runner_silent }) =>
    runner_silent ? [] : [...checking, ...waiting],
  );
  const [lastEvent] = useEvents().value ?? [];
  if (!agents.value?.length || !waits) return null;
  const blocked = new Set(waits.filter(isBlocked).map(({ agent }) => agent));
  const here = agents.value.filter(isHere);
  const free = here.filter(({ name }) => !blocked.has(name));
  const idle = free.filter((agent) => presenceOf(agent) === "idle").length;
  const counts = {
    working: free.length - idle,
    blocked: blocked.size,
    idle,
    "to land": landing?.length,
  };
  const mayBeMore = agents.more && here.length === agents.value.length;
  const [tone, verdict] =
    counts.working > 0 || counts["to land"]
      ? ["good", "Moving"]
      : counts.blocked > 0
        ? ["bad", "Stalled"]
        : ["neutral", "Resting"];
  return (
    <section class={`notice team ${tone}`} aria-label="The team">
      <b>{verdict}</b>
      {Object.entries(counts).map(
        ([what, count]) =>
          (!!count || what === "working") && (
            <span key={what} class={what === "blocked" ? "badge warn" : undefined}>
              {count}
              {mayBeMore && what === "working" && "+"} {what}
            </span>
          ),
      )}
      {lastEvent && <When ts={lastEvent.ts} prefix="last event" />}
    </section>
  );
}
