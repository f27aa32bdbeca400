import { z } from "zod";
import { presence } from "./agents.ts";
import { briefingText } from "./briefing-text.ts";
import { othersChange, plannedEdit } from "./changes.ts";
import {
  asAgent,
  id,
  inProject,
  isoTime,
  label,
  limited,
  maybeAsAgent,
  pageOf,
  pageSize,
  plainName,
  timestamp,
  warnings,
} from "./fields.ts";
import { importance } from "./mail.ts";
import { replyMessage } from "./mail-sending.ts";
import { defineOperation } from "./operation.ts";
import { conflictingHolder } from "./reservations.ts";

// A session is one running conversation of a coding agent. The hooks call these operations for it.
// What they store is passing state: it is in no event, archive or export.

/** Chosen by the caller, at random. */
export const handle = z.string().regex(/^[\w-]{8,64}$/, "must be 8 to 64 letters, digits or '-'");

const inSession = { ...maybeAsAgent, session_id: handle };
const file = limited(z.string().min(1), "file_characters");

/** What the file looked like before the edit. While it still does, the edit has yet to be made. */
const stamp = label;
const stamped = z.object({ path: file, stamp });
const stampedFiles = limited(z.array(stamped), "paths").default([]);

const names = z.object({
  agent: z.string().describe("The name that it goes by."),
  also: z.array(z.string()).describe("Other agents whose files and mail are its own."),
});
export type SessionNames = z.output<typeof names>;

/** Each list is cut short, and has its whole count beside it. */
export const briefing = z.object({
  agent: z.string(),
  also: z.array(z.string()),
  unread: z.int(),
  reservations: z.array(z.string()),
  reservation_count: z.int(),
  editing: z.array(z.string()),
  editing_count: z.int(),
  claimed: z.array(z.object({ id, subject: z.string() })),
  claimed_count: z.int(),
  pinned: z.array(z.object({ id, from: z.string(), subject: z.string() })),
  pinned_count: z.int(),
  online: z.array(
    z.object({
      agent: z.string(),
      presence,
      task_description: z.string(),
      files: z.array(z.string()),
      file_count: z.int(),
    }),
  ),
  online_count: z.int(),
});
export type Briefing = z.output<typeof briefing>;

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

const sessionOperation = { listed: "never", role: "write", actor: "agent_name" } as const;
const sessionWrite = { ...sessionOperation, effect: "write", repeatable: true } as const;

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
    branch: label.optional(),
    adopt: z.boolean().default(false).describe("It has acted as agent_name."),
  },
  output: names,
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

const edit = z.object({
  path: z.string(),
  stamp,
  agent: z.string(),
  presence,
  at_work: z.boolean().describe("Its owner is working, and edited it in the last 5 minutes."),
});
export type Edit = z.output<typeof edit>;

export const checkEdit = defineOperation({
  ...sessionWrite,
  name: "check_edit",
  description:
    "Decide whether a session may edit these files, and if so record them as its own. All or none.",
  route: ["POST", "/v1/projects/{project}/sessions/{session_id}/edits"],
  input: {
    ...inSession,
    files: limited(
      z.array(
        stamped.extend({
          checkout: handle,
          other_names: limited(z.array(file), "paths").default([]),
          owned: z.boolean().default(true).describe("False for a file that nobody owns."),
        }),
      ),
      "paths",
    ).min(1),
    plans: limited(z.array(plannedEdit), "paths")
      .default([])
      .describe("The lines that it changes."),
    gone: stampedFiles.describe("Edits of these files that were committed or undone."),
    force: z.boolean().default(false).describe("The edit goes ahead whatever is in its way."),
  },
  output: z.object({
    reserved: z.array(conflictingHolder.extend({ paths: z.array(z.string()) })),
    edited: z.array(edit.extend({ checkout: z.string() })),
    changes: z
      .array(z.array(othersChange))
      .optional()
      .describe("Once the edit is recorded: for each plan, the changes that it may conflict with."),
    taken: z.array(z.string()).optional().describe("The files that were not its own before."),
    now_ts: timestamp,
  }),
});

export const settleEdits = defineOperation({
  ...sessionWrite,
  name: "settle_edits",
  description: "Record the files that a session changed unannounced, and drop edits that are over.",
  route: ["POST", "/v1/projects/{project}/sessions/{session_id}/edits/settle"],
  input: {
    ...inSession,
    checkout: handle,
    made: stampedFiles,
    gone: stampedFiles.describe("Edits whose files are clean again."),
    failed: stampedFiles.describe("Edits that were allowed and never made."),
  },
  output: z.object({}),
});

export const listEdits = defineOperation({
  ...sessionOperation,
  name: "list_edits",
  description: "List the uncommitted edits in a checkout, and whose they are.",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/sessions/{session_id}/edits"],
  input: { ...inSession, checkout: handle },
  output: z.object({
    own: z.array(stamped),
    others: z.array(
      edit.extend({ superseded: z.boolean().describe("The caller has edited it since.") }),
    ),
    owners: z.array(z.string()).describe("The agents whose reservations are the session's own."),
  }),
});

const news = z.object({
  mail: z.array(
    z.object({
      id,
      to: z.string(),
      from: z.string(),
      subject: z.string(),
      importance,
      ack_required: z.boolean(),
    }),
  ),
  more_mail: z.int(),
  notices: z.array(z.string()).describe("The server's own words, to pass on whole."),
  wakes: z.boolean().describe("It is worth a turn of its own."),
  has_queues: z.boolean().describe("It should ask as each turn starts and ends, with no frame."),
  left: z.boolean().describe("There is news that this call did not take."),
  told: z.record(z.string(), timestamp).describe("To pass as told in the next call."),
  names,
});
export type News = z.output<typeof news>;

export const takeNews = defineOperation({
  ...sessionWrite,
  name: "take_news",
  description: "Take what a session has yet to be told.",
  route: ["POST", "/v1/projects/{project}/sessions/{session_id}/news"],
  input: {
    ...inSession,
    told: limited(z.array(z.object({ agent: plainName, ts: isoTime })), "paths").default([]),
    starts_turn: z.boolean().default(false),
    only: z
      .enum(["waking", "overseer"])
      .optional()
      .describe("Takes nothing unless it is worth a turn, or has mail from the overseer."),
  },
  output: news,
});

export const watchNews = defineOperation({
  ...sessionOperation,
  name: "watch_news",
  description:
    "Get a session's names. A WebSocket upgrade keeps it online, and sends a frame when it has news.",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/sessions/{session_id}/news"],
  input: inSession,
  output: names,
});

/** A frame on a session's socket: that session or sub-agent may have news. */
export interface NewsFrame {
  session_id: string;
}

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

export const listSessions = defineOperation({
  name: "list_sessions",
  description:
    "List the sessions that are online, with their files. A WebSocket upgrade sends a frame when they or the refusals change.",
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
      branch: z.string().nullable(),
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
