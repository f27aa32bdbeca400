import { max } from "drizzle-orm";
import { nameKey } from "../../../contract/access.ts";
import type * as contract from "../../../contract/agents.ts";
import { MailError, quoted } from "../../../contract/errors.ts";
import { isPlainName } from "../../../contract/fields.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { freshName } from "../agents/names.ts";
import { sessionsOfAgent } from "../agents/presence.ts";
import {
  ACTIVITY_STEP_MS,
  agentView,
  findAgent,
  overseer,
  postmaster,
  requireAgent,
  saveAgent,
} from "../agents/records.ts";
import { type AgentRow, agents } from "../agents/schema.ts";
import { announce, markUsed, noteUnused } from "../agents/unused.ts";
import { emit } from "../core/log.ts";
import { insertInto } from "../core/queries.ts";
import { db, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { deliverHeldMail, hasHeldMail } from "../mail/holds.ts";
import { allHeldBy, endReservation } from "../reservations/records.ts";

type Profile = Omit<InputOf<typeof contract.registerAgent>, "project_key">;
type Registration = ResultOf<typeof contract.registerAgent>;

/** Stored activity lags by up to one step, so two cover everyone active in the last minute. */
const JUST_NOW_MS = 2 * ACTIVITY_STEP_MS;

const insert = insertInto(agents);
const lastId = statement(() => db.select({ id: max(agents.id) }).from(agents));

export function insertAgent(
  tx: Tx,
  identity: Pick<AgentRow, "id" | "name" | "program" | "model" | "task">,
  unused = 0,
): AgentRow {
  const agent: AgentRow = {
    ...identity,
    nameKey: nameKey(identity.name),
    createdAtMs: tx.nowMs,
    activeAtMs: tx.nowMs,
    policy: "auto",
    deregisteredAtMs: null,
    unused,
    usesSessions: 0,
  };
  insert.run(tx, { ...agent, unread: 0, unreadUrgent: 0, reservations: 0 });
  return agent;
}

export function addBuiltInAgents(tx: Tx): void {
  insertAgent(tx, { ...postmaster, program: "agent-mail", model: "none", task: "System notices" });
  insertAgent(tx, { ...overseer, program: "human", model: "none", task: "Oversees the agents" });
}

function addAgent(
  tx: Tx,
  { name, program, model, task_description = "" }: Profile,
  unused = 0,
): AgentRow {
  const identity = {
    // The built-in agents have negative ids.
    id: Math.max(lastId.one(tx).id ?? 0, 0) + 1,
    // A name that mail is being held for belongs to someone who has yet to arrive.
    name: name ?? freshName((fresh) => !!findAgent(tx, fresh) || hasHeldMail(tx, fresh)),
    program,
    model,
    task: task_description,
  };
  return insertAgent(tx, identity, unused);
}

/** Names a session. The agent enters the log only once something refers to it. */
export function addUnusedAgent(tx: Tx, profile: Profile): AgentRow {
  const agent = addAgent(tx, profile, 1);
  noteUnused(tx, agent);
  deliverHeldMail(tx, agent);
  return agent;
}

function create(tx: CallTx, profile: Profile): Registration {
  const agent = addAgent(tx, profile);
  announce(tx, "agent.registered", agent);
  deliverHeldMail(tx, agent);
  tx.actor = agent;
  return { ...agentView(tx, agent), resumed: false };
}

/** Whether someone other than the caller seems to be working as this agent. */
function isInUse(tx: CallTx, agent: AgentRow): boolean {
  if (agent.deregisteredAtMs !== null) return false;
  if (!agent.usesSessions) return tx.nowMs - agent.activeAtMs < JUST_NOW_MS;
  const sessions = sessionsOfAgent(tx, agent.id);
  return sessions.length > 0 && !sessions.some(({ id }) => id === tx.sessionId);
}

export function registerAgent(tx: CallTx, profile: Profile): Registration {
  const known = profile.name === undefined ? undefined : findAgent(tx, profile.name);
  if (!known) return create(tx, profile);
  markUsed(tx, known.id);
  const { program, model, task_description: task = known.task } = profile;
  const agent = { ...known, program, model, task, activeAtMs: tx.nowMs, deregisteredAtMs: null };
  saveAgent(tx, agent);
  announce(tx, "agent.updated", agent);
  tx.actor = agent;
  const warnings = isInUse(tx, known)
    ? [
        `${known.name} was active just now. If that was not you, register under another name, or you will share one inbox.`,
      ]
    : undefined;
  return { ...agentView(tx, agent), resumed: true, warnings };
}

export function createAgentIdentity(
  tx: CallTx,
  { name_hint: hint, ...profile }: InputOf<typeof contract.createAgentIdentity>,
): Registration {
  // The Worker passes no actor for a hint that has a key of its own, registered yet or not.
  if (
    hint === undefined ||
    (tx.actorName !== undefined && isPlainName(hint) && !findAgent(tx, hint))
  ) {
    return create(tx, { ...profile, name: hint });
  }
  if (tx.caller.agent !== null) {
    throw new MailError(
      "FORBIDDEN",
      `This key acts only as '${tx.caller.agent}', who exists. Call register_agent to resume.`,
    );
  }
  const problem = isPlainName(hint) ? "is taken" : "is not a valid name";
  return { ...create(tx, profile), warnings: [`${quoted(hint)} ${problem}, so you have another.`] };
}

export function deregisterAgent(tx: CallTx): ResultOf<typeof contract.deregisterAgent> {
  const agent = requireAgent(tx, tx.actorName ?? "");
  if (agent.id === overseer.id)
    throw new MailError("INVALID_ARGUMENT", "The overseer can't leave.");
  markUsed(tx, agent.id);
  if (agent.deregisteredAtMs === null) {
    for (const held of allHeldBy(tx, agent)) endReservation(tx, held, "released");
    saveAgent(tx, { ...agent, deregisteredAtMs: tx.nowMs });
    emit(tx, "agent.deregistered", { agent: agent.name }, { agents: [agent.id] });
  }
  return { status: "deregistered", agent_name: agent.name, project_key: tx.project.humanKey };
}
