import { z } from "zod";
import { count, some } from "./brief.ts";
import { afterId, id, inProject, note, pageOf, pageSize, timestamp, warnings } from "./fields.ts";
import { defineOperation } from "./operation.ts";

export const REDACTED = "[redacted]";

export const CLONES_KEEP_IT =
  "Clones of the archive made before now keep their copy. Delete them, and clone again.";

export const redactMessage = defineOperation({
  name: "redact_message",
  description:
    "Erase a message's subject, content and attachments from every store, and from the replies and later stages that copied them.",
  listed: "all",
  role: "admin",
  effect: "destroy",
  route: ["POST", "/v1/projects/{project}/messages/{message_id}/redact"],
  erases: true,
  input: { ...inProject, message_id: id, reason: note.default("") },
  output: z.object({
    message_id: id,
    copies: z.array(id).describe("Messages that had copied some of it."),
    warnings,
  }),
  brief: ({ message_id, copies }) => [
    `Erased #${message_id}.`,
    copies.length > 0 && `Erased its copies in messages ${some(copies)}.`,
  ],
});

export const purgeOldMessages = defineOperation({
  name: "purge_old_messages",
  description:
    "Delete old mail from every store, but for unfinished work. It only counts unless dry_run is false.",
  listed: "all",
  role: "admin",
  effect: "destroy",
  route: ["POST", "/v1/projects/{project}/messages/purge"],
  erases: true,
  input: {
    ...inProject,
    max_age_days: z.int().min(0).max(36_500).default(180),
    dry_run: z.boolean().default(true),
  },
  output: z.object({
    status: z.enum(["dry_run", "purged"]),
    messages_affected: z.int(),
    remaining: z.int().describe("Old messages past one call's share. Call again for them."),
    cutoff_date: timestamp,
    max_age_days: z.int(),
    warnings,
  }),
  brief: ({ status, messages_affected, remaining }) => [
    status === "purged"
      ? `Deleted ${count(messages_affected, "message")}.`
      : `Would delete ${count(messages_affected, "message")}. Pass dry_run=false to do it.`,
    remaining > 0 && `${remaining} more are old enough, and take another call.`,
  ],
});

const deletion = z.object({ project: z.string(), deleted_ts: timestamp, key_id: z.string() });

export const deleteProject = defineOperation({
  name: "delete_project",
  description:
    "Delete a project from every store, and revoke the keys scoped to it. Name it by its slug.",
  listed: "all",
  role: "admin",
  effect: "destroy",
  route: ["DELETE", "/v1/projects/{project}"],
  input: { project_key: inProject.project_key.unwrap() },
  output: deletion.extend({ warnings }),
  brief: ({ project }) => `Deleted project ${project}.`,
});

export const listDeletedProjects = defineOperation({
  name: "list_deleted_projects",
  description: "See which projects were deleted, when, and by which key.",
  listed: "never",
  role: "admin",
  effect: "read",
  route: ["GET", "/v1/deleted-projects"],
  input: { limit: pageSize(100), after_id: afterId.optional() },
  output: pageOf(deletion),
});

export const rebuildSearchIndex = defineOperation({
  name: "rebuild_search_index",
  description:
    "Index the project's mail afresh, in the background. project_status shows the progress.",
  listed: "all",
  role: "admin",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/search/rebuild"],
  input: inProject,
  output: z.object({ lag_events: z.int() }),
  brief: ({ lag_events }) => `Rebuilding, with ${count(lag_events, "event")} to go.`,
});
