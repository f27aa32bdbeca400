import { z } from "zod";
import { inProject, limited, projectKey } from "./fields.ts";
import { defineOperation } from "./operation.ts";
import { project } from "./projects.ts";

/** What a program with the disk can tell of a checkout. */
const facts = {
  path: projectKey.optional().describe("The top of the clone or worktree."),
  remote: projectKey.describe("Its origin, or else its main worktree's path."),
  other_remotes: limited(z.array(projectKey), "paths").default([]),
  first_commit: z
    .string()
    .regex(/^[0-9a-f]{40,64}$/, "must be a commit's full id")
    .optional(),
  remembered: projectKey.optional().describe("The slug of the project that it was in last time."),
  remembered_remote: projectKey.optional().describe("Its remote at that time."),
};

const maybeAlso = z
  .array(z.string())
  .describe("The slugs of other projects that may be the same repository.");

export const findCheckout = defineOperation({
  name: "find_checkout",
  description: "Find the project that a checkout belongs to, changing nothing.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["POST", "/v1/checkouts/find"],
  input: facts,
  output: z.object({
    project: project.nullable(),
    has_path: z.boolean().describe("The project already goes by this path."),
    maybe_also: maybeAlso,
  }),
});

export const joinCheckout = defineOperation({
  name: "join_checkout",
  description:
    "Find a checkout's project, and make its path and remote name that project. The path counts as a checkout of its own, even inside another.",
  listed: "never",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/checkouts"],
  duringRestore: true,
  input: {
    ...facts,
    create: z.boolean().default(true).describe("Make the project if there is none."),
    move_to: projectKey.optional().describe("Put the repository in this project from now on."),
    move_out: z.boolean().default(false).describe("Give the repository a project of its own."),
  },
  output: z.object({ project: project.nullable(), maybe_also: maybeAlso }),
});

export const listProjectAliases = defineOperation({
  name: "list_project_aliases",
  description: "List the paths, names and further remotes that lead to this project.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/aliases"],
  input: inProject,
  output: z.object({
    aliases: z.array(z.object({ kind: z.enum(["path", "remote", "name"]), alias: z.string() })),
    first_commit: z.string().nullable(),
  }),
});
