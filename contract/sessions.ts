import { z } from "zod";
import { presence } from "./agents.ts";
import { briefing, work } from "./briefing.ts";
import { briefingText } from "./briefing-text.ts";
import {
  asAgent,
  inProject,
  label,
  limited,
  maybeAsAgent,
  pageOf,
  pageSize,
  timestamp,
  warnings,
} from "./fields.ts";
import { replyMessage } from "./mail-sending.ts";
import { defineOperation } from "./operation.ts";

export type { Briefing } from "./briefing.ts";

// A session is one running conversation of a coding agent. The hooks call these operations for it.
// What they store is passing state: it is in no event, archive or export.

/** Chosen by the caller, at random. */
export const handle = z.string().regex(/^[\w-]{8,64}$/, "must be 8 to 64 letters, digits or '-'");

export const inSession = { ...maybeAsAgent, session_id: handle };
export const heard = limited(z.array(label), "paths")
  .default([])
  .describe("The notices that the model has been given.");
export const names = z.object({
  agent: z.string().describe("The name that it goes by."),
  also: z.array(z.string()).describe("Other agents whose files and mail are its own."),
});
export type SessionNames = z.output<typeof names>;

export const getBriefing = defineOperation({
  name: "get_briefing",
  description:
    "See what you hold and have claimed, your unread count, who else is online, and the pinned decisions.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/agents/{agent}/briefing"],
  actor: "agent_name",
  input: asAgent,
  output: briefing,
  brief: briefingText,
});

export const sessionOperation = {
  listed: "never",
  internal: true,
  role: "write",
  actor: "agent_name",
} as const;
export const sessionWrite = { ...sessionOperation, effect: "write", repeatable: true } as const;

export const openSession = defineOperation({
  ...sessionWrite,
  name: "open_session",
  description:
    "Start or resume a session, name it and brief it. It stays online while a WebSocket to its news route is open.",
  route: ["PUT", "/v1/projects/{project}/sessions/{session_id}"],
  actorIsHint: true,
  creates: ["agent"],
  input: {
    ...inSession,
    name_is: z
      .enum(["chosen", "its own", "left here"])
      .default("its own")
      .describe("A name that was left here is given only if no live session has it."),
    replaces: handle.optional().describe("A session that is known to have ended."),
    parent_id: handle.optional().describe("For a sub-agent, the session that started it."),
    subagent_ids: limited(z.array(handle), "sessions")
      .optional()
      .describe("Its sub-agents that are at work. Any others have finished."),
    program: label.min(1),
    model: label.min(1).optional(),
    checkout: handle,
    branch: label.optional(),
    state: z.enum(["working", "idle"]).default("idle"),
    queues: z.array(label).max(20).default([]).describe("The queues that it serves."),
  },
  output: z.object({ briefing, warnings }),
});

export const updateSession = defineOperation({
  ...sessionWrite,
  name: "update_session",
  description: "Say what a session is doing, and get its names.",
  route: ["POST", "/v1/projects/{project}/sessions/{session_id}"],
  input: {
    ...inSession,
    state: z.enum(["working", "idle"]).optional(),
    prompted: z
      .boolean()
      .default(false)
      .describe("It leaves the line for files, as when prompted."),
    braked: z.boolean().optional().describe("Mail no longer starts its turns."),
    checkout: handle.optional().describe("It has moved to this checkout."),
    branch: label.optional(),
    heard,
    adopt: z.boolean().default(false).describe("It has acted as agent_name."),
  },
  output: names.extend({
    has_news: z.literal(true).optional().describe("There is news for the start of a turn."),
  }),
});

export const endSession = defineOperation({
  ...sessionWrite,
  name: "end_session",
  description: "Say that a session has ended, or that a sub-agent has finished.",
  route: ["DELETE", "/v1/projects/{project}/sessions/{session_id}"],
  input: inSession,
  output: z.object({
    name_forgotten: z.boolean().describe("Its name was never used, and has left the roster."),
  }),
});

export const listSessions = defineOperation({
  name: "list_sessions",
  description:
    "List the sessions that are online, with their files. A WebSocket upgrade sends a frame when they or the line change.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/sessions"],
  input: { ...inProject, limit: pageSize(100), after: handle.optional() },
  output: pageOf(
    names.extend({
      id: z.string(),
      parent: z.string().optional().describe("For a sub-agent, its parent's name."),
      program: z.string(),
      presence,
      checkout: z.string(),
      ...work.shape,
      editing: z.array(z.string()),
      editing_count: z.int(),
      started_ts: timestamp,
      braked_ts: timestamp.nullable(),
    }),
  ),
});

export const replyAutomatically = defineOperation({
  name: "reply_automatically",
  description:
    "Reply as a program that answers every message. After 20 such replies in one chain, with no file changed and no word from the overseer, the next is refused.",
  listed: "never",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/messages/{message_id}/automatic-replies"],
  actor: "sender_name",
  input: {
    ...replyMessage.input.shape,
    changed_files: z.boolean().default(false).describe("Making this reply changed files."),
  },
  output: replyMessage.output,
});
