import { z } from "zod";
import { id, isoTime, limited, plainName, timestamp } from "./fields.ts";
import { importance } from "./mail.ts";
import { defineOperation } from "./operation.ts";
import { heard, inSession, names, sessionOperation, sessionWrite } from "./sessions.ts";

// What a session is told without having asked.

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
  notice_ids: z.array(z.string()).describe("To pass as heard, once the model has the notices."),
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
  description: "Get what a session has yet to be told. It comes again until it is acknowledged.",
  route: ["POST", "/v1/projects/{project}/sessions/{session_id}/news"],
  input: {
    ...inSession,
    told: limited(z.array(z.object({ agent: plainName, ts: isoTime })), "paths").default([]),
    heard,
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
