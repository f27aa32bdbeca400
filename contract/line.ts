import { z } from "zod";
import { rows, some, term } from "./brief.ts";
import { afterId, id, inProject, pageOf, pageSize, timestamp } from "./fields.ts";
import { defineOperation } from "./operation.ts";
import { conflict } from "./reservations.ts";

// Who is waiting for which files.

const wants = z.enum(["reservation", "edit", "change"]);
export type Wants = z.output<typeof wants>;

const obstacle = z.object({
  kind: z
    .enum(["reservation", "edit", "change", "place"])
    .describe("A place is someone ahead in line."),
  agent: z.string(),
  about: z.string().describe("The pattern, path or branch."),
  reservation_id: id.optional(),
});
export type ObstacleKind = z.output<typeof obstacle>["kind"];

export const listReservationWaits = defineOperation({
  name: "list_reservation_waits",
  description: "See who is waiting for which paths, in line order, and who blocks each of them.",
  listed: "all",
  role: "read",
  effect: "read",
  route: ["GET", "/v1/projects/{project}/reservations/waits"],
  input: {
    ...inProject,
    include_refused: z
      .boolean()
      .optional()
      .describe("Also those refused in the last hour, and not in line."),
    limit: pageSize(100),
    after_id: afterId.optional(),
  },
  output: pageOf(
    z.object({
      id,
      agent: z.string(),
      wants,
      paths: z.array(z.string()),
      state: z
        .enum(["waiting", "turn", "away", "refused"])
        .describe(
          "turn: it has been told to go ahead. away: it lost its connection, and keeps its place.",
        ),
      since_ts: timestamp,
      until_ts: timestamp,
      blocked_by: z.array(z.string()),
      obstacles: z.array(obstacle),
      conflicts: z.array(conflict),
    }),
  ),
  brief: (page) =>
    rows(page, "Nobody is waiting.", ({ agent, paths, blocked_by }) => {
      const where = blocked_by.length > 0 ? `behind ${some(blocked_by)}` : "and is next";
      return `${agent} waits for ${some(paths.map(term))}, ${where}`;
    }),
});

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
