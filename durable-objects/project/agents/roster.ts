import { and, desc, gt, sql } from "drizzle-orm";
import { boundOf, takePage } from "../../../common/page.ts";
import type * as contract from "../../../contract/agents.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { agentIdsOf, presenceOf, sessionsOf } from "./presence.ts";
import { agentView, registeredAgents, requireAgent } from "./records.ts";
import type { AgentCounts, AgentRow } from "./schema.ts";
import { agents } from "./schema.ts";

const GONE_MS = 7 * 24 * 3_600_000;

/** Added to an online agent's time of activity, it puts the agent before every other. */
const ONLINE_LEAD_MS = 1e14;

// An index on activity would cost each active agent another row a minute, so this sorts the roster.
const byActivity = statement((p: Params<{ onlineIds: string; rank: number; id: number }>) => {
  const isOnline = sql`${agents.id} in (select value from json_each(${p.onlineIds}))`;
  const rank = sql`${agents.activeAtMs} + ${ONLINE_LEAD_MS} * (${isOnline})`;
  return db
    .select()
    .from(agents)
    .where(and(gt(agents.id, 0), sql`(${rank}, ${agents.id}) < (${p.rank}, ${p.id})`))
    .orderBy(desc(rank), desc(agents.id));
});

export function whois(
  tx: CallTx,
  input: InputOf<typeof contract.whois>,
): ResultOf<typeof contract.whois> {
  const agent = requireAgent(tx, input.agent_name);
  const most = input.include_recent_commits ? input.commit_limit : 0;
  return {
    ...agentView(tx, agent),
    recent_commits: tx.services.archive.recentCommits(agent.name, most),
  };
}

type Roster = ResultOf<typeof contract.listAgents>;

function rosterPage(
  tx: Tx,
  rows: Iterable<AgentRow & AgentCounts>,
  limit: number,
  next: (last: AgentRow) => Roster["next"],
): Roster {
  return takePage<AgentRow & AgentCounts, Roster["result"][number]>(rows, {
    limit,
    view: (agent) => ({ ...agentView(tx, agent), unread_count: agent.unread }),
    bytes: (agent) => boundOf(agent.task, agent.program, agent.model),
    next,
  });
}

function isGone(tx: Tx, agent: AgentRow & AgentCounts): boolean {
  const hasNothing = agent.unread === 0 && agent.reservations === 0;
  const isOnline = (presenceOf(tx, agent) ?? "offline") !== "offline";
  return hasNothing && !isOnline && tx.nowMs - agent.activeAtMs > GONE_MS;
}

export function listAgents(
  tx: Tx,
  { limit, after_id, include_gone }: InputOf<typeof contract.listAgents>,
): Roster {
  const rows = Iterator.from(registeredAgents(tx, after_id)).filter(
    (agent) => include_gone || !isGone(tx, agent),
  );
  return rosterPage(tx, rows, limit, ({ id }) => ({ after_id: id }));
}

export function listRecentAgents(
  tx: Tx,
  { limit, cursor, matching = "", online_first }: InputOf<typeof contract.listRecentAgents>,
): Roster {
  const [rank = Number.MAX_SAFE_INTEGER, id = 0] = cursor?.split(":").map(Number) ?? [];
  const online = online_first ? [...sessionsOf(tx).values()].flatMap(agentIdsOf) : [];
  const rows = Iterator.from(
    byActivity.stream(tx, { onlineIds: JSON.stringify(online), rank, id }),
  ).filter(({ name, task }) => `${name}\n${task}`.toLowerCase().includes(matching.toLowerCase()));
  return rosterPage(tx, rows, limit, (last) => ({
    cursor: `${last.activeAtMs + (online.includes(last.id) ? ONLINE_LEAD_MS : 0)}:${last.id}`,
  }));
}
