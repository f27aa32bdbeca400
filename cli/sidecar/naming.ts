import { checkoutId } from "../checkout/id.ts";
import { forget, type Memory, recall, recallAll, remember } from "../sessions/memory.ts";
import { variable } from "../system/environment.ts";
import { isRunning, pidSpace } from "../system/processes.ts";
import type { Opening } from "./session.ts";

/** A conversation as it starts. */
export interface Starting {
  id: string;
  /** "mcp" for a client that runs no hooks. */
  client: string;
  env: NodeJS.ProcessEnv;
  headless: boolean;
}

export interface Naming {
  wish: Pick<Opening, "agent_name" | "name_is" | "replaces">;
  /** The session whose names it takes up. */
  memory: Memory | undefined;
}

function leftIn(client: string, top: string): string {
  return `${client}-${checkoutId(top)}`;
}

function isOver(memory: Memory): boolean {
  return memory.pid === undefined || (memory.pidSpace === pidSpace() && !isRunning(memory.pid));
}

/**
 * The name that was left here last. A script's run must not push out the person's own agent. Only
 * the server knows if a session in another container is over, and it gives no name that is in use.
 */
function lastLeft(client: string, top: string): Memory | undefined {
  const left = recallAll(leftIn(client, top)).filter(
    (memory) => isOver(memory) || memory.pidSpace !== pidSpace(),
  );
  return left.find(({ headless }) => !headless) ?? left[0];
}

/** The name to ask for: the one chosen, the one it had, the one last left here, or a new one. */
export function chooseName(starting: Starting, top: string): Naming {
  const { id, client, env, headless } = starting;
  const chosen = variable("AGENT_NAME", env);
  const had = recall(client, id);
  const left = had || chosen || headless ? undefined : lastLeft(client, top);
  const memory = chosen && had?.chosen !== chosen ? undefined : (had ?? left);
  // The server may not have noticed yet that a killed client is gone.
  const replaces = memory && (isOver(memory) || !left) ? memory.id : undefined;
  if (!memory) return { wish: { agent_name: chosen, name_is: "chosen" }, memory };
  const name_is = left ? "left here" : "its own";
  return { wish: { agent_name: memory.agent, name_is, replaces }, memory };
}

/** Leaves the name for the next session of this client in this checkout. */
export function leaveName(client: string, top: string, memory: Memory, before?: string): void {
  if (before !== undefined && before !== memory.agent) forgetName(client, top, before);
  remember(leftIn(client, top), memory.agent, memory);
}

export function forgetName(client: string, top: string, name: string): void {
  forget(leftIn(client, top), name);
}
