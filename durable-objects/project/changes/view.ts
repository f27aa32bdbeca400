import { THE_TARGET, WORKING_TREE } from "../../../contract/change-terms.ts";
import type { Contents, OthersChange } from "../../../contract/changes.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { agentOf } from "../agents/families.ts";
import { presenceOf, sessionsOf } from "../agents/presence.ts";
import { findAgent } from "../agents/records.ts";
import type { AgentRow, SessionRow } from "../agents/schema.ts";
import type { Tx } from "../core/tx.ts";
import { isDismissed } from "./dismissals.ts";
import { CHANGE_LIFE_MS, findReporter, type Planned, plannedIn } from "./records.ts";
import type { ChangeRow } from "./schema.ts";

/** An agent with no hooks counts as offline once it has made no call for this long. */
const SILENCE_MS = 3600_000;

export function sessionsIn(tx: Tx, checkout: string): SessionRow[] {
  return [...sessionsOf(tx).values()].filter(
    (session) => session.checkout === checkout && session.state !== "finished",
  );
}

/** Who answers for a change: its author, or if that is not known, the sessions in its checkout. */
export function authorsOf(tx: Tx, { agent, checkout }: Pick<ChangeRow, "agent" | "checkout">) {
  const named = agent === null ? undefined : findAgent(tx, agent);
  const agents = named ? [named] : sessionsIn(tx, checkout).map((each) => agentOf(tx, each));
  return [...new Map(agents.map((each) => [each.id, each])).values()].filter(
    ({ deregisteredAtMs }) => deregisteredAtMs === null,
  );
}

function presenceAmong(tx: Tx, agents: AgentRow[]): OthersChange["presence"] {
  const all = agents.map(
    (agent) =>
      presenceOf(tx, agent) ?? (agent.activeAtMs + SILENCE_MS < tx.nowMs ? "offline" : undefined),
  );
  if (all.every((each) => each === "offline")) return "offline";
  return (["working", "idle"] as const).find((each) => all.includes(each));
}

/** What a change will be once an edit that is under way has been made. */
function withPlan(reported: Contents | undefined, { path, action, commit }: Planned): Contents {
  const unchanged = action === "add" ? { commit } : { commit, from: path, hunks: [] };
  const { diff = unchanged, since_push } = reported ?? {};
  return { to: action === "delete" ? undefined : path, diff, since_push };
}

/** The change that a row stands for now. There is none if it is old, has landed or is dismissed. */
export function changeView(tx: Tx, row: ChangeRow): OthersChange | undefined {
  const { checkout, source, path } = row;
  const planned = plannedIn(tx, row);
  const isTarget = checkout === THE_TARGET;
  const isLive =
    row.changedAtMs + CHANGE_LIFE_MS > tx.nowMs && (isTarget || row.state !== "merged");
  const reported = isLive && row.contents ? (JSON.parse(row.contents) as Contents) : undefined;
  const contents = planned ? withPlan(reported, planned) : reported;
  const branch = source === WORKING_TREE ? (findReporter(tx, checkout)?.branch ?? null) : source;
  if (!contents || (!isTarget && branch && isDismissed(tx, branch))) return undefined;
  const agent = planned?.agent ?? row.agent;
  return {
    checkout,
    source,
    path,
    ...contents,
    agent,
    branch,
    state: planned ? "uncommitted" : row.state,
    presence: presenceAmong(tx, authorsOf(tx, { agent, checkout })),
    planned: planned && { path, stamp: planned.stamp, action: planned.action, hunk: planned.hunk },
    changed_ts: toTimestamp(planned ? tx.nowMs : row.changedAtMs),
    commit: row.mergedIn ? JSON.parse(row.mergedIn) : undefined,
  };
}
