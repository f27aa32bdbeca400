import { z } from "zod";
import { id, inProject, timestamp } from "./fields.ts";
import { defineOperation } from "./operation.ts";

// Who is waiting for which files.

const refusal = z.object({
  agent: z.string(),
  paths: z.array(z.string()),
  holder: z.string(),
  reservation_id: id.optional().describe("Absent if the holder has an uncommitted edit."),
  refused_ts: timestamp,
});

export const listRefusals = defineOperation({
  name: "list_refusals",
  description: "See who was refused which files in the last hour, and is still kept from them.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/refusals"],
  input: inProject,
  output: z.object({ result: z.array(refusal) }),
});
