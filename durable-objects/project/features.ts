import agents from "./agents/feature.ts";
import arbitration from "./arbitration/feature.ts";
import attachments from "./attachments/feature.ts";
import changes from "./changes/feature.ts";
import contacts from "./contacts/feature.ts";
import type { Replays, Rules } from "./core/feature.ts";
import type { TimedJob } from "./core/tx.ts";
import crossProject from "./cross-project/feature.ts";
import erasure from "./erasure/feature.ts";
import events from "./events/feature.ts";
import landing from "./landing/feature.ts";
import macros from "./macros/feature.ts";
import mail from "./mail/feature.ts";
import registration from "./registration/feature.ts";
import reservations from "./reservations/feature.ts";
import restore from "./restore/feature.ts";
import search from "./search/feature.ts";
import sessions from "./sessions/feature.ts";
import tasks from "./tasks/feature.ts";
import webhooks from "./webhooks/feature.ts";

/** Timed jobs that fall due together run in this order. */
const features = [
  registration,
  agents,
  reservations,
  changes,
  landing,
  mail,
  tasks,
  contacts,
  attachments,
  crossProject,
  search,
  events,
  webhooks,
  sessions,
  arbitration,
  macros,
  erasure,
  restore,
] as const;

/** The type of every feature's `part` put together. */
type Merged<Part extends string, Features> = Features extends readonly [infer First, ...infer Rest]
  ? (First extends Record<Part, infer Entries> ? Entries : unknown) & Merged<Part, Rest>
  : unknown;

function merged<Part extends "rules" | "replays">(part: Part): Merged<Part, typeof features> {
  return Object.assign({}, ...features.map((feature) => feature[part]));
}

// These fail to compile if an operation has no rule, or a type of event has no replay.
export const rules: Rules = merged("rules");
export const replays: Replays = merged("replays");

export const timedJobs: readonly TimedJob[] = features.flatMap(({ timedJobs = [] }) => timedJobs);
