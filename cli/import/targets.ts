import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { MailError, quoted } from "../../contract/errors.ts";
import { projectKey } from "../../contract/fields.ts";
import { parseProjectKey, slugOf } from "../../directory/project-key.ts";
import { findCheckout } from "../checkout/checkout.ts";
import { type Client, expecting } from "../connection/client.ts";
import { ifFound } from "../connection/identity.ts";
import { CliError, EXIT } from "../system/exit.ts";
import type { SourceProject } from "./context.ts";
import { firstEntryOf } from "./log.ts";
import { microsOf, type Source, textOf } from "./source.ts";

/** What is on the server under a project's key. `begun` and `imported` are this import's own. */
export type Standing = "absent" | "empty" | "begun" | "imported" | "in use";

function isKey(text: string): boolean {
  try {
    return !!parseProjectKey(text) && projectKey.safeParse(text).success && text.length <= 512;
  } catch (error) {
    if (error instanceof MailError) return false;
    throw error;
  }
}

export function projectsOf(source: Source): SourceProject[] {
  return source.rows("projects").map((row) => {
    const [id, slug, humanKey] = [Number(row.id), textOf(row.slug), textOf(row.human_key)];
    const key = [humanKey, slug].find(isKey) ?? `project-${id}`;
    const createdAtUs = microsOf(row.created_at) ?? 0;
    return { id, slug, humanKey, createdAtUs, key, target: slugOf(parseProjectKey(key)) };
  });
}

export function projectNamed(projects: readonly SourceProject[], name: string): SourceProject {
  const found = projects.find(({ slug, humanKey }) => name === slug || name === humanKey);
  if (found) return found;
  const slugs = projects.map(({ slug }) => slug).join(", ");
  throw new CliError(`The database has no project ${quoted(name)}. It has: ${slugs}.`, EXIT.usage);
}

/** Applies `--project SOURCE=NAME`. With one project chosen, NAME alone will do. */
export function rename(chosen: readonly SourceProject[], flag: string): void {
  const at = flag.indexOf("=");
  const only = chosen.length === 1 ? chosen[0] : undefined;
  const project = at < 0 ? only : projectNamed(chosen, flag.slice(0, at));
  const key = flag.slice(at + 1).trim();
  if (!project) {
    throw new CliError(
      `Say which project gets that name, as in --project ${chosen[0]?.slug ?? "SOURCE"}=${key}.`,
      EXIT.usage,
    );
  }
  if (!isKey(key)) {
    throw new CliError("--project takes a name, an absolute path or a git remote.", EXIT.usage);
  }
  Object.assign(project, { key, target: slugOf(parseProjectKey(key)) });
}

/** A checkout goes to its remote's project if there is one, whatever is imported under its path. */
async function remoteAt(key: string): Promise<string | undefined> {
  if (!isAbsolute(key) || !existsSync(join(key, ".git"))) return undefined;
  const { remote } = await findCheckout(key);
  return remote !== undefined && isKey(remote) ? remote : undefined;
}

/** Looks, and changes nothing. If the project exists, its slug becomes the `target`. */
export async function standingOf(server: Client, project: SourceProject): Promise<Standing> {
  const statusOf = async (project_key: string | undefined) =>
    project_key && ifFound(server.call("project_status", { project_key }));
  const status = (await statusOf(project.key)) || (await statusOf(await remoteAt(project.key)));
  if (!status) return "absent";
  project.target = status.slug;
  const mail = server.inProject(status.slug);
  const [first] = (await mail.call("list_events", { limit: 1 })).result;
  const own = firstEntryOf({ project });
  const isOwn =
    first?.human_key === own.data.human_key && Date.parse(first?.ts ?? "") === Date.parse(own.ts);
  if (isOwn) return status.restoring ? "begun" : "imported";
  if (status.restoring) return "in use";
  const room = await mail
    .call("restore_project", { entries: [] })
    .catch(expecting("RESTORE_CONFLICT"));
  return room ? "empty" : "in use";
}

/** Refuses the whole import if any project has no place of its own. */
export function requireRoom(standings: ReadonlyMap<SourceProject, Standing>): void {
  const claimed = new Set<string>();
  const lines: string[] = [];
  const flags: string[] = [];
  for (const [{ slug, key, target }, standing] of standings) {
    const place = standing === "absent" ? parseProjectKey(key).canonical : target;
    if (standing === "in use" || claimed.has(place)) {
      const why = standing === "in use" ? "is in use" : "is taken by another of the source's";
      lines.push(`The project ${target} ${why}, so ${slug} can't be imported into it.`);
      flags.push(`--project ${slug}=${claimed.has(place) ? slug : target}-imported`);
    }
    claimed.add(place);
  }
  if (lines.length === 0) return;
  throw new CliError(
    [
      ...lines,
      "To move a checkout to a project of another name, run agent-mail join NAME in it afterwards.",
      `Nothing was imported. To use another name, add: ${flags.join(" ")}`,
    ].join("\n"),
    EXIT.conflict,
  );
}
