import { z } from "zod";
import { presence } from "./agents.ts";
import { id } from "./fields.ts";

export const work = z.object({
  branch: z.string().nullable(),
  model: z.string().nullable(),
  folders: z.array(z.string()).describe("Where most of its unmerged changes are, the most first."),
});
export type Work = z.output<typeof work>;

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
  pinned: z.array(
    z.object({
      id,
      from: z.string(),
      subject: z.string(),
      says: z.string().optional().describe("How a reply begins."),
    }),
  ),
  pinned_count: z.int(),
  online: z.array(
    z.object({
      agent: z.string(),
      presence,
      task_description: z.string(),
      ...work.shape,
      files: z.array(z.string()),
      file_count: z.int(),
    }),
  ),
  online_count: z.int(),
});
export type Briefing = z.output<typeof briefing>;
