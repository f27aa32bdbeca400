import { z } from "zod";
import { changeNotes } from "./changes.ts";
import { id, timestamp } from "./fields.ts";

export const CONFLICT = "FILE_RESERVATION_CONFLICT";

const granted = z.object({
  id,
  path_pattern: z.string(),
  exclusive: z.boolean(),
  reason: z.string(),
  expires_ts: timestamp,
});
export type Granted = z.output<typeof granted>;

const holder = granted.extend({ agent: z.string() });
export const reservation = holder.extend({
  created_ts: timestamp,
  released_ts: timestamp.nullable(),
});
export type Reservation = z.output<typeof reservation>;

export const conflictingHolder = holder.extend({
  session_ended: z.literal(true).optional().describe("take_over can take it."),
});
export type Holder = z.output<typeof conflictingHolder>;

export const conflict = z.object({
  path: z.string(),
  holders: z.array(conflictingHolder),
  more_holders: z.literal(true).optional(),
  waiters: z.array(z.string()).optional().describe("Agents that are in line for it already."),
  editors: z.array(z.string()).optional().describe("Agents that are editing it in your checkout."),
});
export type Conflict = z.output<typeof conflict>;

export const grant = z.object({
  granted: z.array(granted),
  conflicts: z.array(conflict),
  code: z.literal(CONFLICT).optional(),
  ...changeNotes,
});
export type Grant = z.output<typeof grant>;

export const skip = z.object({
  id: id.optional(),
  path: z.string().optional(),
  reason: z.enum([
    "not yours",
    "expired",
    "already released",
    "not found",
    "not in both lists",
    "held under another pattern",
  ]),
  held_as: z.string().optional().describe("Your pattern that overlaps the path."),
});
export type Skip = z.output<typeof skip>;
