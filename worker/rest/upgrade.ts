import type { Context } from "hono";
import { SOCKET_KEY_PREFIX, SOCKET_PROTOCOL } from "../../contract/sockets.ts";
import { type Connection, connect, type HonoEnv } from "../access/connection.ts";

function protocolsOf({ req }: Context<HonoEnv>): string[] {
  return req.header("sec-websocket-protocol")?.split(/\s*,\s*/) ?? [];
}

/** Authenticates a WebSocket upgrade, whose key may come as a subprotocol. */
export function connectSocket(c: Context<HonoEnv>): Promise<Connection> {
  const encoded = protocolsOf(c).find((protocol) => protocol.startsWith(SOCKET_KEY_PREFIX));
  const token = encoded && Buffer.from(encoded.slice(SOCKET_KEY_PREFIX.length), "base64url");
  return connect(c, token?.toString());
}

export function upgraded(c: Context<HonoEnv>, webSocket: WebSocket): Response {
  const headers: Record<string, string> = protocolsOf(c).includes(SOCKET_PROTOCOL)
    ? { "sec-websocket-protocol": SOCKET_PROTOCOL }
    : {};
  return new Response(null, { status: 101, webSocket, headers });
}
