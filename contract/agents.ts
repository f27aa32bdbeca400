import { z } from "zod";
import { ago, facts, type Lines, rows, span, term, words } from "./brief.ts";
import {
  afterId,
  asAgent,
  inProject,
  label,
  note,
  pageOf,
  pageSize,
  plainName,
  timestamp,
  warnings,
} from "./fields.ts";
import { defineOperation } from "./operation.ts";

export const presence = z.enum(["working", "idle", "offline"]);
export type Presence = z.output<typeof presence>;

export const agent = z.object({
  id: z.int(),
  name: z.string(),
  program: z.string(),
  model: z.string(),
  task_description: z.string(),
  inception_ts: timestamp,
  last_active_ts: timestamp,
  project_id: z.int(),
  attachments_policy: z.literal("auto"),
  presence: presence.optional().describe("Absent for an agent that works with no hooks."),
});

export const registration = agent.extend({ resumed: z.boolean(), warnings });

type Agent = z.output<typeof agent>;

export function joinedLine({ name, resumed }: z.output<typeof registration>): string {
  return `You are ${name}${resumed ? " again" : ""}.`;
}

const ROSTER_COLUMNS = "Name, presence or time since its last call: task";

function lastSeen({ presence: state, last_active_ts }: Agent, nowMs: number): string {
  const quiet = span((nowMs - Date.parse(last_active_ts)) / 1000);
  return state === "offline" ? `offline ${quiet}` : quiet;
}

function agentLine(row: Agent, nowMs: number): string {
  const isThere = row.presence === "working" || row.presence === "idle";
  const about = facts(row.name, isThere ? row.presence : lastSeen(row, nowMs));
  return row.task_description ? `${about}: ${words(row.task_description, 120)}` : about;
}

export const profile = {
  program: label.min(1),
  model: label.min(1),
  task_description: note.optional(),
};

export const registerAgent = defineOperation({
  name: "register_agent",
  description: "Set your task_description, or join as name. A known name resumes that agent.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/agents"],
  actor: "name",
  creates: ["agent"],
  ignored: ["attachments_policy"],
  input: { ...inProject, ...profile, name: plainName.optional() },
  output: registration,
  brief: joinedLine,
});

export const createAgentIdentity = defineOperation({
  name: "create_agent_identity",
  description: "Join a project as a new agent. If name_hint is taken, another name is given.",
  listed: "all",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/identities"],
  actorIsHint: true,
  actor: "name_hint",
  creates: ["agent"],
  ignored: ["attachments_policy"],
  input: { ...inProject, ...profile, name_hint: label.optional() },
  output: registration,
  brief: joinedLine,
});

export const whois = defineOperation({
  name: "whois",
  description: "Show one agent's profile.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/agents/{agent}"],
  input: {
    ...asAgent,
    include_recent_commits: z.boolean().default(true),
    commit_limit: z.int().min(0).max(100).default(5),
  },
  output: agent.extend({
    recent_commits: z.array(
      z.object({ hexsha: z.string(), summary: z.string(), authored_ts: timestamp }),
    ),
  }),
  brief: (found, { nowMs }) => [
    [
      ROSTER_COLUMNS,
      agentLine(found, nowMs),
      `Program ${term(found.program)}, model ${term(found.model)}.`,
    ],
    found.recent_commits.map(
      ({ summary, authored_ts }) => `${ago(authored_ts, nowMs)}: ${words(summary)}`,
    ),
  ],
});

const agentPage = pageOf(agent.extend({ unread_count: z.int() }));

function roster(page: z.output<typeof agentPage>, { nowMs }: { nowMs: number }): Lines {
  return [
    page.result.length > 0 && ROSTER_COLUMNS,
    rows(page, "No agents.", (row) => agentLine(row, nowMs)),
  ];
}

export const listAgents = defineOperation({
  name: "list_agents",
  description: "See who is here, and their tasks.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/agents"],
  rare: ["limit", "include_gone"],
  ignored: ["agent_name"],
  input: {
    ...inProject,
    include_gone: z
      .boolean()
      .default(false)
      .describe("Also those who left over 7 days ago with nothing held or unread."),
    limit: pageSize(100),
    after_id: afterId.optional(),
  },
  output: agentPage,
  brief: roster,
});

export const listRecentAgents = defineOperation({
  name: "list_recent_agents",
  description:
    "List a project's agents, most recently active first. One that acts between two pages moves to the first.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/recent-agents"],
  input: {
    ...inProject,
    matching: label.optional().describe("Only those whose name or task has this text."),
    online_first: z.boolean().default(false),
    limit: pageSize(100),
    cursor: z
      .string()
      .regex(/^\d{1,15}:\d{1,15}$/, "must be the cursor that the last page gave")
      .optional(),
  },
  output: agentPage,
  brief: roster,
});

export const deregisterAgent = defineOperation({
  name: "deregister_agent",
  description:
    "Leave the project: release your reservations and take no more mail. Registering again undoes it.",
  listed: "all",
  role: "write",
  effect: "write",
  route: ["DELETE", "/v1/projects/{project}/agents/{agent}"],
  actor: "agent_name",
  input: asAgent,
  output: z.object({
    status: z.literal("deregistered"),
    agent_name: z.string(),
    project_key: z.string(),
  }),
  brief: ({ agent_name }) => `${agent_name} has left, and holds no files.`,
});
