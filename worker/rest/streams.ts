import type { Context } from "hono";
import type { Arguments } from "../../contract/call.ts";
import type { Operation } from "../../contract/operation.ts";
import type { AnyOperation } from "../../contract/operations.ts";
import type { HonoEnv } from "../access/connection.ts";
import { streamEvents } from "./event-stream.ts";
import { streamWakeUps } from "./listener-stream.ts";
import { streamSessions } from "./session-stream.ts";

type OpenStream = (
  c: Context<HonoEnv>,
  given: Arguments,
  operation: Operation,
) => Promise<Response>;

/** The operations whose route also takes a WebSocket upgrade. */
export const streams: Readonly<Record<string, OpenStream>> = {
  list_events: streamEvents,
  watch_news: streamSessions,
  list_sessions: streamSessions,
  wait_for_mail: streamWakeUps,
  claim_task: streamWakeUps,
} satisfies Partial<Record<AnyOperation["name"], OpenStream>>;
