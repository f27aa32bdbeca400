import { createAgentIdentity } from "../contract/agents.ts";
import type { Attaching } from "../contract/attachments.ts";
import type { Answer, Arguments, Call } from "../contract/call.ts";
import { fingerprintOf } from "../contract/idempotency.ts";
import { inputSchemaOf } from "../contract/json-schema.ts";
import { currentRequest } from "../contract/log.ts";
import { contactHandshake, startSession } from "../contract/macros.ts";
import type { Operation } from "../contract/operation.ts";
import { firstOffLimits } from "../directory/keys.ts";
import { withSeed } from "../directory/receipts.ts";
import { authorizeActors, authorizeName, authorizeRole } from "./access/authorize.ts";
import type { Connection } from "./access/connection.ts";
import { repairArguments } from "./arguments/repair.ts";
import { validateArguments } from "./arguments/validate.ts";
import { storeAttachments } from "./project/attachments.ts";
import { refuseBadPathsEarly } from "./project/early-paths.ts";
import { acceptHandshake } from "./project/handshake.ts";
import { resolveProject } from "./project/resolve.ts";
import { askProject } from "./project/stub.ts";
import type { EarlyResponse } from "./waits/early-response.ts";
import { waitFor } from "./waits/wait.ts";
import { workspaceHandlers } from "./workspace/handlers.ts";

/** The arguments that the Worker itself reads, whichever operation has them. */
interface Common extends Arguments {
  project_key?: string;
  human_key?: string;
  git_remote?: string;
  idempotency_key?: string;
  wait_seconds?: number;
  attachments?: Attaching[];
  messages?: { sender_name?: string; attachments?: Attaching[] }[];
}

type WorkspaceHandler = (connection: Connection, input: Arguments, seed: string) => Promise<object>;

/** The one way in for MCP and REST alike. Throws a `MailError` to refuse. */
export async function dispatch(
  connection: Connection,
  operation: Operation,
  given: Arguments,
  response?: EarlyResponse,
): Promise<Answer> {
  const input = readInput(connection, operation, given);
  if (Object.hasOwn(workspaceHandlers, operation.name)) {
    return { json: JSON.stringify(await runInWorkspace(connection, operation, input)) };
  }
  if (operation === startSession) await refuseBadPathsEarly(connection, input);
  const call = await prepareCall(connection, operation, input);
  if (operation === contactHandshake && input.auto_accept) {
    // The target may be in another project. A pin is only a default: a key's scope still holds.
    const unpinned = { ...connection, pin: undefined };
    return acceptHandshake(connection.env, call, (step, args) =>
      prepareCall(unpinned, step, readInput(unpinned, step, args)),
    );
  }
  const files = (input.messages ?? [input]).flatMap(({ attachments }) => attachments ?? []);
  if (files.length > 0) await storeAttachments(connection.env, call, files);
  const answer = await askProject(connection.env, call);
  if (!answer.pending || !input.wait_seconds) return answer;
  const takes = operation.effect !== "read";
  return waitFor(connection, call, { seconds: input.wait_seconds, takes, response });
}

export function readInput({ caller }: Connection, operation: Operation, given: Arguments): Common {
  authorizeRole(caller, operation);
  const schema = inputSchemaOf(operation);
  const repaired = repairArguments(given, schema, operation.ignored);
  const { actor, creates } = operation;
  if (actor && caller.agent !== null && (schema.required?.includes(actor) || creates)) {
    repaired[actor] ??= caller.agent;
  }
  return validateArguments(operation, repaired);
}

function runInWorkspace(
  connection: Connection,
  { name }: Operation,
  { idempotency_key: idempotencyKey, ...input }: Common,
): Promise<object> {
  const handler = workspaceHandlers[name as keyof typeof workspaceHandlers] as WorkspaceHandler;
  const retry =
    idempotencyKey === undefined
      ? undefined
      : { keyId: connection.caller.keyId, idempotencyKey, fingerprint: fingerprintOf(name, input) };
  return withSeed(connection.env, retry, (seed) => handler(connection, input, seed));
}

export async function prepareCall(
  connection: Connection,
  operation: Operation,
  { project_key, human_key, git_remote, idempotency_key, wait_seconds: _, ...input }: Common,
): Promise<Call> {
  const { env, caller } = connection;
  const named = operation.actor && (input[operation.actor] as string | undefined);
  const actor = named ?? caller.agent ?? undefined;
  const actors = [actor, ...(input.messages ?? []).map(({ sender_name }) => sender_name)].filter(
    (name) => name !== undefined,
  );
  for (const name of actors) authorizeName(caller, name);
  const { project, root, warnings } = await resolveProject(connection, {
    key: project_key ?? human_key,
    remote: git_remote,
    create: operation.creates?.includes("project"),
  });
  // A hint is only a wish. If it is off limits the call acts as nobody, and is given another name.
  const isHint = operation === createAgentIdentity && caller.agent === null;
  const denied = isHint && (await firstOffLimits(env, caller, project, actors)) !== undefined;
  if (!isHint) await authorizeActors(connection, project, actors);
  return {
    operation: operation.name,
    input,
    idempotencyKey: idempotency_key,
    actor: denied ? undefined : actor,
    caller,
    project,
    root,
    warnings,
    requestId: currentRequest.getStore()?.request_id,
  };
}
