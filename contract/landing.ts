import { z } from "zod";
import {
  inProject,
  isoTime,
  label,
  limited,
  maybeAsAgent,
  pageOf,
  pageSize,
  plainName,
  timestamp,
} from "./fields.ts";
import { defineOperation } from "./operation.ts";
import { handle } from "./sessions.ts";

// `agent-mail land` does its work on the requester's machine. The server only shows its status and
// mails its results, so it gets no commit id, file content or check output. The status is passing
// state: it is in no event, archive or export.

const request = z.object({ agent: plainName.optional(), branch: label });
const requests = limited(z.array(request), "paths");

const result = request.extend({
  outcome: z
    .enum(["landed", "would land", "conflict", "failed", "target fails", "refused", "stopped"])
    .describe("'would land' is a dry run that passed. 'refused' is a push that git refused."),
  causes: z
    .array(label)
    .max(20)
    .describe("The files that conflict, or the branches that it fails with."),
});
export type LandingResult = z.output<typeof result>;

const status = {
  queue: handle.describe("Each clone has a queue for its target."),
  target: label,
  waiting: requests,
  checking: requests,
};

export const reportLanding = defineOperation({
  name: "report_landing",
  description:
    "Say what a clone's landing queue holds, and mail results. With no report for 2 minutes, those in the queue are told that its runner is silent.",
  internal: true,
  listed: "never",
  role: "write",
  effect: "write",
  repeatable: true,
  route: ["POST", "/v1/projects/{project}/landings"],
  actor: "agent_name",
  input: {
    ...maybeAsAgent,
    ...status,
    last: result.extend({ finished_ts: isoTime }).optional(),
    mail: z
      .array(result.extend({ id: handle }))
      .max(100)
      .default([])
      .describe("Results that no command was waiting for. A repeated id is not mailed again."),
  },
  output: z.object({ mailed: z.int() }),
});

const landing = z.object({
  ...status,
  last: result.extend({ finished_ts: timestamp }).optional(),
  runner_silent: z.boolean().describe("It has requests, and has stopped reporting."),
  reported_ts: timestamp,
});
export type Landing = z.output<typeof landing>;

export const listLandings = defineOperation({
  name: "list_landings",
  description:
    "See who is waiting to land, what is being checked, and the last result, for each clone that has landed in the last week. The socket of list_sessions sends a frame when this changes.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/landings"],
  input: { ...inProject, limit: pageSize(100), after: handle.optional() },
  output: pageOf(landing),
});
