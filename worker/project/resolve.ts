import { MailError, quoted } from "../../contract/errors.ts";
import { enforceLimit } from "../../contract/limits.ts";
import { type ProjectKey, parseProjectKey, parseRemote } from "../../directory/project-key.ts";
import {
  claimProject,
  type DirectoryProject,
  projectById,
  projectsMeantBy,
  projectsNamedBy,
} from "../../directory/projects.ts";
import { addAliases, relativesOf, repositoryAround } from "../../directory/repositories.ts";
import { forbidden } from "../access/authorize.ts";
import type { Connection } from "../access/connection.ts";

export interface Resolved {
  project: DirectoryProject;
  /** The checkout path that the call named it by. */
  root: string | undefined;
  warnings?: string[];
}

/** What a call says about its project. With `create`, an unknown project is made. */
export interface Naming {
  key: string | undefined;
  remote?: string | undefined;
  create?: boolean | undefined;
}

function lookUp({ env, caller }: Connection, key: ProjectKey): Promise<DirectoryProject[]> {
  return projectsMeantBy(env, caller.workspace, key);
}

export function onlyOne(key: ProjectKey, found: readonly DirectoryProject[]): DirectoryProject {
  const [project, second] = found;
  if (!project) {
    throw new MailError(
      "NOT_FOUND",
      `Project ${quoted(key.text)} not found. Check its spelling, or call ensure_project to create it.`,
    );
  }
  if (!second) return project;
  throw new MailError("AMBIGUOUS_PROJECT", ambiguity(key, found), {
    slugs: found.map(({ slug }) => slug),
  });
}

function ambiguity(key: ProjectKey, found: readonly DirectoryProject[]): string {
  const slugs = found.map(({ slug }) => `'${slug}'`).join(" and ");
  return `${quoted(key.text)} is a checkout of ${slugs}. Use your project's slug as project_key, or have an admin remove the path from one of them.`;
}

function pinnedElsewhere(
  connection: Connection,
  pinned: DirectoryProject,
  key: ProjectKey,
): MailError {
  const message = `This connection is pinned to project '${pinned.slug}', and ${quoted(key.text)} is not that project. Leave the project out of the call.`;
  return connection.caller.projectId === null
    ? new MailError("INVALID_ARGUMENT", message)
    : forbidden(message);
}

/** A checkout path that no other project has claimed means the pinned project too. */
async function requireMeans(
  connection: Connection,
  pinned: DirectoryProject,
  key: ProjectKey,
): Promise<void> {
  const found = await lookUp(connection, key);
  if (found.some(({ id }) => id === pinned.id)) return;
  if (found.length > 0 || key.kind !== "path") throw pinnedElsewhere(connection, pinned, key);
}

/** Whether a project has no remote yet, or only the checkout's own path in place of one. */
export function isAdoptable({ remote }: DirectoryProject, path: ProjectKey | undefined): boolean {
  return remote === null || remote === path?.canonical;
}

/** Makes a new key an alias, if it is a folder in a known checkout or a known remote respelled. */
async function joinsKnownRepository(
  { env, caller }: Connection,
  key: ProjectKey,
): Promise<boolean> {
  let project: DirectoryProject | undefined;
  if (key.kind === "path") project = await repositoryAround(env, caller.workspace, key);
  if (key.kind === "remote") {
    const relatives = await relativesOf(env, caller.workspace, key);
    const [same, second] = relatives.filter(({ kinship }) => kinship === "same");
    if (!second) project = same?.project;
  }
  if (project) await addAliases(env, project, [key]);
  return project !== undefined;
}

async function findOrCreate(
  connection: Connection,
  key: ProjectKey,
  create: boolean | undefined,
): Promise<DirectoryProject> {
  const { env, caller } = connection;
  if (create && (await projectsNamedBy(env, caller.workspace, key)).length === 0) {
    const isRemote = key.kind === "remote";
    if (!(await joinsKnownRepository(connection, key))) {
      await claimProject(env, caller.workspace, isRemote ? { remote: key } : { key });
    }
  }
  return onlyOne(key, await lookUp(connection, key));
}

async function pinnedProject(
  connection: Connection,
  create: boolean | undefined,
): Promise<DirectoryProject | undefined> {
  const { env, caller, pin } = connection;
  if (pin !== undefined) enforceLimit("pattern_characters", pin.length, "The pinned project");
  const key = pin === undefined ? undefined : parseProjectKey(pin);
  if (caller.projectId === null) return key && findOrCreate(connection, key, create);
  const scoped = await projectById(env, caller.projectId);
  if (!scoped) throw new MailError("NOT_FOUND", "This key's project no longer exists.");
  if (key) await requireMeans(connection, scoped, key);
  return scoped;
}

/** Makes `key` an alias of the repository's project, which is found, adopted or made. */
async function joinRepository(
  connection: Connection,
  key: ProjectKey | undefined,
  remote: ProjectKey,
): Promise<Omit<Resolved, "root">> {
  const { env, caller } = connection;
  if (key?.kind === "remote" && key.canonical !== remote.canonical) {
    throw new MailError(
      "INVALID_ARGUMENT",
      "human_key and git_remote name different repositories.",
    );
  }
  const alias = key?.kind === "remote" ? undefined : key;
  const named = (name: ProjectKey | undefined): Promise<DirectoryProject[]> | [] =>
    name ? projectsNamedBy(env, caller.workspace, name) : [];
  // A remote that is a folder means the project checked out there, if there is one.
  let found = await named(remote);
  if (found.length === 0 && remote.kind === "remote") {
    // The project that the path already has comes before one that is only spelled alike.
    const adopts = (await named(alias)).some((project) => isAdoptable(project, alias));
    if (!adopts && (await joinsKnownRepository(connection, remote))) found = await named(remote);
  }
  const known = found.length > 0 ? onlyOne(remote, found) : undefined;
  if (!known || (alias && !(await named(alias)).some(({ id }) => id === known.id))) {
    await claimProject(env, caller.workspace, { key: alias, remote });
  }
  const project = onlyOne(remote, await named(remote));
  const claimants = await named(alias);
  const contested = alias && claimants.some(({ id }) => id !== project.id);
  return contested
    ? { project, warnings: [ambiguity(alias, withProject(claimants, project))] }
    : { project };
}

function withProject(found: DirectoryProject[], project: DirectoryProject): DirectoryProject[] {
  return found.some(({ id }) => id === project.id) ? found : [...found, project];
}

async function resolvePinned(
  connection: Connection,
  pinned: DirectoryProject,
  key: ProjectKey | undefined,
  remote: ProjectKey | undefined,
): Promise<Omit<Resolved, "root">> {
  const byRemote = remote ? await lookUp(connection, remote) : [];
  if (remote && byRemote.length === 1 && byRemote[0]?.id === pinned.id) {
    // A key scoped to one project must not claim paths, which are shared by the whole workspace.
    const mayClaim = connection.caller.projectId === null;
    return mayClaim ? joinRepository(connection, key, remote) : { project: pinned };
  }
  // A fork's remote is unknown, and the pin decides. Another project's remote is a mistake.
  if (remote && byRemote.length > 0 && !byRemote.some(({ id }) => id === pinned.id)) {
    throw pinnedElsewhere(connection, pinned, remote);
  }
  if (key) await requireMeans(connection, pinned, key);
  return { project: pinned };
}

export function rootOf({ kind, text }: ProjectKey): string | undefined {
  return kind === "path" && text !== "/" ? text.replace(/\/$/, "") : undefined;
}

export async function resolveProject(connection: Connection, naming: Naming): Promise<Resolved> {
  const key = naming.key === undefined ? undefined : parseProjectKey(naming.key);
  const remote = naming.remote === undefined ? undefined : parseRemote(naming.remote);
  const root = key && rootOf(key);
  const pinned = await pinnedProject(connection, naming.create);
  if (pinned) return { ...(await resolvePinned(connection, pinned, key, remote)), root };
  if (remote) return { ...(await joinRepository(connection, key, remote)), root };
  if (key) return { project: await findOrCreate(connection, key, naming.create), root };
  throw new MailError(
    "INVALID_ARGUMENT",
    `${naming.create ? "human_key" : "project_key"} is required. Give your checkout's absolute path.`,
  );
}
