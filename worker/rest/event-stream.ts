import type { Context } from "hono";
import type { Arguments } from "../../contract/call.ts";
import { listEvents } from "../../contract/events.ts";
import type { InputOf } from "../../contract/operation.ts";
import { SOCKET_KEY_PREFIX, SOCKET_PROTOCOL } from "../../contract/sockets.ts";
import { connect, type HonoEnv } from "../access/connection.ts";
import { prepareCall, readInput } from "../project/prepare.ts";
import { askProject, openSocket } from "../project/stub.ts";

/** Hands the client a socket to the object itself, so that nothing stays awake in between. */
export async function streamEvents(c: Context<HonoEnv>, given: Arguments): Promise<Response> {
  const protocols = c.req.header("sec-websocket-protocol")?.split(/\s*,\s*/) ?? [];
  const encoded = protocols.find((protocol) => protocol.startsWith(SOCKET_KEY_PREFIX));
  const token = encoded && Buffer.from(encoded.slice(SOCKET_KEY_PREFIX.length), "base64url");
  const connection = await connect(c, token?.toString());
  const call = await prepareCall(connection, listEvents, readInput(connection, listEvents, given));
  // Whatever would refuse a page refuses the socket, while an HTTP error can still say why.
  await askProject(c.env, { ...call, input: { ...call.input, after: Number.MAX_SAFE_INTEGER } });

  const { project, caller, actor } = call;
  const { after, agent } = call.input as InputOf<typeof listEvents>;
  const webSocket = await openSocket(c.env, { project, caller, actor, after, agent });
  const headers: Record<string, string> = protocols.includes(SOCKET_PROTOCOL)
    ? { "sec-websocket-protocol": SOCKET_PROTOCOL }
    : {};
  return new Response(null, { status: 101, webSocket, headers });
}
