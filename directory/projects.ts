import { and, asc, eq, gt, inArray, type SQL, sql } from "drizzle-orm";
import { SQLiteAsyncDialect } from "drizzle-orm/sqlite-core";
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

/** The ids of the projects that a key names. A name that is a slug always means that project. */
function idsNamedBy(workspace: string, { kind, canonical }: ProjectKey): SQL {
  const byAlias = sql`select projectId as id from aliases where workspace = ${workspace} and alias = ${canonical}`;
  const by = (column: SQL): SQL =>
    sql`select id from projects where workspace = ${workspace} and ${column} = ${canonical}`;
  return sql`${byAlias} union ${by(kind === "name" ? sql`slug` : sql`remote`)}`;
}

/** More than one only for a path that several repositories are checked out at. */
export async function projectsNamedBy(
  env: Env,
  workspace: string,
  key: ProjectKey,
): Promise<DirectoryProject[]> {
  const found = await cached(`project ${workspace} ${key.kind} ${key.canonical}`, async () => {
    const rows = await select(env, inArray(projects.id, sql`(${idsNamedBy(workspace, key)})`));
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

const dialect = new SQLiteAsyncDialect();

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
  const named = idsNamedBy(workspace, identity);
  const uid = crypto.randomUUID();
  const isNew = sql`not exists (${named})
    and not exists (select 1 from projects where workspace = ${workspace} and uid = ${uid})`;
  const steps: SQL[] = [];
  if (key && remote) {
    // A new remote adopts the project that its checkout already has. A repository with no remote
    // goes by its main worktree's path, which must find that worktree's project and later give way.
    const checkouts = remote.kind === "path" ? [key, remote] : [key];
    const theirs = sql.join(
      checkouts.map((path) => idsNamedBy(workspace, path)),
      sql` union `,
    );
    steps.push(sql`update projects set remote = ${remote.canonical} where not exists (${named})
      and id = (select min(id) from projects where (remote is null or remote = ${key.canonical}) and id in (${theirs}))`);
  }
  // A slug that is another project's name is taken too, or that one word would mean both.
  for (const slug of [slugOf(identity), suffixedSlugOf(identity), suffixedSlugOf(identity, uid)]) {
    steps.push(sql`insert into projects (uid, workspace, slug, humanKey, remote, historyBinding, inHistory, createdAtMs)
      select ${uid}, ${workspace}, ${slug}, ${identity.text}, ${remote?.canonical ?? null},
        ${env.AGENT_MAIL_HISTORY ?? DEFAULT_HISTORY}, 1, ${Date.now()}
      where ${isNew} and not exists (select 1 from aliases where workspace = ${workspace} and alias = ${slug})
      on conflict do nothing`);
  }
  if (key) {
    const target = remote
      ? named
      : sql`select id from projects where workspace = ${workspace} and uid = ${uid}`;
    // Only a path may name two projects. A name stays with the first.
    const free = key.kind === "path" ? sql`true` : sql`not exists (${idsNamedBy(workspace, key)})`;
    steps.push(sql`insert into aliases (workspace, alias, projectId)
      select ${workspace}, ${key.canonical}, id from (${target}) where ${free} on conflict do nothing`);
  }
  // Drizzle's batch can't bind the parameters of a raw statement.
  const statements = steps.map((step) => {
    const query = dialect.sqlToQuery(step);
    return env.DIRECTORY.prepare(query.sql).bind(...query.params);
  });
  await inDirectory(env, () => env.DIRECTORY.batch(statements));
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
