import { z } from "zod";
import { left, rows, term } from "./brief.ts";
import { changeNotes } from "./changes.ts";
import { noteLines } from "./changes-brief.ts";
import {
  afterId,
  asAgent,
  duration,
  id,
  inProject,
  limited,
  maybeAsAgent,
  note,
  pageOf,
  pageSize,
  plainName,
  timestamp,
  waitSeconds,
} from "./fields.ts";
import { defineOperation } from "./operation.ts";
import { conflict, grant, reservation, skip } from "./reservation-shapes.ts";
import {
  conflictLines,
  grantLines,
  holding,
  pathsOf,
  releasedLine,
  skippedLine,
} from "./reservations-brief.ts";
import { toTimestampOrNull } from "./time.ts";

export * from "./reservation-shapes.ts";

/** The most names that `any` chooses among. A waiting call subscribes to each. */
export const MOST_CHOICES = 200;

export const patterns = limited(z.array(limited(z.string(), "pattern_characters")), "paths");

/** With neither argument, all of the agent's reservations. With both, those that fit both. */
const selection = {
  ...asAgent,
  paths: patterns.min(1).optional(),
  file_reservation_ids: limited(z.array(id).min(1), "paths").optional(),
};

/** After this long without a call, any agent may force the release of what a holder has. */
const IDLE_BEFORE_FORCE_MS = 30 * 60_000;

/** The last three are null because any call is activity, and the server sees no checkout. */
const holderActivity = z.object({
  stale_reasons: z.array(z.string()),
  last_agent_activity_ts: timestamp.nullable(),
  last_mail_activity_ts: z.null(),
  last_filesystem_activity_ts: z.null(),
  last_git_activity_ts: z.null(),
});

export function isIdle(activeAtMs: number, nowMs: number): boolean {
  return nowMs - activeAtMs >= IDLE_BEFORE_FORCE_MS;
}

/** A holder's activity in mcp_agent_mail's words. Undefined means that it is not known. */
export function activityView(
  activeAtMs: number | undefined,
  nowMs: number,
): z.output<typeof holderActivity> {
  const inactive = `agent_inactive>${IDLE_BEFORE_FORCE_MS / 1000}s`;
  return {
    stale_reasons:
      activeAtMs === undefined
        ? []
        : [isIdle(activeAtMs, nowMs) ? inactive : "agent_recently_active"],
    last_agent_activity_ts: toTimestampOrNull(activeAtMs ?? null),
    last_mail_activity_ts: null,
    last_filesystem_activity_ts: null,
    last_git_activity_ts: null,
  };
}

const skipped = z.array(skip).optional().describe("What was asked for and not done, and why.");

export const reservePaths = defineOperation({
  name: "file_reservation_paths",
  description:
    "Reserve repo-relative paths, globs or names such as issue://42, all or none. wait_seconds waits out a conflict.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/reservations"],
  actor: "agent_name",
  rare: ["tied", "keep_place_seconds"],
  input: {
    ...asAgent,
    paths: patterns.min(1),
    ttl_seconds: duration.default(3600),
    exclusive: z.boolean().default(true),
    reason: note.default(""),
    wait_seconds: waitSeconds.optional(),
    take_over: z.boolean().optional().describe("From a holder whose session has ended."),
    any: z.boolean().optional().describe("Only the first free one."),
    tied: z
      .boolean()
      .optional()
      .describe(
        "For one running program: it excludes your other tied ones, and is renewed or released only by id.",
      ),
    keep_place_seconds: duration
      .optional()
      .describe(
        "How long in all you will go on calling with this idempotency_key. You keep your place in line.",
      ),
  },
  output: grant,
  brief: (result, { input, nowMs }) => grantLines(result, nowMs, input),
});

export const checkReservations = defineOperation({
  name: "check_file_reservations",
  description: "See who else holds these paths.",
  listed: "core",
  role: "read",
  effect: "read",
  route: ["POST", "/v1/projects/{project}/reservations/check"],
  actor: "agent_name",
  rare: ["exclusive", "literal"],
  input: {
    ...maybeAsAgent,
    // A file that exists may lie deeper than a pattern may be long. Parsing holds patterns to that.
    paths: limited(z.array(limited(z.string(), "file_characters")), "paths").min(1),
    exclusive: z.boolean().default(true),
    literal: z.boolean().default(false),
  },
  output: z.object({ conflicts: z.array(conflict), ...changeNotes }),
  brief: ({ conflicts, ...notes }, { nowMs }) => [
    conflicts.length === 0 ? "Nobody else holds them." : conflictLines(conflicts, nowMs),
    noteLines(notes),
  ],
});

export const listReservations = defineOperation({
  name: "list_file_reservations",
  description: "List the project's reservations, oldest first.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/reservations"],
  input: {
    ...inProject,
    holder: plainName.optional(),
    active_only: z.boolean().default(true),
    limit: pageSize(100),
    after_id: afterId.optional(),
  },
  output: pageOf(reservation),
  brief: (page, { nowMs }) =>
    rows(page, "No reservations.", (row) =>
      row.released_ts === null && Date.parse(row.expires_ts) > nowMs
        ? holding(row, nowMs)
        : `${row.agent} no longer holds ${term(row.path_pattern)} (reservation ${row.id})`,
    ),
});

export const renewReservations = defineOperation({
  name: "renew_file_reservations",
  description: "Extend your reservations: these paths, or all.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/reservations/renew"],
  actor: "agent_name",
  rare: ["file_reservation_ids"],
  input: { ...selection, extend_seconds: duration.default(1800) },
  output: z.object({
    renewed: z.int(),
    file_reservations: z.array(
      z.object({
        id,
        path_pattern: z.string(),
        old_expires_ts: timestamp,
        new_expires_ts: timestamp,
      }),
    ),
    skipped,
  }),
  brief: ({ file_reservations: renewed, skipped }, { nowMs }) => {
    const [soonest] = renewed.map(({ new_expires_ts }) => new_expires_ts).sort();
    return [
      soonest
        ? `Renewed ${pathsOf(renewed)}, with ${left(soonest, nowMs)} left.`
        : "Renewed nothing.",
      skippedLine(skipped),
    ];
  },
});

export const releaseReservations = defineOperation({
  name: "release_file_reservations",
  description: "Release your reservations: these paths, or all.",
  listed: "core",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/reservations/release"],
  actor: "agent_name",
  rare: ["file_reservation_ids"],
  input: selection,
  output: z.object({
    released: z.int(),
    released_at: timestamp,
    edits_given_up: z.int().optional().describe("Your session's uncommitted edits of those paths."),
    skipped,
  }),
  brief: ({ skipped, ...result }) => [releasedLine(result), skippedLine(skipped)],
});

export const transferReservations = defineOperation({
  name: "transfer_file_reservations",
  description:
    "Hand your reservations (those named, or all) to another agent, with no gap. They get new ids.",
  listed: "all",
  role: "write",
  effect: "write",
  route: ["POST", "/v1/projects/{project}/reservations/transfer"],
  actor: "agent_name",
  input: { ...selection, to_agent: plainName, ttl_seconds: duration.optional() },
  output: grant.extend({ transferred: z.int(), skipped }),
  brief: ({ granted, conflicts, skipped }, { input, nowMs }) => [
    `Transferred ${pathsOf(granted) || "nothing"} to ${input.to_agent}.`,
    conflictLines(conflicts, nowMs),
    skippedLine(skipped),
  ],
});

export const forceReleaseReservation = defineOperation({
  name: "force_release_file_reservation",
  description:
    "Release another agent's reservation and tell them. Needs an admin key, or a holder idle for 30 minutes.",
  listed: "all",
  role: "write",
  effect: "destroy",
  route: ["POST", "/v1/projects/{project}/reservations/{file_reservation_id}/force-release"],
  actor: "agent_name",
  ignored: ["notify_previous"],
  input: { ...asAgent, file_reservation_id: id, note: note.default("") },
  output: z.object({
    released: z.int(),
    released_at: timestamp,
    already_released: z.literal(true).optional(),
    reservation: reservation.extend({ ...holderActivity.shape, notified: z.boolean() }).optional(),
  }),
  brief: ({ released, reservation: ended }) =>
    released > 0 && ended
      ? `Released ${ended.agent}'s ${term(ended.path_pattern)}.`
      : "It had already ended.",
});
