import { boundOf, rowsToRead, takePage } from "../../common/page.ts";
import { type Caller, ROOT_KEY_ID } from "../../contract/access.ts";
import { MailError, quoted } from "../../contract/errors.ts";
import type * as contract from "../../contract/keys.ts";
import type { InputOf, ResultOf } from "../../contract/operation.ts";
import { toTimestamp, toTimestampOrNull } from "../../contract/time.ts";
import {
  insertKey,
  keyById,
  keysAfter,
  type ListedKey,
  markRevoked,
  revokedAtMsOf,
} from "../../directory/keys.ts";
import { authorizeName, forbidden } from "../access/authorize.ts";
import type { Connection } from "../access/connection.ts";
import { resolveProject } from "../project/resolve.ts";

type KeyView = ResultOf<typeof contract.revokeKey>;

function keyView(listed: ListedKey, caller: Caller): KeyView {
  const { key, slug, approver } = listed;
  const { id, name, workspace, agent, role, approvedBy } = key;
  return {
    id,
    kind: approvedBy === null ? "key" : "app",
    name,
    workspace,
    project: slug,
    ...(slug === null && key.projectId !== null && { project_deleted: true }),
    agent,
    role,
    created_ts: toTimestamp(key.createdAtMs),
    revoked_ts: toTimestampOrNull(revokedAtMsOf(listed)),
    last_used_ts: toTimestampOrNull(key.usedAtMs),
    current: id === caller.keyId,
    ...(approvedBy !== null && {
      approved_by: { id: approvedBy, name: approver?.name ?? "root token" },
    }),
  };
}

async function requireKey({ env, caller }: Connection, id: string): Promise<KeyView> {
  const found = await keyById(env, caller, id);
  if (found) return keyView(found, caller);
  throw new MailError("NOT_FOUND", `Key ${quoted(id)} not found. GET /v1/keys lists the ids.`);
}

/** Without `project` or `agent`, the new key gets the same limits as the key that makes it. */
export async function createKey(
  connection: Connection,
  input: InputOf<typeof contract.createKey>,
  seed: string,
): Promise<ResultOf<typeof contract.createKey>> {
  const { env, caller } = connection;
  const { name, role, workspace = caller.workspace } = input;
  if (workspace !== caller.workspace && caller.keyId !== ROOT_KEY_ID) {
    throw forbidden("Only the root token makes keys for another workspace.");
  }
  const agent = input.agent ?? caller.agent;
  if (agent !== null) authorizeName({ ...caller, role }, agent);
  const inWorkspace = { ...connection, caller: { ...caller, workspace } };
  const projectId =
    input.project === undefined && connection.pin === undefined
      ? caller.projectId
      : (await resolveProject(inWorkspace, { key: input.project })).project.id;
  const { id, token } = await insertKey(env, seed, { name, workspace, projectId, agent, role });
  return { ...(await requireKey(connection, id)), token };
}

export async function listKeys(
  { env, caller }: Connection,
  { limit, cursor = "" }: InputOf<typeof contract.listKeys>,
): Promise<ResultOf<typeof contract.listKeys>> {
  return takePage(await keysAfter(env, caller, cursor, rowsToRead(limit)), {
    limit,
    view: (listed) => keyView(listed, caller),
    bytes: ({ key, approver }) => boundOf(key.name, approver?.name ?? ""),
    next: ({ key }) => ({ cursor: key.id }),
  });
}

export async function revokeKey(
  connection: Connection,
  { id }: InputOf<typeof contract.revokeKey>,
): Promise<KeyView> {
  await markRevoked(connection.env, connection.caller, id);
  return requireKey(connection, id);
}
