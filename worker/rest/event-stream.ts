import type { Context } from "hono";
import type { Arguments } from "../../contract/call.ts";
import { listEvents } from "../../contract/events.ts";
import type { InputOf } from "../../contract/operation.ts";
import type { HonoEnv } from "../access/connection.ts";
import { prepareCall, readInput } from "../project/prepare.ts";
import { askProject, openSocket } from "../project/stub.ts";
import { connectSocket, upgraded } from "./upgrade.ts";

/** Hands the client a socket to the object itself, so that nothing stays awake in between. */
export async function streamEvents(c: Context<HonoEnv>, given: Arguments): Promise<Response> {
  const connection = await connectSocket(c);
  const call = await prepareCall(connection, listEvents, readInput(connection, listEvents, given));
  // Whatever would refuse a page refuses the socket, while an HTTP error can still say why.
  await askProject(c.env, { ...call, input: { ...call.input, after: Number.MAX_SAFE_INTEGER } });

  const { project, caller, actor } = call;
  const { after, agent } = call.input as InputOf<typeof listEvents>;
  const webSocket = await openSocket(c.env, { project, caller, actor, after, agent });
  return upgraded(c, webSocket);
}
