import { fingerprintOf } from "../common/idempotency.ts";
import type { Answer, Arguments } from "../contract/call.ts";
import { type Operation, writes } from "../contract/operation.ts";
import { withSeed } from "../directory/receipts.ts";
import type { Connection } from "./access/connection.ts";
import { storeAttachments } from "./project/attachments.ts";
import { interceptors } from "./project/interceptors.ts";
import { type Common, prepareCall, readInput } from "./project/prepare.ts";
import { askProject } from "./project/stub.ts";
import type { EarlyResponse } from "./waits/early-response.ts";
import { waitFor } from "./waits/wait.ts";
import { workspaceHandlers } from "./workspace/handlers.ts";

type WorkspaceHandler = (connection: Connection, input: Arguments, seed: string) => Promise<object>;

/** The one way in for MCP and REST alike. Throws a `MailError` to refuse. */
export async function dispatch(
  connection: Connection,
  operation: Operation,
  given: Arguments,
  response?: EarlyResponse,
): Promise<Answer> {
  return dispatchInput(connection, operation, readInput(connection, operation, given), response);
}

/** For input that `readInput` has checked. */
export async function dispatchInput(
  connection: Connection,
  operation: Operation,
  input: Common,
  response?: EarlyResponse,
): Promise<Answer> {
  if (Object.hasOwn(workspaceHandlers, operation.name)) {
    return { json: JSON.stringify(await runInWorkspace(connection, operation, input)) };
  }
  const run = (): Promise<Answer> => runInProject(connection, operation, input, response);
  return interceptors[operation.name]?.(connection, input, run) ?? run();
}

async function runInProject(
  connection: Connection,
  operation: Operation,
  input: Common,
  response: EarlyResponse | undefined,
): Promise<Answer> {
  const call = await prepareCall(connection, operation, input);
  const files = (input.messages ?? [input]).flatMap(({ attachments }) => attachments ?? []);
  if (files.length > 0) await storeAttachments(connection.env, call, files);
  if (!input.wait_seconds) return askProject(connection.env, call);
  const takes = writes(operation, input);
  return waitFor(connection, call, { seconds: input.wait_seconds, takes, response });
}

function runInWorkspace(
  connection: Connection,
  { name }: Operation,
  { idempotency_key: idempotencyKey, ...input }: Common,
): Promise<object> {
  const handler = workspaceHandlers[name as keyof typeof workspaceHandlers] as WorkspaceHandler;
  // The pin says which project is meant, as an argument would.
  const asked = { ...input, pin: connection.pin };
  const retry =
    idempotencyKey === undefined
      ? undefined
      : { keyId: connection.caller.keyId, idempotencyKey, fingerprint: fingerprintOf(name, asked) };
  return withSeed(connection.env, retry, (seed) => handler(connection, input, seed));
}
