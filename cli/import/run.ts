import { setFlagsFromString } from "node:v8";
import { count } from "../../contract/brief.ts";
import { findOrMake } from "../backup/restore.ts";
import type { Client } from "../connection/client.ts";
import { adminClient } from "../connection/identity.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { show } from "../terminal/output.ts";
import { safeLine, warn } from "../terminal/print.ts";
import type { SourceProject } from "./context.ts";
import { NO_ARCHIVE } from "./files.ts";
import { hasGained, importProject, type Job, type Survey, survey } from "./project.ts";
import { rosterOf } from "./roster.ts";
import { explained, Source } from "./source.ts";
import {
  projectNamed,
  projectsOf,
  rename,
  requireRoom,
  type Standing,
  standingOf,
} from "./targets.ts";

interface Flags {
  only?: string[] | undefined;
  project?: string[] | undefined;
  "dry-run"?: boolean | undefined;
  json?: boolean | undefined;
}

function report(flags: Flags, { humanKey, target }: SourceProject, found: Survey): void {
  const status = flags["dry-run"] ? "dry_run" : "imported";
  const counts = (["agent", "message", "attachment", "contact", "reservation"] as const).map(
    (noun) => count(found[`${noun}s`], noun),
  );
  const notes = found.notes.map(({ what, count: times, examples }) => {
    const more = times > examples.length ? `, and ${times - examples.length} more` : "";
    return `  ${what}${examples.length > 0 ? `: ${examples.join(", ")}${more}` : ` (${times})`}.`;
  });
  const did = flags["dry-run"] ? "Would import" : "Imported";
  show(flags.json, { project: target, source: humanKey, status, ...found }, () =>
    [`${did} ${humanKey} as ${target}: ${counts.join(", ")}.`, ...notes].map(safeLine).join("\n"),
  );
}

async function reportRepeat(server: Client, flags: Flags, job: Job): Promise<void> {
  const { humanKey, slug, target } = job.project;
  const warnings = (await hasGained(server, job))
    ? [
        `${target} lacks the source's newest message, which came later or was erased. For a fresh copy, add: --project ${slug}=${target}-again`,
      ]
    : undefined;
  const result = { project: target, source: humanKey, status: "already_imported", warnings };
  show(flags.json, result, () =>
    safeLine(`${humanKey} was imported as ${target} already. Nothing changed.`),
  );
}

async function importAll(source: Source, archive: string | undefined, flags: Flags): Promise<void> {
  const all = projectsOf(source);
  const chosen = flags.only ? [...new Set(flags.only.map((name) => projectNamed(all, name)))] : all;
  for (const flag of flags.project ?? []) rename(chosen, flag);
  if (chosen.length === 0) warn("The database has no projects.");
  const server = await adminClient();

  // Those that are not chosen are looked up too, since mail and contacts name them by their slugs.
  const standings = new Map<SourceProject, Standing>();
  for (const project of all) {
    const standing = await standingOf(server, project);
    if (chosen.includes(project)) standings.set(project, standing);
  }
  requireRoom(standings);
  const projects = new Map(all.map((project) => [project.id, project]));
  const shared = { source, archive, projects, roster: rosterOf(source), nowMs: Date.now() };
  const surveys = new Map<SourceProject, Survey>();
  for (const [project, standing] of standings) {
    if (standing !== "imported") surveys.set(project, survey({ ...shared, project }));
  }
  const notes = [...surveys.values()].flatMap((found) => found.notes);
  if (!flags["dry-run"] && notes.some(({ what }) => what === NO_ARCHIVE)) {
    throw new CliError(
      "The mail has attachments, which can't be added later, and no archive folder was found. Name it with --archive DIR, or name an empty folder to go without them. Nothing was imported.",
      EXIT.usage,
    );
  }
  for (const [project, standing] of standings) {
    if (standing !== "absent" || flags["dry-run"]) continue;
    project.target = await findOrMake(server, [project.key]);
  }
  for (const project of chosen) {
    const [job, found] = [{ ...shared, project }, surveys.get(project)];
    if (!found) await reportRepeat(server, flags, job);
    else {
      if (!flags["dry-run"]) await importProject(server, job, found);
      report(flags, project, found);
    }
  }
}

export async function importFile(
  file: string,
  archive: string | undefined,
  flags: Flags,
): Promise<void> {
  // Every row is soon garbage, and V8 would make room for ever more of it, up to about 200 MB.
  setFlagsFromString("--semi-space-growth-factor=1");
  const source = await Source.copyOf(file);
  try {
    await importAll(source, archive, flags);
  } catch (error) {
    throw explained(file, error);
  } finally {
    source.database.close();
  }
}
