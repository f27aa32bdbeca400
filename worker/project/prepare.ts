import { currentRequest } from "../../common/log.ts";
import type { Attaching } from "../../contract/attachments.ts";
import type { Arguments, Call } from "../../contract/call.ts";
import { inputSchemaOf } from "../../contract/json-schema.ts";
import type { Operation } from "../../contract/operation.ts";
import { firstOffLimits } from "../../directory/keys.ts";
import { authorizeActors, authorizeName, authorizeRole } from "../access/authorize.ts";
import type { Connection } from "../access/connection.ts";
import { repairArguments } from "../arguments/repair.ts";
import { validateArguments } from "../arguments/validate.ts";
import { resolveProject } from "./resolve.ts";

/** The arguments that the Worker itself reads, whichever operation has them. */
export interface Common extends Arguments {
  project_key?: string;
  human_key?: string;
  git_remote?: string;
  idempotency_key?: string;
  wait_seconds?: number;
  attachments?: Attaching[];
  messages?: { sender_name?: string; attachments?: Attaching[] }[];
}

export function readInput(
  { caller, session }: Connection,
  operation: Operation,
  given: Arguments,
): Common {
  authorizeRole(caller, operation);
  const schema = inputSchemaOf(operation);
  const repaired = repairArguments(given, schema, operation.ignored);
  const { actor, creates } = operation;
  if (actor && caller.agent !== null && (schema.required?.includes(actor) || creates)) {
    repaired[actor] ??= caller.agent;
  }
  if (session?.agent) {
    // A hint asks for a new agent, so the session's own name is no default for it.
    const names = creates && actor && !operation.actorIsHint ? [actor] : [];
    const { agent, program, model } = session;
    const defaults: Arguments = { [actor ?? "agent_name"]: agent, program, model };
    for (const field of [...names, ...(schema.required ?? [])]) {
      if (Object.hasOwn(defaults, field)) repaired[field] ??= defaults[field];
    }
  }
  const input = validateArguments(operation, repaired);
  if (input.mark_read) authorizeRole(caller, { ...operation, name: "mark_read", role: "write" });
  return input;
}

export async function prepareCall(
  connection: Connection,
  operation: Operation,
  { project_key, human_key, git_remote, idempotency_key, wait_seconds, ...input }: Common,
): Promise<Call> {
  const { env, caller, session } = connection;
  const named = operation.actor && (input[operation.actor] as string | undefined);
  const implied = operation.actorIsHint ? undefined : session?.agent;
  const actor = named ?? caller.agent ?? implied;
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
  const isHint = operation.actorIsHint && caller.agent === null;
  const denied = isHint && (await firstOffLimits(env, caller, project, actors)) !== undefined;
  if (!isHint) await authorizeActors(connection, project, actors);
  return {
    operation: operation.name,
    input,
    idempotencyKey: idempotency_key,
    actor: denied ? undefined : actor,
    actorIsImplied: named === undefined,
    sessionId: session?.id,
    caller,
    project,
    root,
    warnings,
    mayWait: Boolean(wait_seconds),
    fit: connection.fit,
    requestId: currentRequest.getStore()?.request_id,
  };
}
