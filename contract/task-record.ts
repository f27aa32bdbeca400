// No zod here, so that the page can import it.

/** Delayed mail waits as a task in this queue, so that it is listed and cancelled like one. */
export const MAIL_QUEUE = "postmaster";

/** How often a task may be given back without using an attempt. */
export const MOST_POSTPONEMENTS = 50;

/** The states in which a dependency gets no result unless someone steps in. */
export const STUCK: readonly string[] = ["dead", "cancelled", "purged"];

export const outcomes = [
  "done",
  "forwarded",
  "failed",
  "lapsed",
  "postponed",
  "cancelled",
] as const;

export type WaitingFor = { id: number; state: string }[];

export interface Attempt {
  worker: string;
  started_ts?: string | undefined;
  ended_ts: string;
  outcome: (typeof outcomes)[number];
  error?: string | undefined;
  progress?: string | undefined;
}
