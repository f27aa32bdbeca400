import type { Context } from "hono";
import type { Arguments } from "../../contract/call.ts";
import type { AnyOperation } from "../../contract/operations.ts";
import type { HonoEnv } from "../access/connection.ts";
import { streamEvents } from "./event-stream.ts";

type OpenStream = (c: Context<HonoEnv>, given: Arguments) => Promise<Response>;

/** The operations whose route also takes a WebSocket upgrade. */
export const streams: Readonly<Record<string, OpenStream>> = {
  list_events: streamEvents,
} satisfies Partial<Record<AnyOperation["name"], OpenStream>>;
