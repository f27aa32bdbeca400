import { z } from "zod";
import { rows, term } from "./brief.ts";
import { inProject, label, maybeAsAgent, pageOf, pageSize, timestamp } from "./fields.ts";
import { defineOperation } from "./operation.ts";

const branch = label
  .regex(/^\S+$/, "must be a branch's name, or a pattern such as try/*")
  .describe("A branch, or a pattern in which * stands for any text, such as try/*.");

export const dismissBranch = defineOperation({
  name: "dismiss_branch",
  description:
    "Stop all conflict warnings about a dead branch or rival attempts. dismissed: false undoes it.",
  listed: "all",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/dismissed-branches"],
  actor: "agent_name",
  input: { ...maybeAsAgent, branch, dismissed: z.boolean().default(true) },
  output: z.object({ branch: z.string(), dismissed: z.boolean() }),
  brief: ({ branch, dismissed }) =>
    `Changes on ${term(branch)} ${dismissed ? "no longer cause warnings" : "count again"}.`,
});

export const listDismissedBranches = defineOperation({
  name: "list_dismissed_branches",
  description: "List the branches and patterns that cause no conflict warnings.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/dismissed-branches"],
  input: { ...inProject, limit: pageSize(200), after_branch: label.optional() },
  output: pageOf(
    z.object({ branch: z.string(), agent: z.string().nullable(), dismissed_ts: timestamp }),
  ),
  brief: (page) => rows(page, "No branch is dismissed.", ({ branch }) => term(branch)),
});
