import { z } from "zod";
import { attachment } from "./attachments.ts";
import { id, inProject, isoTime, jsonObject, limited, note, plainName } from "./fields.ts";
import { content, importance, SUBJECT_CHARACTERS, threadId, topic } from "./mail.ts";
import { defineOperation } from "./operation.ts";

/** Leaves room to count on. A message id of 2 ** 32 would be another project's in the history. */
export const LARGEST_ID = 2 ** 31;

const addresses = z.array(z.string().min(1).max(1024)).max(1000);

/** A message file's front matter. Fields without a value are left out. */
export const frontMatter = z.object({
  id,
  created: isoTime,
  from: z.string().min(1).max(1024),
  to: addresses,
  cc: addresses.optional(),
  bcc: addresses.optional(),
  subject: z.string().max(2 * SUBJECT_CHARACTERS),
  importance,
  thread_id: threadId.optional(),
  reply_to: id.optional(),
  topic: topic.optional(),
  ack_required: z.boolean().optional(),
  verified_sender: z.boolean().optional(),
  origin_id: id.optional(),
  foreign_id: id.optional(),
  error: note.optional(),
  message_type: plainName.optional(),
  type_version: id.optional(),
  attachments: z.array(attachment).optional(),
  payload: content.payload,
});
export type FrontMatter = z.output<typeof frontMatter>;

/** A line of the archive's log. One that records a send brings its message file along. */
const entry = z.object({
  seq: id,
  ts: isoTime,
  type: z.string(),
  audience: z.array(z.int()),
  confidential: z.boolean(),
  data: jsonObject,
  front_matter: jsonObject.optional(),
  body_md: content.body_md,
});
export type RestoreEntry = z.output<typeof entry>;

export const restoreProject = defineOperation({
  name: "restore_project",
  description:
    "Replay one chunk of an archive's log into an empty project. Entries that it already has are skipped, so a restore can resume. Until done, the project takes no other writes.",
  listed: "never",
  role: "admin",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/restore"],
  duringRestore: true,
  input: {
    ...inProject,
    entries: limited(z.array(entry), "restore_entries"),
    done: z.boolean().default(false),
  },
  output: z.object({ next_seq: id, done: z.boolean() }),
});
