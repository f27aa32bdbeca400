import type { Context } from "hono";
import type { Arguments, Call, SocketRequest } from "../../contract/call.ts";
import type { listEvents } from "../../contract/events.ts";
import type { InputOf, Operation } from "../../contract/operation.ts";
import type { AnyOperation } from "../../contract/operations.ts";
import { SOCKET_KEY_PREFIX, SOCKET_PROTOCOL } from "../../contract/sockets.ts";
import { connect, type HonoEnv } from "../access/connection.ts";
import { prepareCall, readInput } from "../project/prepare.ts";
import { askProject, openSocket } from "../project/stub.ts";

interface Stream {
  /** Arguments that make the call cheap. It is made first, while an HTTP error can still say why it is refused. */
  trial?: Arguments;
  request(call: Call): SocketRequest;
}

const events: Stream = {
  trial: { after: Number.MAX_SAFE_INTEGER },
  request({ project, caller, actor, input }) {
    const { after, agent } = input as InputOf<typeof listEvents>;
    return { project, caller, actor, after, agent };
  },
};

/** A session's own socket, or with no `session_id`, one that hears of all sessions' changes. */
const sessions: Stream = {
  trial: { limit: 1 },
  request: ({ project, input }) => ({
    project,
    sessionId: (input.session_id as string | undefined) ?? null,
  }),
};

/** Says when the call is worth making. */
const wakeUps: Stream = {
  request: ({ project, caller, actor, input }) => ({
    project,
    listener: { caller, actor },
    queue: input.queue as string | undefined,
  }),
};

/** The operations whose route also takes a WebSocket upgrade. */
export const streams: Readonly<Record<string, Stream>> = {
  list_events: events,
  watch_news: sessions,
  list_sessions: sessions,
  wait_for_mail: wakeUps,
  claim_task: wakeUps,
} satisfies Partial<Record<AnyOperation["name"], Stream>>;

/** Hands the client a socket to the object itself, so that nothing stays awake in between. */
export async function openStream(
  c: Context<HonoEnv>,
  operation: Operation,
  given: Arguments,
  { trial, request }: Stream,
): Promise<Response> {
  // A browser can't set headers, so its key comes as a subprotocol.
  const protocols = c.req.header("sec-websocket-protocol")?.split(/\s*,\s*/) ?? [];
  const encoded = protocols.find((protocol) => protocol.startsWith(SOCKET_KEY_PREFIX));
  const token = encoded && Buffer.from(encoded.slice(SOCKET_KEY_PREFIX.length), "base64url");
  const connection = await connect(c, token?.toString());
  const call = await prepareCall(connection, operation, readInput(connection, operation, given));
  if (trial) await askProject(c.env, { ...call, input: { ...call.input, ...trial } });
  const webSocket = await openSocket(c.env, request(call));
  const headers: Record<string, string> = protocols.includes(SOCKET_PROTOCOL)
    ? { "sec-websocket-protocol": SOCKET_PROTOCOL }
    : {};
  return new Response(null, { status: 101, webSocket, headers });
}
