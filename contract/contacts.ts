import { z } from "zod";
import { facts, left, rows, words } from "./brief.ts";
import {
  address,
  asAgent,
  inProject,
  note,
  pageOf,
  pageSize,
  plainName,
  projectKey,
  timestamp,
  warnings,
} from "./fields.ts";
import { defineOperation } from "./operation.ts";

export const policies = ["open", "auto", "contacts_only", "block_all"] as const;
export type Policy = (typeof policies)[number];

export const linkStatus = z.enum(["pending", "approved", "blocked"]);
export type LinkStatus = z.output<typeof linkStatus>;

const DAY_SECONDS = 24 * 3600;
const linkSeconds = z
  .int()
  .min(1)
  .max(3650 * DAY_SECONDS);

export const link = z.object({
  from: z.string(),
  from_project: z.string(),
  to: z.string(),
  to_project: z.string(),
  status: linkStatus,
  expires_ts: timestamp.nullable(),
  warnings,
});

export function linkLine({ to, status }: z.output<typeof link>): string {
  return status === "pending"
    ? `Asked ${to}, who will answer by mail.`
    : `Your mail to ${to} is ${status}.`;
}

export const setContactPolicy = defineOperation({
  name: "set_contact_policy",
  description:
    "Choose who may mail you: open (anyone), auto (anyone you have not denied), contacts_only (those you approved) or block_all.",
  listed: "all",
  role: "write",
  effect: "write",
  route: ["PUT", "/v1/projects/{project}/agents/{agent}/contact-policy"],
  actor: "agent_name",
  input: { ...asAgent, policy: z.enum(policies) },
  output: z.object({ agent: z.string(), policy: z.enum(policies) }),
  brief: ({ agent, policy }) => `${agent}'s contact policy is ${policy}.`,
});

export const requestContact = defineOperation({
  name: "request_contact",
  description: "Ask an agent to accept your mail, if a send says to.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/contacts/requests"],
  actor: "from_agent",
  ignored: ["register_if_missing", "program", "model", "task_description"],
  rare: ["to_project", "ttl_seconds", "reason"],
  input: {
    ...inProject,
    from_agent: plainName,
    to_agent: address,
    to_project: projectKey.optional(),
    reason: note.default(""),
    ttl_seconds: linkSeconds.default(7 * DAY_SECONDS),
  },
  output: link,
  brief: linkLine,
});

export const respondContact = defineOperation({
  name: "respond_contact",
  description: "Answer a contact request. You are to_agent.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/contacts/responses"],
  actor: "to_agent",
  rare: ["from_project", "ttl_seconds"],
  input: {
    ...inProject,
    to_agent: plainName,
    from_agent: address,
    from_project: projectKey.optional(),
    accept: z.boolean(),
    ttl_seconds: linkSeconds.default(30 * DAY_SECONDS),
  },
  output: z.object({
    from: z.string(),
    to: z.string(),
    approved: z.boolean(),
    expires_ts: timestamp.nullable(),
    updated: z.int(),
  }),
  brief: ({ from, approved }) => `Mail from ${from} is ${approved ? "approved" : "denied"}.`,
});

export const listContacts = defineOperation({
  name: "list_contacts",
  description:
    "List the agents that you have asked for contact, or that have approved or denied you.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/agents/{agent}/contacts"],
  actor: "agent_name",
  input: { ...asAgent, limit: pageSize(100), cursor: projectKey.optional() },
  output: pageOf(
    z.object({
      to: z.string(),
      status: linkStatus,
      reason: z.string(),
      updated_ts: timestamp,
      expires_ts: timestamp.nullable(),
    }),
  ),
  brief: (page, { nowMs }) =>
    rows(
      page,
      "No contacts.",
      ({ to, status, reason, expires_ts }) =>
        `${to}: ${facts(status, expires_ts && `for ${left(expires_ts, nowMs)} more`, reason && words(reason))}`,
    ),
});
