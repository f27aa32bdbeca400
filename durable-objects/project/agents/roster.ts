import { and, desc, gt, sql } from "drizzle-orm";
import { boundOf, rowsToRead, takePage } from "../../../common/page.ts";
import type * as contract from "../../../contract/agents.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import { asLimit } from "../core/queries.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { presenceOf } from "./presence.ts";
import { agentView, registeredAgents, requireAgent } from "./records.ts";
import type { AgentCounts, AgentRow } from "./schema.ts";
import { agents } from "./schema.ts";

const GONE_MS = 7 * 24 * 3_600_000;

// An index on activity would cost each active agent another row a minute, so this sorts the roster.
const byActivity = statement((p: Params<{ activeAtMs: number; id: number; rows: number }>) =>
  db
    .select()
    .from(agents)
    .where(
      and(gt(agents.id, 0), sql`(${agents.activeAtMs}, ${agents.id}) < (${p.activeAtMs}, ${p.id})`),
    )
    .orderBy(desc(agents.activeAtMs), desc(agents.id))
    .limit(asLimit(p.rows)),
);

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
  { limit, cursor }: InputOf<typeof contract.listRecentAgents>,
): Roster {
  const [activeAtMs = Number.MAX_SAFE_INTEGER, id = 0] = cursor?.split(":").map(Number) ?? [];
  const rows = byActivity.stream(tx, { activeAtMs, id, rows: rowsToRead(limit) });
  return rosterPage(tx, rows, limit, (last) => ({ cursor: `${last.activeAtMs}:${last.id}` }));
}
