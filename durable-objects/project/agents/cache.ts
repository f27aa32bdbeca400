import { defineCache } from "../core/cache.ts";
import type { Tx } from "../core/tx.ts";
import type { AgentRow } from "./schema.ts";

/** By name key. */
export const recentAgents = defineCache<string, AgentRow>(256);

/** The agent's row has changed, and must be read again. */
export function forgetAgent(tx: Tx, { nameKey }: AgentRow): void {
  recentAgents(tx).delete(nameKey);
}
