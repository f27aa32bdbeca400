import type { Context } from "hono";
import type { Arguments } from "../../contract/call.ts";
import type { Operation } from "../../contract/operation.ts";
import type { HonoEnv } from "../access/connection.ts";
import { prepareCall, readInput } from "../project/prepare.ts";
import { openSocket } from "../project/stub.ts";
import { connectSocket, upgraded } from "./upgrade.ts";

/** Opens a socket that says when this call is worth making, to a caller that may make it. */
export async function streamWakeUps(
  c: Context<HonoEnv>,
  given: Arguments,
  operation: Operation,
): Promise<Response> {
  const connection = await connectSocket(c);
  const input = readInput(connection, operation, given);
  const { project, caller, actor } = await prepareCall(connection, operation, input);
  const queue = input.queue as string | undefined;
  return upgraded(c, await openSocket(c.env, { project, listener: { caller, actor }, queue }));
}
