import { AgentMailError, isRefusal } from "../../client/error.ts";
import type { Arguments } from "../../client/index.ts";
import { type Checkout, withOuters } from "../checkout/checkout.ts";
import { git, inRepository } from "../system/git.ts";
import { logged } from "../system/log.ts";
import { type Client, expecting } from "./client.ts";

export interface Joining {
  /** The project that a flag or variable names. */
  named: string | undefined;
  create: boolean;
  signal?: AbortSignal | undefined;
}

export interface Joined {
  project: string;
  checkout: Checkout;
  doubt: string | undefined;
}

type Facts = Arguments<"find_checkout">;

interface Answer {
  slug: string | undefined;
  /** Projects that may be the same repository, less those that the user has ruled out. */
  doubts: string[];
}

/** The names of what a checkout remembers, after `agent-mail.` in the repository's git config. */
type Memory = "project" | "projectRemote" | "firstCommit" | "maybeAlso" | "apartFrom";

function recall({ settings }: Checkout, name: Memory): string | undefined {
  return settings.get(name.toLowerCase()) || undefined;
}

/** A failure is only logged: a sandbox may keep .git read-only, and the remote still finds the project. */
async function remember(checkout: Checkout, facts: Partial<Record<Memory, string>>): Promise<void> {
  for (const [name, value] of Object.entries(facts)) {
    if (value === (recall(checkout, name as Memory) ?? "")) continue;
    const change = value ? [`agent-mail.${name}`, value] : ["--unset", `agent-mail.${name}`];
    await git(checkout.path, ["config", "--local", ...change], inRepository(checkout)).catch(
      logged("Remembering the project"),
    );
  }
}

/** A shallow clone's oldest commit is not the first, and an orphan branch has a first of its own. */
async function firstCommitOf(checkout: Checkout): Promise<string | undefined> {
  const known = recall(checkout, "firstCommit");
  if (known && /^[0-9a-f]{40,64}$/.test(known)) return known;
  const ask = (...args: string[]) => git(checkout.path, args, inRepository(checkout));
  if ((await ask("rev-parse", "--is-shallow-repository")) !== "false") return undefined;
  const from = (tip: string) =>
    ask("rev-list", "--first-parent", "--max-parents=0", "--ignore-missing", tip, "--");
  return (await from("refs/remotes/origin/HEAD")) || (await from("HEAD")) || undefined;
}

async function factsOf(checkout: Checkout): Promise<Facts> {
  return {
    path: checkout.path,
    remote: checkout.remote ?? checkout.path,
    other_remotes: checkout.otherRemotes,
    first_commit: await firstCommitOf(checkout),
    remembered: recall(checkout, "project"),
    remembered_remote: recall(checkout, "projectRemote"),
  };
}

function unsettled(checkout: Checkout, slugs: string[]): string[] {
  const apart = recall(checkout, "apartFrom")?.split(" ") ?? [];
  return slugs.filter((slug) => !apart.includes(slug));
}

/** Asks the server, and changes nothing there or here. */
export async function lookUp(
  server: Client,
  checkout: Checkout,
  signal?: AbortSignal,
): Promise<Answer & { hasPath: boolean }> {
  const found = await server.call("find_checkout", await factsOf(checkout), { signal });
  const doubts = unsettled(checkout, found.maybe_also);
  return { slug: found.project?.slug, doubts, hasPath: found.has_path };
}

/** As `lookUp`, for a repository that a key limited to one project may have nothing to do with. */
function lookUpBeside(server: Client, checkout: Checkout, signal?: AbortSignal) {
  return lookUp(server, checkout, signal).catch((error: unknown) => {
    if (error instanceof AgentMailError && !error.retryable) return undefined;
    throw error;
  });
}

async function join(
  server: Client,
  checkout: Checkout,
  create: boolean,
  signal?: AbortSignal,
): Promise<Answer> {
  const facts = await factsOf(checkout);
  const joined = await server
    .call("join_checkout", { ...facts, create }, { signal })
    .catch((error: unknown) => {
      // A key that only reads can't join a project, but it can find one.
      if (isRefusal(error, "FORBIDDEN")) return server.call("find_checkout", facts, { signal });
      throw error;
    });
  const slug = joined.project?.slug;
  let doubts = unsettled(checkout, joined.maybe_also);
  // The server looks for relatives only when it meets a checkout, or is asked to.
  if (doubts.length === 0 && recall(checkout, "maybeAlso")) {
    ({ doubts } = await lookUp(server, checkout, signal));
  }
  const stays = slug === facts.remembered && doubts.length > 0;
  await remember(checkout, {
    firstCommit: facts.first_commit ?? "",
    ...(slug && { project: slug, maybeAlso: doubts.join(" ") }),
    ...(slug && !stays && { projectRemote: facts.remote }),
  });
  return { slug, doubts };
}

/** Puts the repository in the project `to` for good, or without it, in a project of its own. */
export async function moveRepository(
  server: Client,
  checkout: Checkout,
  to: string | undefined,
): Promise<{ slug: string; apartFrom: string[] }> {
  const facts = await factsOf(checkout);
  const moving = to === undefined ? { move_out: true } : { move_to: to };
  const { project, maybe_also } = await server.call("join_checkout", { ...facts, ...moving });
  const slug = project?.slug ?? "";
  const apartFrom = maybe_also.join(" ");
  await remember(checkout, {
    project: slug,
    projectRemote: facts.remote,
    maybeAlso: "",
    apartFrom,
  });
  return { slug, apartFrom: maybe_also };
}

export function describeDoubt({
  slug,
  doubts,
}: Answer): { found: string; mend: string } | undefined {
  const [first] = doubts;
  if (first === undefined) return undefined;
  const own = slug ? `is in the project ${slug}` : "has no project";
  return {
    found: `This checkout ${own}, but it may be the same repository as ${doubts.join(" or ")}, whose agents and reservations it does not share.`,
    mend: `If it is, run 'agent-mail join ${first}'. If not, run 'agent-mail join ${slug ?? "--new"}'.`,
  };
}

function doubtOf(answer: Answer): string | undefined {
  const doubt = describeDoubt(answer);
  return doubt && `${doubt.found} ${doubt.mend}`;
}

/**
 * A submodule is a part of the checkout around it. It is one of its own only where its own project
 * already goes by its path, as after `agent-mail join`.
 */
async function ownerOf(server: Client, found: Checkout, joining: Joining): Promise<Checkout> {
  if (!found.outer) return found;
  const own = await lookUpBeside(server, found, joining.signal);
  const isOwn = joining.named === undefined ? own?.hasPath : own?.slug === joining.named;
  return isOwn ? found : ownerOf(server, found.outer, joining);
}

/** Finds the checkout's project, and makes its path name it for agents that give only the path. */
export async function joinProject(
  server: Client,
  found: Checkout,
  joining: Joining,
): Promise<Joined> {
  const { named, create, signal } = joining;
  const checkout = await ownerOf(server, found, joining);
  // A look from some stray folder should not leave a project behind.
  if (named !== undefined || checkout.remote === undefined) {
    return { project: named ?? checkout.path, checkout, doubt: undefined };
  }
  const answer = await join(server, checkout, create, signal);
  const doubt = doubtOf(answer);
  if (answer.slug) return { project: answer.slug, checkout, doubt };
  const message = doubt ?? `There is no project for ${checkout.path}.`;
  throw new AgentMailError({ code: "NOT_FOUND", message, retryable: false, details: {} });
}

/** Whether the doubt is one that this checkout has not been told of before. */
export function isNewDoubt({ checkout, doubt }: Joined): boolean {
  return doubt !== undefined && !recall(checkout, "maybeAlso");
}

export async function isCheckoutOf(
  server: Client,
  clone: Checkout,
  project: string,
): Promise<boolean> {
  if (clone.remote === undefined) return false;
  return (recall(clone, "project") ?? (await lookUpBeside(server, clone))?.slug) === project;
}

/** The projects whose reservations bind a commit, each with the folder that its paths start at. */
export async function projectsToGuard(
  server: Client,
  inner: Checkout,
  named: string | undefined,
  signal: AbortSignal,
): Promise<{ projects: { project: string; top: string }[]; doubt: string | undefined }> {
  if (named !== undefined) {
    const { path } = await ownerOf(server, inner, { named, create: false, signal });
    return { projects: [{ project: named, top: path }], doubt: undefined };
  }
  const levels = withOuters(inner);
  const outermost = levels.pop() ?? inner;
  const answer = await join(server, outermost, false, signal);
  // With no project for certain, it is safer to respect those that it may belong to.
  const slugs = answer.slug ? [answer.slug] : await byPathAlone(server, outermost, answer, signal);
  const projects = slugs.map((project) => ({ project, top: outermost.path }));
  for (const submodule of levels) {
    const project = (await lookUpBeside(server, submodule, signal))?.slug;
    if (project && !slugs.includes(project)) projects.push({ project, top: submodule.path });
  }
  return { projects, doubt: answer.slug ? undefined : doubtOf(answer) };
}

/** Of the doubtful projects, the one that was checked out at this very path. */
async function byPathAlone(
  server: Client,
  { path }: Checkout,
  { doubts }: Answer,
  signal: AbortSignal,
): Promise<string[]> {
  if (doubts.length === 0) return [];
  const atPath = await server
    .call("project_status", { project_key: path }, { signal })
    .catch(expecting("NOT_FOUND", "AMBIGUOUS_PROJECT"));
  return doubts.filter((each) => each === atPath?.slug);
}
