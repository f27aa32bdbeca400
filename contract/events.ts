import { z } from "zod";
import { ago, oneLineJson, rows } from "./brief.ts";
import { linkStatus, policies } from "./contacts.ts";
import {
  afterId,
  id,
  inProject,
  jsonObject,
  label,
  pageOf,
  pageSize,
  plainName,
  timestamp,
} from "./fields.ts";
import { importance, task } from "./mail.ts";
import { defineOperation } from "./operation.ts";

const agent = z.string();
const names = z.array(z.string());

const profile = z.object({
  agent,
  program: z.string(),
  model: z.string(),
  task_description: z.string(),
});
const summary = z.object({
  id,
  from: agent,
  subject: z.string(),
  importance,
  thread_id: z.string().nullable(),
  message_type: z.string().optional(),
});
const aboutMessage = z.object({ id, agent });
const aboutBranch = z.object({ branch: z.string(), agent: agent.optional() });
const aboutReservation = z.object({
  id,
  agent,
  path_pattern: z.string(),
  exclusive: z.boolean(),
  reason: z.string(),
  expires_ts: timestamp,
  by: agent.optional().describe("The agent that took it over, or that forced its release."),
});

/** The whole state of the task after the event. */
const aboutTask = task.extend({
  claims: z.int(),
  postponements: z.int().optional(),
  not_before_ts: timestamp.optional(),
});

/** What each type of event in a project's log carries. */
export const eventData = {
  "project.created": z.object({ slug: z.string(), human_key: z.string() }),
  "project.path_added": z.object({ path: z.string(), checkout: z.literal(true).optional() }),
  "project.path_removed": z.object({ path: z.string() }),
  "project.restored": z.object({ key_id: z.string() }),
  "agent.registered": profile,
  "agent.updated": profile,
  "agent.deregistered": z.object({ agent }),
  "contact.policy_set": z.object({ agent, policy: z.enum(policies) }),
  "contact.changed": z.object({
    from: agent,
    to: agent,
    status: linkStatus,
    reason: z.string(),
    expires_ts: timestamp.nullable(),
  }),
  "message.sent": summary.extend({
    to: names,
    cc: names,
    bcc: names,
    held_until_ts: timestamp.optional(),
    final: z.literal(false).optional().describe("A reply that says that more is to come."),
  }),
  "message.delayed": z.object({ id, from: agent, hold_seconds: z.int().optional() }),
  "message.bounced": aboutMessage.extend({ error: z.string() }),
  "message.redacted": z.object({ ids: z.array(id), reason: z.string(), key_id: z.string() }),
  "message.purged": z.object({ ids: z.array(id), key_id: z.string() }),
  "message.delivered": summary.extend({ agent }),
  "message.lapsed": aboutMessage,
  "message.pinned": aboutMessage,
  "message.unpinned": aboutMessage,
  "message.read": aboutMessage,
  "message.acknowledged": aboutMessage,
  "reservation.granted": aboutReservation,
  "reservation.renewed": aboutReservation,
  "reservation.released": aboutReservation,
  "reservation.expired": aboutReservation,
  "reservation.upgraded": aboutReservation,
  "reservation.transferred": aboutReservation,
  "reservation.forced": aboutReservation,
  "reservation.wait_started": z.object({ agent, paths: names, until_ts: timestamp }),
  "reservation.wait_ended": z.object({ agent }),
  "branch.dismissed": aboutBranch,
  "branch.restored": aboutBranch,
  "type.defined": z.object({
    name: z.string(),
    version: z.int(),
    description: z.string(),
    schema: jsonObject,
    reply_schema: jsonObject.optional(),
    agent: agent.optional().describe("The agent that the key is bound to, if it is."),
    key_id: z.string().optional(),
  }),
  "task.queued": aboutTask.extend({ depends_on: z.array(id).optional() }),
  "task.claimed": aboutTask,
  "task.extended": aboutTask,
  "task.failed": aboutTask,
  "task.postponed": aboutTask,
  "task.offered": aboutTask,
  "task.done": aboutTask,
  "task.forwarded": aboutTask,
  "task.died": aboutTask,
  "task.cancelled": aboutTask,
} as const;

export type EventType = keyof typeof eventData;
export type EventData = { [Type in EventType]: z.output<(typeof eventData)[Type]> };

/** An event as a page or a frame gives it. */
export type ProjectEvent = {
  [Type in EventType]: { seq: number; type: Type; ts: string } & EventData[Type];
}[EventType];

export const listEvents = defineOperation({
  name: "list_events",
  description:
    "Page the project's event log, oldest first; with agent, only what concerns that agent. Over REST, a WebSocket upgrade replays it and then streams it.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/events"],
  actor: "agent",
  input: {
    ...inProject,
    after: afterId.default(0),
    agent: plainName.optional(),
    limit: pageSize(100),
  },
  output: pageOf(z.looseObject({ seq: id, type: z.string(), ts: timestamp })),
  brief: (page, { nowMs }) =>
    rows(
      page,
      "No events.",
      ({ seq, type, ts, ...data }) => `${seq} ${type}, ${ago(ts, nowMs)}: ${oneLineJson(data)}`,
    ),
});

export const listRecentEvents = defineOperation({
  name: "list_recent_events",
  description:
    "Page the project's event log, newest first; with about, only what concerns that agent. A page may be short, or empty, and still have more after it.",
  listed: "never",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/recent-events"],
  input: {
    ...inProject,
    before: id.optional().describe("Only events with a lower seq."),
    about: plainName.optional(),
    type: label.optional().describe("Only events whose type starts with this, such as task."),
    limit: pageSize(100),
  },
  output: listEvents.output,
});
