import { secondsSince } from "./clock.ts";
import type { Agent } from "./lists.ts";

const ACTIVE_SECONDS = 5 * 60;
const IDLE_SECONDS = 30 * 60;
const DEREGISTERED = /^\[DEREGISTERED at \S+\] /;

export type Profile = Pick<Agent, "task_description" | "last_active_ts" | "presence">;

/** The server knows whether a session is there. Any other agent is judged by its last call. */
export function presenceOf(
  agent: Profile,
): NonNullable<Agent["presence"]> | "active" | "away" | "left" {
  if (DEREGISTERED.test(agent.task_description)) return "left";
  if (agent.presence) return agent.presence;
  const quiet = secondsSince(agent.last_active_ts);
  if (quiet < ACTIVE_SECONDS) return "active";
  return quiet < IDLE_SECONDS ? "idle" : "away";
}

export function isHere(agent: Profile): boolean {
  const presence = presenceOf(agent);
  return presence === "active" || presence === "working" || agent.presence === "idle";
}

export function taskOf({ task_description }: Profile): string {
  return task_description.replace(DEREGISTERED, "") || "No task given";
}
