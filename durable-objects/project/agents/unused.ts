import { sql } from "drizzle-orm";
import { defineCachedTable } from "../core/cache.ts";
import { emit } from "../core/log.ts";
import { deleteBy, updateBy } from "../core/queries.ts";
import { db, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";
import { forgetAgent } from "./cache.ts";
import { type AgentRow, agents } from "./schema.ts";

// A session is named before it does anything, and many never do. Until its name is used, the agent
// is in no event, so it can go with its session and leave no trace.

const all = statement(() => db.select().from(agents).where(sql`${agents.unused} = 1`));
const setUsed = updateBy(agents, ["id"], ["unused"]);
const remove = deleteBy(agents, "id");

/** Kept in memory, because every write and every delivery asks. */
const unusedAgents = defineCachedTable<AgentRow>(all);

export function noteUnused(tx: Tx, agent: AgentRow): void {
  unusedAgents(tx).set(agent.id, agent);
}

export function announce(
  tx: Tx,
  type: "agent.registered" | "agent.updated",
  agent: AgentRow,
): void {
  const { name, program, model, task } = agent;
  emit(tx, type, { agent: name, program, model, task_description: task }, { agents: [agent.id] });
}

/** Call this before anything lasting refers to the agent. */
export function markUsed(tx: Tx, id: number): void {
  const agent = unusedAgents(tx).get(id);
  if (!agent) return;
  unusedAgents(tx).delete(id);
  setUsed.run(tx, { id, unused: 0 });
  forgetAgent(tx, agent);
  announce(tx, "agent.registered", agent);
}

export function removeIfUnused(tx: Tx, id: number): void {
  const agent = unusedAgents(tx).get(id);
  if (!agent) return;
  unusedAgents(tx).delete(id);
  remove.run(tx, { id });
  forgetAgent(tx, agent);
}
