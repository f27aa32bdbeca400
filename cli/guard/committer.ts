import { currentSession } from "../sessions/memory.ts";

/**
 * The agents whose reservations this commit may touch: those of the coding agent's session that
 * runs git, or else the agent of the settings.
 */
export function committers(agent: string | undefined): string[] {
  return currentSession()?.owners ?? (agent ? [agent] : []);
}
