import { currentRequest } from "../../common/log.ts";
import type { Answer } from "../../contract/call.ts";
import type * as contract from "../../contract/checkouts.ts";
import { MailError } from "../../contract/errors.ts";
import type { InputOf, ResultOf } from "../../contract/operation.ts";
import { projectView } from "../../contract/projects.ts";
import { nameOf } from "../../directory/kinship.ts";
import {
  kindOf,
  type ProjectKey,
  parseProjectKey,
  parseRemote,
  spellRemote,
} from "../../directory/project-key.ts";
import {
  claimProject,
  type DirectoryProject,
  projectsNamedBy,
  removeAlias,
} from "../../directory/projects.ts";
import { addAliases, aliasesOf, relativesOf, takeAliases } from "../../directory/repositories.ts";
import { forbidden } from "../access/authorize.ts";
import type { Connection } from "../access/connection.ts";
import type { Common } from "./prepare.ts";
import { isAdoptable, onlyOne, resolveProject, rootOf } from "./resolve.ts";
import { askProject } from "./stub.ts";

type Facts = InputOf<typeof contract.findCheckout>;
export type Joining = InputOf<typeof contract.joinCheckout>;

/** A repository has a handful of remotes. Each costs a query. */
const MOST_OTHER_REMOTES = 8;
const MOST_DOUBTS = 5;

/** One checkout, and what the directory knows of it. */
class Checkout {
  readonly path: ProjectKey | undefined;
  readonly remote: ProjectKey;
  /** Projects that may be this repository as well, gathered on the way. */
  readonly #doubts: DirectoryProject[] = [];
  readonly #others: ProjectKey[];
  readonly #connection: Connection;
  readonly #facts: Facts;

  constructor(connection: Connection, facts: Facts) {
    this.#connection = connection;
    this.#facts = facts;
    this.path = facts.path === undefined ? undefined : parseProjectKey(facts.path);
    if (this.path && this.path.kind !== "path") {
      throw new MailError("INVALID_ARGUMENT", "path must be the checkout's absolute path.");
    }
    this.remote = parseRemote(facts.remote);
    this.#others = facts.other_remotes.slice(0, MOST_OTHER_REMOTES).flatMap(remoteIfValid);
  }

  /** The key or the connection has settled the project. */
  get isPinned(): boolean {
    return this.#connection.caller.projectId !== null || this.#connection.pin !== undefined;
  }

  get keys(): ProjectKey[] {
    return this.path ? [this.path, this.remote] : [this.remote];
  }

  /** A fork keeps the name of its upstream. A remote by another name may be a mere template. */
  get #forks(): ProjectKey[] {
    const name = nameOf(this.remote.canonical).toLowerCase();
    return this.#others.filter(({ canonical }) => nameOf(canonical) === name);
  }

  async named(key: ProjectKey | undefined): Promise<DirectoryProject[]> {
    const { env, caller } = this.#connection;
    return key ? projectsNamedBy(env, caller.workspace, key) : [];
  }

  async isNamedBy(key: ProjectKey | undefined, { id }: DirectoryProject): Promise<boolean> {
    return (await this.named(key)).some((project) => project.id === id);
  }

  /** Its project, by the strongest evidence that there is. */
  async identify(): Promise<DirectoryProject | undefined> {
    const { remote, remembered_remote: former } = this.#facts;
    const [remembered, byRemote] = await Promise.all([this.#remembered(), this.named(this.remote)]);
    if (this.isPinned) {
      const { project } = await resolveProject(this.#connection, { key: undefined });
      if (project.id === remembered?.id) return project;
      return (await resolveProject(this.#connection, { key: this.#facts.path, remote })).project;
    }
    if (remembered) {
      const [other] = byRemote.some(({ id }) => id === remembered.id) ? [] : byRemote;
      // The remote is the same and leads elsewhere now, so someone has moved the repository.
      if (other && former === remote) return onlyOne(this.remote, byRemote);
      if (other) this.#doubts.push(other);
      return remembered;
    }
    if (byRemote.length > 0) return onlyOne(this.remote, byRemote);
    for (const fork of this.#forks) {
      const [project] = await this.named(fork);
      if (project) return project;
    }
    // Agents that gave only the path were here first, or it had no remote then.
    const byPath = await this.named(this.path);
    const adopted = byPath.find((project) => isAdoptable(project, this.path));
    if (adopted) return adopted;
    const same = (await this.#relatives()).filter(({ kinship }) => kinship === "same");
    return same.length === 1 ? same[0]?.project : undefined;
  }

  /** The slugs of the projects, other than `own`, that it may belong to. */
  async doubts(own: DirectoryProject | undefined, thorough: boolean): Promise<string[]> {
    const found = [...this.#doubts];
    if (thorough && !this.isPinned) {
      // The remote may have been changed before the checkout had remembered its project.
      found.push(...(await this.named(this.path)).filter((each) => !this.#differsFrom(each)));
      for (const other of this.#others) {
        found.push(...(await this.named(other)).filter((each) => !this.#differsFrom(each)));
      }
      found.push(...(await this.#relatives()).map(({ project }) => project));
    }
    const slugs = found.filter(({ id }) => id !== own?.id).map(({ slug }) => slug);
    return [...new Set(slugs)].slice(0, MOST_DOUBTS);
  }

  /** Makes its path and remotes name the project, which is made if none is given. */
  async claim(known: DirectoryProject | undefined): Promise<DirectoryProject> {
    const { env, caller } = this.#connection;
    const { path, remote } = this;
    const adopts = known && isAdoptable(known, path);
    const isNew = (await this.named(remote)).length === 0;
    if (!known || (isNew && adopts && (await this.isNamedBy(path, known)))) {
      // A folder that is no checkout's remote is only the project's name.
      const isName = !path && remote.kind === "path";
      await claimProject(env, caller.workspace, isName ? { key: remote } : { key: path, remote });
    }
    const project = known ?? onlyOne(remote, await this.named(remote));
    const missing: ProjectKey[] = [];
    for (const key of [...this.keys, ...this.#forks]) {
      const named = await this.named(key);
      const isFree = key.kind === "path" || named.length === 0;
      if (isFree && !named.some(({ id }) => id === project.id)) missing.push(key);
    }
    const left = await this.#remembered();
    // The path would otherwise name both the project that it has left and this one.
    if (path && left && left.id !== project.id) await removeAlias(env, left, path);
    const { first_commit } = this.#facts;
    if (missing.length > 0 || (first_commit && project.firstCommit === null)) {
      await addAliases(env, project, missing, first_commit);
    }
    return project;
  }

  #differsFrom({ firstCommit }: DirectoryProject): boolean {
    const own = this.#facts.first_commit;
    return own !== undefined && firstCommit !== null && own !== firstCommit;
  }

  /** On another server, or after a deletion, the slug may be another repository's. */
  async #remembered(): Promise<DirectoryProject | undefined> {
    const slug = this.#facts.remembered;
    const [project] = slug === undefined ? [] : await this.named(parseProjectKey(slug));
    return project && !this.#differsFrom(project) ? project : undefined;
  }

  #relatives(): ReturnType<typeof relativesOf> {
    const { env, caller } = this.#connection;
    return relativesOf(env, caller.workspace, this.remote, this.#facts.first_commit);
  }
}

/** Git takes addresses that name no host, such as a helper's. They say nothing here. */
function remoteIfValid(address: string): ProjectKey[] {
  try {
    return [parseRemote(address)].filter(({ kind }) => kind === "remote");
  } catch (error) {
    if (error instanceof MailError) return [];
    throw error;
  }
}

export async function findCheckout(
  connection: Connection,
  facts: Facts,
): Promise<ResultOf<typeof contract.findCheckout>> {
  const checkout = new Checkout(connection, facts);
  const project = await checkout.identify();
  return {
    project: project ? projectView(project) : null,
    has_path: !!project && (await checkout.isNamedBy(checkout.path, project)),
    maybe_also: await checkout.doubts(project, true),
  };
}

async function move(
  connection: Connection,
  checkout: Checkout,
  to: string | undefined,
): Promise<DirectoryProject> {
  if (checkout.isPinned) {
    throw forbidden("Moving a repository needs a key that is not limited to one project.");
  }
  const { env, caller } = connection;
  const target =
    to === undefined ? undefined : (await resolveProject(connection, { key: to })).project;
  // A repository whose remote has made a project already has one of its own.
  const own = (await checkout.named(checkout.remote)).find(
    ({ remote }) => remote === checkout.remote.canonical,
  );
  const keeper = target ?? own;
  await takeAliases(env, caller.workspace, checkout.keys, keeper);
  return checkout.claim(keeper);
}

export async function joinCheckout(connection: Connection, input: Joining): Promise<Answer> {
  const { env, caller } = connection;
  const checkout = new Checkout(connection, input);
  const moves = input.move_to !== undefined || input.move_out;
  const known = moves ? await move(connection, checkout, input.move_to) : await checkout.identify();
  const result: ResultOf<typeof contract.joinCheckout> = {
    project: null,
    maybe_also: await checkout.doubts(known, moves || !known),
  };
  if (known || input.create) {
    // A key scoped to one project must not claim names, which the whole workspace shares.
    const project = known && checkout.isPinned ? known : await checkout.claim(known);
    const root = checkout.path && rootOf(checkout.path);
    const requestId = currentRequest.getStore()?.request_id;
    await askProject(env, {
      operation: "join_checkout",
      input: {},
      caller,
      project,
      root,
      requestId,
    });
    result.project = projectView(project);
    result.maybe_also = result.maybe_also.filter((slug) => slug !== project.slug);
  }
  return { json: JSON.stringify(result) };
}

export async function listProjectAliases(
  connection: Connection,
  { project_key }: InputOf<typeof contract.listProjectAliases>,
): Promise<ResultOf<typeof contract.listProjectAliases>> {
  const { project } = await resolveProject(connection, { key: project_key });
  const aliases = (await aliasesOf(connection.env, project)).map((alias) => {
    const kind = kindOf(alias);
    return { kind, alias: kind === "remote" ? spellRemote(alias) : alias };
  });
  return { aliases, first_commit: project.firstCommit };
}

/** The object forgets the path first, because `project_key` may be the very alias that goes. */
export async function removeProjectAlias(
  connection: Connection,
  { project_key, path }: Common,
  run: () => Promise<Answer>,
): Promise<Answer> {
  const key = parseProjectKey(String(path));
  const { project } = await resolveProject(connection, { key: project_key });
  const { removed }: { removed: boolean } = JSON.parse((await run()).json);
  const wasAlias = await removeAlias(connection.env, project, key);
  return { json: JSON.stringify({ removed: removed || wasAlias }) };
}
