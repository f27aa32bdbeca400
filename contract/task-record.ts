import { z } from "zod";
import { id, timestamp } from "./fields.ts";

/** Delayed mail waits as a task in this queue, so that it is listed and cancelled like one. */
export const MAIL_QUEUE = "postmaster";

/** How often a task may be given back without using an attempt. */
export const MOST_POSTPONEMENTS = 50;

export const waitingFor = z
  .array(z.object({ id, state: z.string() }))
  .optional()
  .describe("For a blocked task, the dependencies that have no result yet. Stuck ones come first.");
export type WaitingFor = NonNullable<z.output<typeof waitingFor>>;

export const outcomes = [
  "done",
  "forwarded",
  "failed",
  "lapsed",
  "postponed",
  "cancelled",
] as const;

export const attempt = z.object({
  worker: z.string(),
  started_ts: timestamp.optional(),
  ended_ts: timestamp,
  outcome: z.enum(outcomes),
  error: z.string().optional(),
  progress: z.string().optional(),
});
export type Attempt = z.output<typeof attempt>;
