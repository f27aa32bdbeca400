import {
  and,
  eq,
  inArray,
  isNotNull,
  isNull,
  ne,
  or,
  type SQL,
  type SQLWrapper,
  sql,
} from "drizzle-orm";
import { itemsOf } from "../common/sql.ts";
import { forgetCached, inDirectory } from "./database.ts";
import { type Kinship, kinship, nameOf } from "./kinship.ts";
import { kindOf, type ProjectKey } from "./project-key.ts";
import { aliasing, type DirectoryProject } from "./projects.ts";
import { aliases, projects } from "./schema.ts";

/** Enough to choose from. A popular template could otherwise bring in every project. */
const MOST_RELATIVES = 50;

export interface Relative {
  project: DirectoryProject;
  kinship: Exclude<Kinship, "apart">;
}

/** The projects that are, or may be, this repository under another address. */
export async function relativesOf(
  env: Env,
  workspace: string,
  remote: ProjectKey,
  firstCommit?: string,
): Promise<Relative[]> {
  const remotes = remote.kind === "remote" ? [remote.canonical] : [];
  const ending = `/${nameOf(remote.canonical)}`;
  const endsAlike = (column: SQLWrapper): SQL =>
    remotes.length > 0 ? sql`substr(${column}, -length(${ending})) = ${ending}` : sql`false`;
  const alike = and(eq(aliases.workspace, workspace), endsAlike(aliases.alias));
  const [found, names] = await inDirectory(env, (db) => {
    const byAlias = db.select({ id: aliases.projectId }).from(aliases).where(alike);
    const byName = sql`(${endsAlike(projects.remote)} or ${inArray(projects.id, byAlias)})`;
    const byCommit = firstCommit === undefined ? undefined : eq(projects.firstCommit, firstCommit);
    return db.batch([
      db
        .select()
        .from(projects)
        .where(and(eq(projects.workspace, workspace), or(byName, byCommit)))
        .orderBy(sql`${byName} desc`, projects.id)
        .limit(MOST_RELATIVES),
      db.select().from(aliases).where(alike),
    ]);
  });
  return found.flatMap((project) => {
    const further = names.filter(({ projectId }) => projectId === project.id);
    const theirs = [project.remote ?? [], further.map(({ alias }) => alias)]
      .flat()
      .filter((name) => kindOf(name) === "remote");
    const judged = kinship({ remotes, firstCommit }, { ...project, remotes: theirs });
    return judged === "apart" ? [] : { project, kinship: judged };
  });
}

/** Makes the keys name the project too, and keeps the first commit if it has none yet. */
export async function addAliases(
  env: Env,
  { id, workspace }: DirectoryProject,
  keys: readonly ProjectKey[],
  firstCommit?: string,
): Promise<void> {
  await inDirectory(env, (db) =>
    db.batch([
      db
        .update(projects)
        .set({ firstCommit: firstCommit ?? null })
        .where(and(eq(projects.id, id), isNull(projects.firstCommit))),
      ...keys.map((key) => aliasing(db, workspace, key, eq(projects.id, id))),
    ]),
  );
  forgetCached();
}

/** Takes the keys from every project but `keeper`. Those projects keep their slugs and their mail. */
export async function takeAliases(
  env: Env,
  workspace: string,
  keys: readonly ProjectKey[],
  keeper: DirectoryProject | undefined,
): Promise<void> {
  const names = keys.map(({ canonical }) => canonical);
  const id = keeper?.id ?? 0;
  await inDirectory(env, (db) =>
    db.batch([
      db
        .delete(aliases)
        .where(
          and(
            eq(aliases.workspace, workspace),
            inArray(aliases.alias, names),
            ne(aliases.projectId, id),
          ),
        ),
      // A project that has lost its repository is no relative of anything.
      db
        .update(projects)
        .set({ remote: null, firstCommit: null })
        .where(
          and(
            eq(projects.workspace, workspace),
            inArray(projects.remote, names),
            ne(projects.id, id),
          ),
        ),
    ]),
  );
  forgetCached();
}

export async function aliasesOf(env: Env, { id, workspace }: DirectoryProject): Promise<string[]> {
  const rows = await inDirectory(env, (db) =>
    db
      .select()
      .from(aliases)
      .where(and(eq(aliases.workspace, workspace), eq(aliases.projectId, id))),
  );
  return rows.map(({ alias }) => alias);
}

/** The repository whose checkout lies nearest above a path. A project with no remote is no repository. */
export async function repositoryAround(
  env: Env,
  workspace: string,
  { canonical }: ProjectKey,
): Promise<DirectoryProject | undefined> {
  const folders = Array.from(canonical.matchAll(/(?<=.)\//g), ({ index }) =>
    canonical.slice(0, index),
  );
  const rows = await inDirectory(env, (db) =>
    db
      .select({ alias: aliases.alias, project: projects })
      .from(aliases)
      .innerJoin(projects, eq(projects.id, aliases.projectId))
      .where(
        and(
          eq(aliases.workspace, workspace),
          inArray(aliases.alias, itemsOf(JSON.stringify(folders))),
          isNotNull(projects.remote),
        ),
      ),
  );
  const [nearest, next] = rows.sort((a, b) => b.alias.length - a.alias.length);
  return nearest?.alias === next?.alias ? undefined : nearest?.project;
}
