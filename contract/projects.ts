import { z } from "zod";
import { count, facts, rows, some, term } from "./brief.ts";
import type { ProjectRecord } from "./call.ts";
import {
  afterId,
  id,
  inProject,
  pageOf,
  pageSize,
  projectKey,
  timestamp,
  warnings,
} from "./fields.ts";
import { defineOperation } from "./operation.ts";
import { toTimestamp } from "./time.ts";
import { webhookState } from "./webhook-state.ts";

export const project = z.object({
  id,
  slug: z.string(),
  human_key: z.string(),
  created_at: timestamp,
});

export const joinProject = {
  human_key: projectKey.optional().describe("Your checkout's absolute path, or a name"),
  git_remote: projectKey.optional().describe("Makes all clones one project"),
};

export const ensureProject = defineOperation({
  name: "ensure_project",
  description: "Create or find a project.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects"],
  duringRestore: true,
  creates: ["project"],
  ignored: ["identity_mode"],
  input: joinProject,
  output: project.extend({ warnings }),
  brief: ({ slug }) => `The project is ${slug}.`,
});

export const listProjects = defineOperation({
  name: "list_projects",
  description: "List the projects that this key reaches.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects"],
  input: { limit: pageSize(100), after_id: afterId.optional() },
  output: pageOf(project),
  brief: (page) =>
    rows(page, "No projects.", ({ slug, human_key }) => `${slug}: ${term(human_key)}`),
});

const lag = z.object({ lag_events: z.int(), failures: z.int() });

function lagLine(what: string, { lag_events, failures }: z.output<typeof lag>): string {
  const state = lag_events === 0 ? "up to date" : `${lag_events} behind`;
  return `${what} is ${facts(state, failures > 0 && `after ${count(failures, "failure")}`)}.`;
}

export const projectStatus = defineOperation({
  name: "project_status",
  description:
    "Show a project's git remote and checkout paths, its size, and how far its search index and archive are behind.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}"],
  input: inProject,
  output: project.extend({
    git_remote: z.string().nullable(),
    paths: z.array(z.string()),
    size_bytes: z.int(),
    last_seq: z.int(),
    history: lag.extend({
      rejected: z.array(z.int()).optional().describe("Messages that search leaves out."),
      left_out_from: id
        .optional()
        .describe("Search leaves out mail from this message on, for lack of room."),
    }),
    archive: lag,
    outbox: z.array(z.object({ project: z.string(), waiting: z.int(), failures: z.int() })),
    webhooks: z.array(webhookState),
    restoring: z.boolean(),
  }),
  brief: (status) => [
    `Project ${status.slug}: ${facts(`${status.size_bytes} bytes`, count(status.last_seq, "event"), status.restoring && "being restored")}.`,
    status.git_remote && `Remote: ${term(status.git_remote)}`,
    status.paths.length > 0 && `Checkouts: ${some(status.paths.map(term))}`,
    lagLine("Search", status.history),
    status.history.rejected && `Search leaves out messages ${some(status.history.rejected)}.`,
    status.history.left_out_from !== undefined &&
      `Search leaves out mail from #${status.history.left_out_from} on, for lack of room.`,
    lagLine("The archive", status.archive),
    status.outbox.map(({ project, waiting, failures }) =>
      lagLine(`Mail to ${project}`, { lag_events: waiting, failures }),
    ),
    status.webhooks.map(
      ({ id, failing, last_failure }) =>
        failing && `Webhook ${id} is failing. ${last_failure?.error}`,
    ),
  ],
});

export const removeProjectAlias = defineOperation({
  name: "remove_project_alias",
  description: "Stop a path from naming this project, as when two projects claim it.",
  listed: "all",
  role: "admin",
  effect: "destroy",
  route: ["DELETE", "/v1/projects/{project}/aliases"],
  input: { ...inProject, path: projectKey },
  output: z.object({ removed: z.boolean() }),
  brief: ({ removed }) => (removed ? "Removed." : "That path did not name this project."),
});

export const healthCheck = defineOperation({
  name: "health_check",
  description: "Check that the server answers, and see what this key allows.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/health"],
  input: {},
  output: z.object({
    status: z.literal("ok"),
    version: z.string(),
    now_ts: timestamp,
    environment: z.literal("production"),
    http_host: z.string(),
    http_port: z.int(),
    workspace: z.string(),
    role: z.string(),
    project: z.string().nullable(),
    agent: z.string().nullable(),
  }),
  brief: ({ version, role, workspace, project, agent }) =>
    `Agent Mail ${version} is up. This key: ${facts(`role ${role}`, `workspace ${workspace}`, project && `project ${project}`, agent && `agent ${agent}`)}.`,
});

export function projectView(record: ProjectRecord): z.output<typeof project> {
  const { id, slug, humanKey, createdAtMs } = record;
  return { id, slug, human_key: humanKey, created_at: toTimestamp(createdAtMs) };
}
