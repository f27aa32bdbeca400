import { term } from "../../../contract/brief.ts";
import { MailError } from "../../../contract/errors.ts";
import { enforceLimit } from "../../../contract/limits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/sessions.ts";
import { queue as queueName } from "../../../contract/tasks.ts";
import {
  agentOf,
  childrenOf,
  finishedChildrenOf,
  namesOf,
  parentOf,
  requireSession,
} from "../agents/families.ts";
import {
  agentIdsOf,
  findSession,
  removeSession,
  saveSession,
  sessionsOf,
  sessionsOfAgent,
} from "../agents/presence.ts";
import { agentById, findAgent, overseer, saveAgent } from "../agents/records.ts";
import { type AgentRow, type SessionRow, sessions } from "../agents/schema.ts";
import { markUsed, removeIfUnused } from "../agents/unused.ts";
import { forgetOldEdits, passEditsOn, takeBackEdits } from "../arbitration/edits.ts";
import {
  forgetRefusals,
  leaveLine,
  passTurnsOn,
  setPlacesAside,
  stepOutOfLine,
} from "../arbitration/line/turns.ts";
import { leastOf } from "../core/queries.ts";
import type { CallTx, TimedJob, Tx } from "../core/tx.ts";
import { notify } from "../mail/post.ts";
import { recordWorker } from "../queues/records.ts";
import { startServing, withdrawOffers } from "../queues/serving.ts";
import { addUnusedAgent, registerAgent } from "../registration/registration.ts";
import { giveUpTasks } from "../tasks/session-claims.ts";
import { briefingOf } from "./briefing.ts";
import { acknowledgeNotices, hasNewCompany } from "./news.ts";

type Opening = InputOf<typeof contract.openSession>;

/** A session forgets the oldest of its other names, and of its finished sub-agents, past this. */
const MOST_NAMES = 50;
/** A session that comes back within this time still hears of the files that it was refused. */
const REFUSALS_KEPT_MS = 24 * 3_600_000;

function nameFor(tx: CallTx, { name_is, program, model }: Opening): AgentRow {
  const name = tx.actorName;
  const known = name === undefined ? undefined : findAgent(tx, name);
  const profile = { program, model: model ?? known?.model ?? "unknown" };
  if (name !== undefined && name_is === "chosen") {
    // Mail to a name that a person chose is kept from now on, even if the session does nothing.
    if (known?.deregisteredAtMs !== null || known.unused) registerAgent(tx, { ...profile, name });
    return findAgent(tx, name) as AgentRow;
  }
  if (name_is === "its own") return known ?? addUnusedAgent(tx, { ...profile, name });
  const isFree = known?.deregisteredAtMs === null && sessionsOfAgent(tx, known.id).length === 0;
  return isFree ? known : addUnusedAgent(tx, profile);
}

/** From now on the server can tell whether the agent is there. */
function join(tx: Tx, session: SessionRow, agentId: number): void {
  const agent = agentById(tx, agentId);
  saveAgent(tx, { ...agent, usesSessions: 1, activeAtMs: tx.nowMs });
  takeBackEdits(tx, session, agentId);
}

/** Gives a warning for each name that is no queue's, since a typo must not keep a session from opening. */
function serve(tx: Tx, session: SessionRow, names: string[]): string[] {
  return names.flatMap((name) => {
    const { data: queue } = queueName.safeParse(name);
    if (queue === undefined) return `${term(name)} in AGENT_MAIL_QUEUES is not a queue's name.`;
    startServing(tx, session.id, queue);
    recordWorker(tx, queue);
    return [];
  });
}

export function openSession(tx: CallTx, input: Opening): ResultOf<typeof contract.openSession> {
  const { session_id: id, parent_id, state, branch = null } = input;
  const known = findSession(tx, id);
  if (known) {
    const session = saveSession(tx, {
      ...known,
      state,
      checkout: input.checkout,
      branch,
      model: input.model ?? known.model,
      endsAtMs: null,
    });
    // Word of a sub-agent's end is lost if the server is away, or if the sidecar was killed.
    for (const child of input.subagent_ids ? childrenOf(tx, session) : []) {
      if (child.state !== "finished" && !input.subagent_ids?.includes(child.id)) end(tx, child);
    }
    return { briefing: briefingOf(tx, agentOf(tx, session), session) };
  }
  if (sessionsOf(tx).has(id)) {
    throw new MailError("FORBIDDEN", "Another key opened this session. Choose another session_id.");
  }
  const replaced = findSession(tx, input.replaces);
  if (replaced) endSession(tx, { ...input, session_id: replaced.id });
  enforceLimit("sessions", sessionsOf(tx).size + 1, "This session");
  const parent = parent_id === undefined ? undefined : requireSession(tx, parent_id);
  const agent = nameFor(tx, input);
  const session = saveSession(tx, {
    id,
    parentId: parent ? (parent.parentId ?? parent.id) : null,
    keyId: tx.caller.keyId,
    agentIds: String(agent.id),
    program: input.program,
    checkout: input.checkout,
    branch,
    model: input.model ?? null,
    alone: Number(sessionsOf(tx).size === 0),
    state,
    startedAtMs: tx.nowMs,
    editedAtMs: null,
    brakedAtMs: null,
    endsAtMs: null,
  });
  forgetOldEdits(tx, session.checkout);
  forgetRefusals(tx, tx.nowMs - REFUSALS_KEPT_MS);
  join(tx, session, agent.id);
  const denied = input.name_is === "chosen" && tx.actorName === undefined && input.agent_name;
  const warnings = serve(tx, session, input.queues);
  if (denied) warnings.push(`${denied} has a key of its own, so this session is ${agent.name}.`);
  return {
    briefing: briefingOf(tx, agent, session),
    warnings: warnings.length > 0 ? warnings : undefined,
  };
}

/** The agent's files and mail become the session's too, unless another live session has them. */
export function adopt(tx: Tx, session: SessionRow, agent: AgentRow): SessionRow {
  const ids = agentIdsOf(session);
  // A sub-agent may act as its parent, and a parent as its sub-agent, with no change of hands.
  if (agent.id < 0 || sessionsOfAgent(tx, agent.id).length > 0) return session;
  const [first, ...rest] = ids;
  return rename(tx, session, [first ?? agent.id, ...rest.slice(-MOST_NAMES), agent.id], agent);
}

/** The session goes by this agent's name from now on. It keeps a name that it has used. */
export function switchTo(tx: Tx, session: SessionRow, agent: AgentRow): SessionRow {
  const ids = agentIdsOf(session);
  if (ids[0] === agent.id || agent.id < 0) return session;
  const kept = ids.filter((id) => id !== agent.id && !agentById(tx, id).unused);
  const renamed = rename(tx, session, [agent.id, ...kept.slice(0, MOST_NAMES)], agent);
  for (const id of ids) forgetIfUnused(tx, id);
  return renamed;
}

function rename(tx: Tx, session: SessionRow, ids: number[], gained: AgentRow): SessionRow {
  const renamed = saveSession(tx, { ...session, agentIds: ids.join(",") });
  join(tx, renamed, gained.id);
  tx.changed.push(`news:${session.id}`);
  return renamed;
}

function forgetIfUnused(tx: Tx, agentId: number): void {
  if (sessionsOfAgent(tx, agentId).length === 0) removeIfUnused(tx, agentId);
}

function tellOfBrake(tx: Tx, session: SessionRow): void {
  const agent = agentOf(tx, session);
  markUsed(tx, agent.id);
  notify(tx, overseer, {
    subject: `${agent.name} is in a mail loop, and mail no longer wakes it`,
    body: `${agent.name}${session.branch ? `, on ${term(session.branch)},` : ""} took turn after turn in which it did nothing but mail. Its mail is still stored. To let mail wake it again, prompt it or mail it yourself.`,
    importance: "high",
  });
}

export function updateSession(
  tx: CallTx,
  input: InputOf<typeof contract.updateSession>,
): ResultOf<typeof contract.updateSession> {
  let session = acknowledgeNotices(tx, requireSession(tx, input.session_id), input.heard);
  const { state = session.state, checkout = session.checkout } = input;
  if (checkout !== session.checkout)
    session = saveSession(tx, { ...session, checkout, branch: null });
  const { branch = session.branch } = input;
  const braked = input.braked ?? session.brakedAtMs !== null;
  const brakedAtMs = braked ? (session.brakedAtMs ?? tx.nowMs) : null;
  if (braked && session.brakedAtMs === null) tellOfBrake(tx, session);
  if (state !== session.state || branch !== session.branch || brakedAtMs !== session.brakedAtMs) {
    session = saveSession(tx, { ...session, state, branch, brakedAtMs });
  }
  if (input.state === "idle") {
    withdrawOffers(tx, session.id);
    passTurnsOn(tx, session);
  }
  if (input.prompted) stepOutOfLine(tx, session);
  if (input.adopt && tx.actor) session = adopt(tx, session, tx.actor);
  return { ...namesOf(tx, session), has_news: hasNewCompany(tx, session) || undefined };
}

function remove(tx: Tx, session: SessionRow): void {
  removeSession(tx, session);
  giveUpTasks(tx, session.id);
  setPlacesAside(tx, session);
  for (const id of agentIdsOf(session)) forgetIfUnused(tx, id);
}

/** A sub-agent's row stays while its parent runs, which answers for its files and mail. */
function finish(tx: Tx, child: SessionRow, parent: SessionRow): void {
  if (agentIdsOf(child).every((id) => agentById(tx, id).unused)) {
    remove(tx, child);
    return;
  }
  saveSession(tx, { ...child, state: "finished" });
  leaveLine(tx, child);
  tx.changed.push(`news:${parent.id}`);
  const finished = finishedChildrenOf(tx, parent);
  for (const old of finished.sort((a, b) => b.startedAtMs - a.startedAtMs).slice(MOST_NAMES)) {
    passEditsOn(tx, old, parent);
    remove(tx, old);
  }
}

export function end(tx: Tx, session: SessionRow): void {
  const parent = parentOf(tx, session);
  if (parent) {
    finish(tx, session, parent);
    return;
  }
  for (const child of childrenOf(tx, session)) {
    passEditsOn(tx, child, session);
    remove(tx, child);
  }
  remove(tx, session);
}

export function endSession(
  tx: CallTx,
  { session_id }: InputOf<typeof contract.endSession>,
): ResultOf<typeof contract.endSession> {
  const session = findSession(tx, session_id);
  if (!session) return { name_forgotten: false };
  const { name } = agentOf(tx, session);
  leaveLine(tx, session);
  end(tx, session);
  return { name_forgotten: findAgent(tx, name) === undefined };
}

/** Ends the sessions that lost their socket and did not come back. */
export const endLostSessions: TimedJob = {
  nextDueAtMs: leastOf(sessions.endsAtMs),
  runDue(tx) {
    for (const session of [...sessionsOf(tx).values()]) {
      if (session.endsAtMs !== null && session.endsAtMs <= tx.nowMs) end(tx, session);
    }
  },
};

/** Makes way for a restore, whose agents bring their own ids. The sessions then open again. */
export function endEverySession(tx: Tx): void {
  for (const session of [...sessionsOf(tx).values()]) if (!session.parentId) end(tx, session);
  forgetRefusals(tx, Infinity);
}
