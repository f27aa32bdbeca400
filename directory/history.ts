import { and, eq, inArray, type SQL, sql } from "drizzle-orm";
import { itemsOf } from "../common/sql.ts";
import type { Caller } from "../contract/access.ts";
import type { ProjectRecord } from "../contract/call.ts";
import { inDirectory } from "./database.ts";
import { projects } from "./schema.ts";

function hasId(ids: readonly number[]): SQL {
  return inArray(projects.id, itemsOf(JSON.stringify(ids)));
}

/** The caller's projects whose mail from before the history table may not be in it yet. */
export function projectsToMove(
  env: Env,
  { workspace, projectId }: Caller,
  limit: number,
): Promise<ProjectRecord[]> {
  const scope = projectId === null ? undefined : eq(projects.id, projectId);
  // The constant is written out, or SQLite could not use the partial index.
  const where = and(eq(projects.workspace, workspace), sql`${projects.inHistory} = 0`, scope);
  return inDirectory(env, (db) => db.select().from(projects).where(where).limit(limit));
}

export async function markMoved(env: Env, ids: readonly number[]): Promise<void> {
  await inDirectory(env, (db) => db.update(projects).set({ inHistory: 1 }).where(hasId(ids)));
}

/** The slugs of those of the projects that still exist, by id. */
export async function slugsOf(env: Env, ids: readonly number[]): Promise<Map<number, string>> {
  if (ids.length === 0) return new Map();
  const rows = await inDirectory(env, (db) =>
    db.select({ id: projects.id, slug: projects.slug }).from(projects).where(hasId(ids)),
  );
  return new Map(rows.map(({ id, slug }) => [id, slug]));
}
