import { and, asc, eq, gt, isNull } from "drizzle-orm";
import type { ProjectRecord } from "../contract/call.ts";
import { forgetCached, inDirectory } from "./database.ts";
import { aliases, deletions, keys, projects } from "./schema.ts";

export type Deletion = Omit<typeof deletions.$inferSelect, "id">;

export type Deleter = Pick<Deletion, "keyId" | "seed">;

/** Removes a project from the directory, revokes its keys and records who did it, all at once. */
export async function forgetProject(
  env: Env,
  project: ProjectRecord,
  { keyId, seed }: Deleter,
): Promise<Deletion> {
  const { id, workspace, slug } = project;
  const deletion = { workspace, slug, keyId, seed, deletedAtMs: Date.now() };
  await inDirectory(env, (db) =>
    db.batch([
      db.delete(aliases).where(and(eq(aliases.workspace, workspace), eq(aliases.projectId, id))),
      db
        .update(keys)
        .set({ revokedAtMs: deletion.deletedAtMs })
        .where(
          and(eq(keys.workspace, workspace), eq(keys.projectId, id), isNull(keys.revokedAtMs)),
        ),
      db.delete(projects).where(eq(projects.id, id)),
      db.insert(deletions).values(deletion).onConflictDoNothing(),
    ]),
  );
  forgetCached();
  return (await deletionBy(env, seed)) ?? deletion;
}

export function deletionBy(env: Env, seed: string): Promise<Deletion | undefined> {
  return inDirectory(env, (db) =>
    db.select().from(deletions).where(eq(deletions.seed, seed)).get(),
  );
}

export function deletionsAfter(
  env: Env,
  workspace: string,
  afterId: number,
  limit: number,
): Promise<(Deletion & { id: number })[]> {
  const where = and(eq(deletions.workspace, workspace), gt(deletions.id, afterId));
  return inDirectory(env, (db) =>
    db.select().from(deletions).where(where).orderBy(asc(deletions.id)).limit(limit),
  );
}
