import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import { and, asc, eq, gt, isNotNull, isNull, ne, or, type SQL, sql } from "drizzle-orm";
import { alias } from "drizzle-orm/sqlite-core";
import {
  type Caller,
  DEFAULT_WORKSPACE,
  hasRole,
  nameKey,
  ROOT_KEY_ID,
} from "../contract/access.ts";
import type { Call } from "../contract/call.ts";
import { cached, forgetCached, inDirectory } from "./database.ts";
import { keys, projects } from "./schema.ts";

export type KeyRow = typeof keys.$inferSelect;
export interface ListedKey {
  key: KeyRow;
  slug: string | null;
  /** For an app, the key that approved it. Null for the root token. */
  approver: Pick<KeyRow, "name" | "revokedAtMs"> | null;
}

/** Each note of a key's last use is a billed write, so it is made only this often. */
const USE_PRECISION_MS = 10 * 60_000;

const approver = alias(keys, "approver");

const root: Caller = {
  keyId: ROOT_KEY_ID,
  workspace: DEFAULT_WORKSPACE,
  role: "admin",
  projectId: null,
  agent: null,
  verified: false,
};

/** Tokens are 256 random bits, so a fast hash is enough. */
function hashOf(token: string): Buffer {
  return createHash("sha256").update(token).digest();
}

/** The root token can't be revoked, only replaced, so the apps that it approves say which it was. */
export function rootMarkOf(env: Env): string {
  return createHmac("sha256", env.AGENT_MAIL_TOKEN ?? "")
    .update("oauth grant")
    .digest("hex");
}

/** False for an app that stopped refreshing, or whose root token was replaced. */
function hasNotLapsed(env: Env): SQL | undefined {
  return and(
    or(isNull(keys.expiresAtMs), gt(keys.expiresAtMs, Date.now())),
    or(isNull(keys.rootMark), eq(keys.rootMark, rootMarkOf(env))),
  );
}

/** An app is revoked along with the key that approved it. */
export function revokedAtMsOf({ key, approver }: ListedKey): number | null {
  return key.revokedAtMs ?? approver?.revokedAtMs ?? null;
}

async function noteUse(env: Env, { id, usedAtMs }: KeyRow): Promise<void> {
  if (Date.now() - (usedAtMs ?? 0) < USE_PRECISION_MS) return;
  await inDirectory(env, (db) =>
    db.update(keys).set({ usedAtMs: Date.now() }).where(eq(keys.id, id)),
  ).catch(() => {
    // The failure is logged. A directory that takes no writes must not lock every key out.
  });
}

async function liveCaller(env: Env, where: SQL): Promise<Caller | undefined> {
  const [found] = await select(env, root, where, 1);
  if (!found || revokedAtMsOf(found) !== null) return undefined;
  await noteUse(env, found.key);
  const { id: keyId, workspace, role, projectId, agent, approvedBy } = found.key;
  const verified = agent !== null && approvedBy === null;
  return { keyId, workspace, role, projectId, agent, verified };
}

/** For whatever outlives one request, such as a socket or a wait. Undefined once it is revoked. */
export async function callerOfKey(env: Env, keyId: string): Promise<Caller | undefined> {
  if (keyId === ROOT_KEY_ID) return root;
  return cached(`key ${keyId}`, () => liveCaller(env, eq(keys.id, keyId)));
}

export function isRootToken(env: Env, token: string): boolean {
  return !!env.AGENT_MAIL_TOKEN && timingSafeEqual(hashOf(token), hashOf(env.AGENT_MAIL_TOKEN));
}

export function callerOfToken(env: Env, token: string): Promise<Caller | undefined> {
  return cached(`token ${token}`, async () => {
    if (isRootToken(env, token)) return root;
    return liveCaller(env, eq(keys.tokenHash, hashOf(token).toString("hex")));
  });
}

/** A project, or with no id, every project of a workspace. */
export interface Reach {
  workspace: string;
  id: number | null;
}

/** The first of `names` that has a write key of its own, which then keeps shared keys from acting as it. */
export async function firstOffLimits(
  env: Env,
  caller: Caller,
  project: Reach,
  names: readonly string[],
): Promise<string | undefined> {
  if (names.length === 0 || caller.verified || hasRole(caller, "admin")) return undefined;
  const bound = await boundAgents(env, project);
  return names.find((name) => bound.has(nameKey(name)));
}

function boundAgents(env: Env, project: Reach): Promise<ReadonlySet<string>> {
  return cached(`bound ${project.workspace} ${project.id}`, async () => {
    const rows = await inDirectory(env, (db) =>
      db
        .selectDistinct({ agent: keys.agent })
        .from(keys)
        .where(
          and(
            eq(keys.workspace, project.workspace),
            or(
              isNull(keys.projectId),
              project.id === null ? undefined : eq(keys.projectId, project.id),
            ),
            isNotNull(keys.agent),
            isNull(keys.revokedAtMs),
            // An agent could not go on working with a key that only reads, or with an app's grant.
            ne(keys.role, "read"),
            isNull(keys.approvedBy),
          ),
        ),
    );
    return new Set(rows.map(({ agent }) => nameKey(agent ?? "")));
  });
}

/**
 * Stores a key whose id and token follow from `seed` and the root token, so that a retry with
 * the same seed gives the same token although only its hash is kept.
 */
export async function insertKey(
  env: Env,
  seed: string,
  scope: Pick<KeyRow, "name" | "workspace" | "projectId" | "agent" | "role">,
): Promise<{ id: string; token: string }> {
  const id = `key_${hashOf(seed).toString("hex", 0, 10)}`;
  const secret = createHmac("sha256", env.AGENT_MAIL_TOKEN ?? "").update(seed);
  const token = `am_${secret.digest("base64url")}`;
  const tokenHash = hashOf(token).toString("hex");
  await inDirectory(env, (db) =>
    db
      .insert(keys)
      .values({ id, tokenHash, ...scope, createdAtMs: Date.now() })
      .onConflictDoUpdate({ target: keys.id, set: { tokenHash } }),
  );
  forgetCached();
  return { id, token };
}

/** The keys that an admin may see and revoke: those no wider than its own. */
function withinScopeOf({ keyId, workspace, projectId, agent }: Caller): SQL | undefined {
  if (keyId === ROOT_KEY_ID) return undefined;
  return and(
    eq(keys.workspace, workspace),
    projectId === null ? undefined : eq(keys.projectId, projectId),
    agent === null ? undefined : sql`lower(${keys.agent}) = ${nameKey(agent)}`,
  );
}

function select(env: Env, caller: Caller, where: SQL, limit: number): Promise<ListedKey[]> {
  return inDirectory(env, (db) =>
    db
      .select({
        key: keys,
        slug: projects.slug,
        approver: { name: approver.name, revokedAtMs: approver.revokedAtMs },
      })
      .from(keys)
      .leftJoin(approver, eq(approver.id, keys.approvedBy))
      .leftJoin(projects, eq(projects.id, keys.projectId))
      .where(and(where, hasNotLapsed(env), withinScopeOf(caller)))
      .orderBy(asc(keys.id))
      .limit(limit),
  );
}

export function keysAfter(
  env: Env,
  caller: Caller,
  afterId: string,
  limit: number,
): Promise<ListedKey[]> {
  return select(env, caller, gt(keys.id, afterId), limit);
}

export async function keyById(
  env: Env,
  caller: Caller,
  id: string,
): Promise<ListedKey | undefined> {
  return (await select(env, caller, eq(keys.id, id), 1))[0];
}

export async function markRevoked(env: Env, caller: Caller, id: string): Promise<void> {
  await inDirectory(env, (db) =>
    db
      .update(keys)
      .set({ revokedAtMs: Date.now() })
      .where(and(eq(keys.id, id), isNull(keys.revokedAtMs), withinScopeOf(caller))),
  );
  forgetCached();
}

/** Checked before a socket or a wait, which outlive their request's checks, gives out more. */
export async function isStillAllowed(
  env: Env,
  { caller, project, actor }: Pick<Call, "caller" | "project" | "actor">,
): Promise<boolean> {
  if (!(await callerOfKey(env, caller.keyId))) return false;
  return !(await firstOffLimits(env, caller, project, actor === undefined ? [] : [actor]));
}
