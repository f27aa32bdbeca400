import type { Context } from "hono";
import type { Arguments } from "../../contract/call.ts";
import type { Operation } from "../../contract/operation.ts";
import type { HonoEnv } from "../access/connection.ts";
import { prepareCall, readInput } from "../project/prepare.ts";
import { askProject, openSocket } from "../project/stub.ts";
import { connectSocket, upgraded } from "./upgrade.ts";

/** Opens a session's own socket, or with no `session_id`, one that hears of all sessions' changes. */
export async function streamSessions(
  c: Context<HonoEnv>,
  given: Arguments,
  operation: Operation,
): Promise<Response> {
  const connection = await connectSocket(c);
  const call = await prepareCall(connection, operation, readInput(connection, operation, given));
  // Whatever would refuse the call refuses the socket, while an HTTP error can still say why.
  await askProject(c.env, { ...call, input: { ...call.input, limit: 1 } });
  const sessionId = (call.input.session_id as string | undefined) ?? null;
  return upgraded(c, await openSocket(c.env, { project: call.project, sessionId }));
}
