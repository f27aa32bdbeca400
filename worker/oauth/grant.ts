import { type Caller, ROOT_KEY_ID } from "../../contract/access.ts";
import { extendApp, insertApp, isKnownApp } from "../../directory/apps.ts";
import { callerOfKey, rootMarkOf } from "../../directory/keys.ts";

export const IDLE_GRANT_SECONDS = 30 * 24 * 3600;

/** What the user took away from the key on the consent page. */
export interface Narrowing {
  projectId: number | null;
  agent: string | null;
  readOnly: boolean;
}

/** What the library keeps, encrypted, behind a client's tokens. It names a key and holds none. */
export interface Grant extends Narrowing {
  keyId: string;
  rootMark?: string;
  /** How lists name the app. Grants stored by version 0.1.0 have none. */
  appName?: string;
}

/** A grant as the library hands it back, with the ids that it gave it. */
export interface Issued {
  grant: Grant;
  grantId: string;
  clientId: string;
}

export function grantFrom(env: Env, { keyId }: Caller, narrowing: Narrowing): Grant {
  return { keyId, ...narrowing, ...(keyId === ROOT_KEY_ID && { rootMark: rootMarkOf(env) }) };
}

/** The key's own bounds win, so that no grant is wider than its key whatever it says. */
export function narrow(key: Caller, { projectId, agent, readOnly }: Narrowing): Caller {
  return {
    ...key,
    role: readOnly || key.role === "read" ? "read" : "write",
    projectId: key.projectId ?? projectId,
    agent: key.agent ?? agent,
  };
}

function appIdOf({ grantId }: Issued): string {
  return `app_${grantId}`;
}

function idleEndMs(): number {
  return Date.now() + IDLE_GRANT_SECONDS * 1000;
}

/**
 * Undefined once the app or the key behind it is revoked. The first time that a grant is seen, it
 * is entered in the directory, where admins can list and revoke it.
 */
export async function callerOfGrant(env: Env, issued: Issued): Promise<Caller | undefined> {
  const { grant, clientId } = issued;
  if (grant.keyId === ROOT_KEY_ID && grant.rootMark !== rootMarkOf(env)) return undefined;
  const key = await callerOfKey(env, grant.keyId);
  if (!key) return undefined;
  const id = appIdOf(issued);
  const caller = { ...narrow(key, grant), keyId: id };
  if (await callerOfKey(env, id)) return caller;
  if (await isKnownApp(env, id)) return undefined;
  const { workspace, projectId, agent, role } = caller;
  await insertApp(env, {
    id,
    name: grant.appName ?? `OAuth client ${clientId.slice(0, 80)}`,
    workspace,
    projectId,
    agent,
    role,
    approvedBy: grant.keyId,
    rootMark: grant.rootMark ?? null,
    expiresAtMs: idleEndMs(),
  });
  return caller;
}

/** Called whenever the app gets new tokens. False if it may have none. */
export async function renewGrant(env: Env, issued: Issued): Promise<boolean> {
  if (!(await callerOfGrant(env, issued))) return false;
  await extendApp(env, appIdOf(issued), idleEndMs());
  return true;
}
