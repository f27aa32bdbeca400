import { z } from "zod";
import { roles } from "./access.ts";
import { label, pageOf, pageSize, plainName, projectKey, timestamp } from "./fields.ts";
import { defineOperation } from "./operation.ts";

const key = z.object({
  id: z.string(),
  kind: z.enum(["key", "app"]).describe("An app is an OAuth client that a key approved."),
  name: z.string(),
  workspace: z.string(),
  project: z.string().nullable(),
  project_deleted: z.literal(true).optional().describe("It was for one project, which is gone."),
  agent: z.string().nullable(),
  role: z.enum(roles),
  created_ts: timestamp,
  revoked_ts: timestamp.nullable(),
  last_used_ts: timestamp.nullable().describe("To within 10 minutes."),
  current: z.boolean().describe("Whether this is the key that asked."),
  approved_by: z
    .object({ id: z.string(), name: z.string() })
    .optional()
    .describe("For an app, the key behind it."),
});

// Keys are REST only, because a token must never be in a tool result.
export const createKey = defineOperation({
  name: "create_key",
  description:
    "Make a key no wider than the caller's own. Its token is shown once; only a hash is stored.",
  listed: "never",
  role: "admin",
  effect: "write",
  route: ["POST", "/v1/keys"],
  input: {
    name: label.min(1),
    workspace: plainName.toLowerCase().optional(),
    project: projectKey.optional(),
    agent: plainName.optional(),
    role: z.enum(roles).default("write"),
  },
  output: key.extend({ token: z.string() }),
});

export const listKeys = defineOperation({
  name: "list_keys",
  description:
    "List the keys and approved OAuth apps within the caller's scope, without their tokens.",
  listed: "never",
  role: "admin",
  effect: "read",
  route: ["GET", "/v1/keys"],
  input: { limit: pageSize(100), cursor: label.optional() },
  output: pageOf(key),
});

export const revokeKey = defineOperation({
  name: "revoke_key",
  description:
    "Revoke an OAuth app, or a key and the apps that it approved. It gets no data after 30 seconds at the latest.",
  listed: "never",
  role: "admin",
  effect: "destroy",
  route: ["DELETE", "/v1/keys/{id}"],
  input: { id: label },
  output: key,
});
