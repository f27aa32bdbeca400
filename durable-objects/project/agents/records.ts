import { gt, ne } from "drizzle-orm";
import type { z } from "zod";
import { didYouMean, nearNames } from "../../../common/suggest.ts";
import { type Caller, hasRole, nameKey, OVERSEER, POSTMASTER } from "../../../contract/access.ts";
import type * as contract from "../../../contract/agents.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { selectBy, updateBy } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import { type CallTx, showChange, type Tx } from "../core/tx.ts";
import { forgetAgent, recentAgents } from "./cache.ts";
import { presenceOf } from "./presence.ts";
import { type AgentCounts, type AgentRow, agents } from "./schema.ts";
import { markUsed } from "./unused.ts";

declare module "../core/tx.ts" {
  interface CallTx {
    /** The agent that the call acts as, if it is registered. */
    actor: AgentRow | undefined;
  }
}

/** Activity is stored this coarsely, so that polling writes next to nothing. */
export const ACTIVITY_STEP_MS = 60_000;

/** The two agents that every project has. Their ids keep them out of rosters and broadcasts. */
export const postmaster = { id: -1, name: POSTMASTER } as const;
export const overseer = { id: -2, name: OVERSEER } as const;

export type Named = Pick<AgentRow, "id" | "name">;

const byName = selectBy(agents, "nameKey");
const byId = selectBy(agents, "id");
const allNames = statement(() =>
  db.select({ name: agents.name }).from(agents).where(ne(agents.id, postmaster.id)),
);
const roster = statement((p: Params<{ afterId: number }>) =>
  db.select().from(agents).where(gt(agents.id, p.afterId)).orderBy(agents.id),
);
const update = updateBy(
  agents,
  ["id"],
  ["program", "model", "task", "activeAtMs", "policy", "deregisteredAtMs", "usesSessions"],
);

export function findAgent(tx: Tx, name: string): AgentRow | undefined {
  const key = nameKey(name);
  const remembered = recentAgents(tx).get(key);
  if (remembered) return remembered;
  const agent = byName.get(tx, { nameKey: key });
  if (agent) recentAgents(tx).set(key, agent);
  return agent;
}

/** The only way that a stored agent changes, apart from its counts. */
export function saveAgent(tx: Tx, agent: AgentRow): void {
  update.run(tx, agent);
  forgetAgent(tx, agent);
}

export function reservationCountOf(tx: Tx, id: number): number {
  return byId.one(tx, { id }).reservations;
}

export function agentById(tx: Tx, id: number): AgentRow {
  return byId.one(tx, { id });
}

export function knownNames(tx: Tx): string[] {
  return allNames.all(tx).map(({ name }) => name);
}

/** Every agent that has registered, oldest first. */
export function registeredAgents(tx: Tx, afterId = 0): Iterable<AgentRow & AgentCounts> {
  return roster.stream(tx, { afterId });
}

export function requireAgent(tx: Tx, name: string): AgentRow {
  const agent = findAgent(tx, name);
  if (agent) return agent;
  const suggestions = nearNames(name, knownNames(tx));
  throw new MailError(
    "NOT_FOUND",
    `Agent ${quoted(name)} not found in project '${tx.project.slug}'.${didYouMean(suggestions)} A new agent calls register_agent first.`,
    { suggestions },
  );
}

/** The agent that the call acts as, for a rule that can't do without one. */
export function actorOf(tx: CallTx): AgentRow {
  const actor = tx.actor ?? requireAgent(tx, tx.actorName ?? "");
  return tx.reads ? actor : requireRegistered(tx, actor);
}

/** For an agent that is about to write or be given something. A deregistered one may still read. */
export function requireRegistered(tx: Tx, agent: AgentRow): AgentRow {
  markUsed(tx, agent.id);
  if (agent.deregisteredAtMs === null) return agent;
  throw new MailError(
    "FORBIDDEN",
    `${agent.name} is deregistered. Call register_agent to come back.`,
  );
}

/** Gives the agent as it now is. */
export function noteActive(tx: Tx, caller: Caller, agent: AgentRow, stepMs: number): AgentRow {
  // Someone looking on with a read key says nothing about the agent, unless the key is its own.
  if (!hasRole(caller, "write") && caller.agent === null) return agent;
  if (tx.nowMs - agent.activeAtMs < stepMs) return agent;
  const active = { ...agent, activeAtMs: tx.nowMs };
  saveAgent(tx, active);
  // For an agent with no session, this is the only sign that it is there.
  if (!agent.usesSessions && agent.id > 0) showChange(tx, "activity");
  return active;
}

export function recordActivity(tx: CallTx, agent: AgentRow): void {
  const active = noteActive(tx, tx.caller, agent, ACTIVITY_STEP_MS);
  // A rule that goes on to save its actor must not bring the old time back.
  if (active !== agent && tx.actor?.id === agent.id) tx.actor = active;
}

export function agentView(tx: Tx, agent: AgentRow): z.output<typeof contract.agent> {
  return {
    id: agent.id,
    name: agent.name,
    program: agent.program,
    model: agent.model,
    task_description:
      agent.deregisteredAtMs === null
        ? agent.task
        : `[DEREGISTERED at ${toTimestamp(agent.deregisteredAtMs)}] ${agent.task}`,
    inception_ts: toTimestamp(agent.createdAtMs),
    last_active_ts: toTimestamp(agent.activeAtMs),
    project_id: tx.project.id,
    attachments_policy: "auto",
    presence: presenceOf(tx, agent),
  };
}
