import { z } from "zod";
import { presence } from "./agents.ts";
import { othersChange, plannedEdit, proof } from "./changes.ts";
import { label, limited, note, timestamp } from "./fields.ts";
import { defineOperation } from "./operation.ts";
import { conflictingHolder } from "./reservations.ts";
import { handle, inSession, sessionOperation, sessionWrite } from "./sessions.ts";

// The uncommitted edits that sessions own in a checkout.

const file = limited(z.string().min(1), "file_characters");

/** What the file looked like before the edit. While it still does, the edit has yet to be made. */
const stamp = label;
const stamped = z.object({ path: file, stamp });
const stampedFiles = limited(z.array(stamped), "paths").default([]);

const edit = z.object({
  path: z.string(),
  stamp,
  agent: z.string(),
  presence,
  at_work: z.boolean().describe("Its owner is working, and edited it in the last 5 minutes."),
});
export type Edit = z.output<typeof edit>;

const acts = ["edit", "discard", "commit", "rewrite", "switch", "unstash", "remove"] as const;
export type Act = (typeof acts)[number];
export const MOST_NOTICES = 100;

/** What a session went on to do to another agent's files, commits, branch, stashes or worktree. */
const workNotice = z.object({
  agent: label,
  act: z.enum(acts),
  items: z.array(file).min(1).max(10),
  more: z.int().min(0).default(0),
});
export type WorkNotice = z.output<typeof workNotice>;

const ownedFiles = z.array(z.object({ path: z.string(), agent: z.string() }));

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
    over: ownedFiles.optional().describe("Others' edits that it goes over."),
    now_ts: timestamp,
  }),
});

export const settleEdits = defineOperation({
  ...sessionWrite,
  name: "settle_edits",
  description: "Record what a session's tool did, end edits that are over, and tell their owners.",
  route: ["POST", "/v1/projects/{project}/sessions/{session_id}/edits/settle"],
  input: {
    ...inSession,
    checkout: handle,
    proof: proof.optional(),
    made: stampedFiles,
    gone: stampedFiles.describe("Edits whose files are clean again."),
    failed: stampedFiles.describe("Edits that were allowed and never made."),
    reverted: limited(z.array(file), "paths")
      .default([])
      .describe("Files whose changes were lost during its tool call."),
    notices: z.array(workNotice).max(MOST_NOTICES).default([]),
  },
  output: z.object({ reverted: ownedFiles.describe("Those that were others' edits.") }),
});

export const waitForChange = defineOperation({
  ...sessionWrite,
  name: "wait_for_change",
  description:
    "Have a session woken when another checkout's change is pushed, merged or undone, or its author leaves.",
  route: ["POST", "/v1/projects/{project}/sessions/{session_id}/changes/wait"],
  input: {
    ...inSession,
    checkout: label,
    path: file,
    bring_in: note.optional().describe("The command to be given once the change is merged."),
    wait: z.boolean().default(true).describe("False leaves the line."),
  },
  output: z.object({ waiting: z.boolean().describe("False if nothing could end the wait.") }),
});

export const listEdits = defineOperation({
  ...sessionOperation,
  name: "list_edits",
  description: "List the uncommitted edits in a checkout, and whose they are.",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/sessions/{session_id}/edits"],
  input: { ...inSession, checkout: handle },
  output: z.object({
    own: z.array(stamped.extend({ edited_ts: timestamp })),
    others: z.array(
      edit.extend({ superseded: z.boolean().describe("The caller has edited it since.") }),
    ),
    owners: z.array(z.string()).describe("The agents whose reservations are the session's own."),
    sessions: z
      .array(z.object({ names: z.array(z.string()), presence, is_here: z.boolean() }))
      .describe(
        "The other sessions that are online, and whether each runs or edits in this checkout.",
      ),
  }),
});
