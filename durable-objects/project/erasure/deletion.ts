import { logFailure } from "../../../common/log.ts";
import type { ProjectRecord } from "../../../contract/call.ts";
import { type ErrorBody, MailError } from "../../../contract/errors.ts";
import { socketCloseCodes } from "../../../contract/sockets.ts";
import { type Deleter, forgetProject } from "../../../directory/deletions.ts";
import { clearHistory } from "../../../history/write.ts";

const TOMBSTONE = "deleted";
/** Long enough for any write to D1 or R2 that was in flight at the deletion to have landed. */
const SETTLE_MS = 120_000;
const RETRY_MS = 60_000;
/** The alarm takes over this soon if the call that began the deletion is cut off. */
const TAKE_OVER_MS = 1000;
/** Within the 50 D1 queries that the free plan allows one call. */
const ROUNDS_PER_RUN = 40;

/** `deleter` is dropped once the project has left the directory. */
export type DoomedProject = ProjectRecord & { deleter?: Deleter };

interface Tombstone {
  project: DoomedProject;
  deletedAtMs: number;
  /** The object's own storage has yet to be emptied. */
  hasTables?: true;
}

/** A deleted project's object keeps only this mark, so that a stale cache can't bring it back. */
export function isDeleted(storage: DurableObjectStorage): boolean {
  return storage.kv.get(TOMBSTONE) !== undefined;
}

export function gone({ slug }: ProjectRecord): { error: ErrorBody } {
  return {
    error: new MailError("NOT_FOUND", `Project '${slug}' not found: it was deleted.`).toJSON(),
  };
}

/** From now on the project is gone, whatever happens next. `cleanUp` does the rest. */
export async function markDeleted(ctx: DurableObjectState, project: DoomedProject): Promise<void> {
  for (const socket of ctx.getWebSockets())
    socket.close(socketCloseCodes.notAllowed, "The project was deleted.");
  const tombstone: Tombstone = { project, deletedAtMs: Date.now(), hasTables: true };
  ctx.storage.kv.put(TOMBSTONE, tombstone);
  await ctx.storage.setAlarm(Date.now() + TAKE_OVER_MS);
}

/** A crash between these two steps loses the tombstone, so the other stores are cleared first. */
function wipe(ctx: DurableObjectState, tombstone: Tombstone): Promise<void> {
  return ctx.blockConcurrencyWhile(async () => {
    const emptied = ctx.storage.deleteAll();
    ctx.storage.kv.put(TOMBSTONE, tombstone);
    await emptied;
  });
}

async function clearBucket(env: Env, { uid }: ProjectRecord): Promise<boolean> {
  const { objects } = await env.ARCHIVE.list({ prefix: `${uid}/` });
  if (objects.length > 0) await env.ARCHIVE.delete(objects.map(({ key }) => key));
  return objects.length > 0;
}

async function clearDirectory(env: Env, { deleter, ...project }: DoomedProject): Promise<false> {
  if (deleter) await forgetProject(env, project, deleter);
  return false;
}

/** Whether the store was emptied in this run. Undefined if it failed. */
async function emptied(clearSome: () => Promise<boolean>): Promise<boolean | undefined> {
  try {
    for (let round = 0; round < ROUNDS_PER_RUN; round += 1) if (!(await clearSome())) return true;
    return false;
  } catch (error) {
    logFailure("deletion.failed", error);
    return undefined;
  }
}

/** Removes a deleted project from the directory, the history, R2 and its object, and sets the alarm until that is done for good. */
export async function cleanUp(ctx: DurableObjectState, env: Env): Promise<void> {
  const { storage } = ctx;
  const { project, deletedAtMs, hasTables } = storage.kv.get(TOMBSTONE) as Tombstone;
  const startedAtMs = Date.now();
  const results = await Promise.all([
    emptied(() => clearDirectory(env, project)),
    emptied(() => clearHistory(env, project)),
    emptied(() => clearBucket(env, project)),
  ]);
  const [isUnlisted] = results;
  if (hasTables && isUnlisted) await wipe(ctx, { project, deletedAtMs });
  if (results.includes(undefined)) await storage.setAlarm(Date.now() + RETRY_MS);
  else if (results.includes(false)) await storage.setAlarm(Date.now());
  else if (startedAtMs < deletedAtMs + SETTLE_MS) await storage.setAlarm(deletedAtMs + SETTLE_MS);
}
