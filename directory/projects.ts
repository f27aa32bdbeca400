import {
  and,
  asc,
  eq,
  getTableColumns,
  gt,
  inArray,
  isNull,
  min,
  notExists,
  or,
  type SQL,
  type SQLWrapper,
  sql,
} from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import type { DrizzleD1Database } from "drizzle-orm/d1";
import { QueryBuilder } from "drizzle-orm/sqlite-core";
import type { Caller } from "../contract/access.ts";
import type { ProjectRecord } from "../contract/call.ts";
import { cached, forgetCached, inDirectory } from "./database.ts";
import { type ProjectKey, slugOf, suffixedSlugOf } from "./project-key.ts";
import { aliases, projects } from "./schema.ts";

const DEFAULT_HISTORY = "HISTORY";

export type DirectoryProject = typeof projects.$inferSelect;

function select(env: Env, where: SQL | undefined, limit = 10): Promise<DirectoryProject[]> {
  return inDirectory(env, (db) =>
    db.select().from(projects).where(where).orderBy(asc(projects.id)).limit(limit),
  );
}

const query = new QueryBuilder();

function aliased(workspace: string, alias: string): SQLWrapper {
  return query
    .select({ id: aliases.projectId })
    .from(aliases)
    .where(and(eq(aliases.workspace, workspace), eq(aliases.alias, alias)));
}

function idsWhere(condition: SQL | undefined): SQLWrapper {
  return query.select({ id: projects.id }).from(projects).where(condition);
}

/** Whether a key names the project. A name that is a slug always means that project. */
function isNamedBy(workspace: string, { kind, canonical }: ProjectKey): SQL | undefined {
  const column = kind === "name" ? projects.slug : projects.remote;
  return or(
    inArray(projects.id, aliased(workspace, canonical)),
    and(eq(projects.workspace, workspace), eq(column, canonical)),
  );
}

/** Whether no project has this key yet. */
function isUnclaimed(workspace: string, key: ProjectKey): SQL {
  return notExists(idsWhere(isNamedBy(workspace, key)));
}

/** More than one only for a path that several repositories are checked out at. */
export async function projectsNamedBy(
  env: Env,
  workspace: string,
  key: ProjectKey,
): Promise<DirectoryProject[]> {
  const found = await cached(`project ${workspace} ${key.kind} ${key.canonical}`, async () => {
    const rows = await select(env, isNamedBy(workspace, key));
    return rows.length ? rows : undefined;
  });
  return found ?? [];
}

export function projectById(env: Env, id: number): Promise<DirectoryProject | undefined> {
  return cached(`project ${id}`, async () => (await select(env, eq(projects.id, id)))[0]);
}

/** What a key names, or else the project with a plain name's slug: "My App" finds my-app. */
export async function projectsMeantBy(
  env: Env,
  workspace: string,
  key: ProjectKey,
): Promise<DirectoryProject[]> {
  const exact = await projectsNamedBy(env, workspace, key);
  // Letters that a slug drops must match exactly.
  if (exact.length > 0 || key.kind !== "name" || !/^[ -~]*[a-z0-9][ -~]*$/i.test(key.text))
    return exact;
  // Never cached: an exact match that appears later must win at once.
  return select(env, and(eq(projects.workspace, workspace), eq(projects.slug, slugOf(key))));
}

export function projectsInReach(
  env: Env,
  { workspace, projectId }: Caller,
  afterId: number,
  limit: number,
): Promise<ProjectRecord[]> {
  const scope = projectId === null ? undefined : eq(projects.id, projectId);
  return select(
    env,
    and(eq(projects.workspace, workspace), scope, gt(projects.id, afterId)),
    limit,
  );
}

/** Makes `key` an alias of the projects that meet a condition. */
export function aliasing(
  db: DrizzleD1Database,
  workspace: string,
  key: ProjectKey,
  which: SQL | undefined,
): BatchItem<"sqlite"> {
  // Only a path may name two projects. A name or a remote stays with the first.
  const isFree = key.kind === "path" ? undefined : isUnclaimed(workspace, key);
  const rows = query
    .select({
      workspace: projects.workspace,
      alias: sql<string>`${key.canonical}`.as("alias"),
      projectId: projects.id,
    })
    .from(projects)
    .where(and(which, isFree));
  return db.insert(aliases).select(rows).onConflictDoNothing();
}

/**
 * A new remote adopts the project that its checkout already has. A repository with no remote goes
 * by its main worktree's path, which must find that worktree's project and later give way.
 */
function adopting(
  db: DrizzleD1Database,
  workspace: string,
  key: ProjectKey,
  remote: ProjectKey,
): BatchItem<"sqlite"> {
  const checkouts = remote.kind === "path" ? [key, remote] : [key];
  const oldest = query
    .select({ id: min(projects.id) })
    .from(projects)
    .where(
      and(
        or(isNull(projects.remote), eq(projects.remote, key.canonical)),
        or(...checkouts.map((path) => isNamedBy(workspace, path))),
      ),
    );
  return db
    .update(projects)
    .set({ remote: remote.canonical })
    .where(and(isUnclaimed(workspace, remote), eq(projects.id, oldest)));
}

/** Inserts the row if the condition holds and its slug is free. */
function creating(
  db: DrizzleD1Database,
  row: typeof projects.$inferInsert,
  condition: SQL | undefined,
): BatchItem<"sqlite"> {
  const columns = Object.keys(getTableColumns(projects)) as (keyof DirectoryProject)[];
  const values = sql.join(
    columns.map((column) => sql`${row[column] ?? null}`),
    sql`, `,
  );
  // A slug that is another project's name is taken too, or that one word would mean both.
  const isFree = notExists(aliased(row.workspace, row.slug));
  return db
    .insert(projects)
    .select(sql`select ${values} where ${and(condition, isFree)}`)
    .onConflictDoNothing();
}

/**
 * Makes sure that `identity` names a project, and that `alias` reaches it too. It is one atomic
 * batch, so agents that start at the same moment can't split a project in two.
 */
export async function claimProject(
  env: Env,
  workspace: string,
  { key, remote }: { key?: ProjectKey | undefined; remote?: ProjectKey },
): Promise<void> {
  const identity = remote ?? key;
  if (!identity) return;
  const uid = crypto.randomUUID();
  const row = {
    uid,
    workspace,
    humanKey: identity.text,
    remote: remote?.canonical ?? null,
    historyBinding: env.AGENT_MAIL_HISTORY ?? DEFAULT_HISTORY,
    inHistory: 1,
    createdAtMs: Date.now(),
  };
  const isOurs = and(eq(projects.workspace, workspace), eq(projects.uid, uid));
  const isNew = and(isUnclaimed(workspace, identity), notExists(idsWhere(isOurs)));
  const slugs = [slugOf(identity), suffixedSlugOf(identity), suffixedSlugOf(identity, uid)];
  await inDirectory(env, (db) => {
    const steps = slugs.map((slug) => creating(db, { ...row, slug }, isNew));
    if (key && remote) steps.unshift(adopting(db, workspace, key, remote));
    if (key)
      steps.push(aliasing(db, workspace, key, remote ? isNamedBy(workspace, remote) : isOurs));
    return db.batch(steps as [BatchItem<"sqlite">]);
  });
  forgetCached();
}

export async function removeAlias(
  env: Env,
  project: ProjectRecord,
  key: ProjectKey,
): Promise<boolean> {
  const removed = await inDirectory(env, (db) =>
    db
      .delete(aliases)
      .where(
        and(
          eq(aliases.workspace, project.workspace),
          eq(aliases.alias, key.canonical),
          eq(aliases.projectId, project.id),
        ),
      )
      .returning(),
  );
  forgetCached();
  return removed.length > 0;
}
