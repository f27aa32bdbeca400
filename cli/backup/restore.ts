import { existsSync } from "node:fs";
import { join } from "node:path";
import { AgentMailError } from "../../client/error.ts";
import { inGroups } from "../../common/groups.ts";
import { limits } from "../../contract/limits.ts";
import type { RestoreEntry } from "../../contract/restore.ts";
import { parseProjectKey } from "../../directory/project-key.ts";
import type { Client } from "../connection/client.ts";
import { ifFound } from "../connection/identity.ts";
import { hashOfFile, uploadFile } from "../connection/transfer.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { warn } from "../terminal/print.ts";
import { withProgress } from "../terminal/progress.ts";
import {
  attachmentsOf,
  type Contents,
  damaged,
  entriesIn,
  layout,
  type Manifest,
  readManifest,
  survey,
} from "./folder.ts";
import { keyOf, restoreNaming } from "./naming.ts";

// Well under the limits, since each chunk is one transaction that the project's readers wait for.
const CHUNK_ENTRIES = limits.restore_entries.max / 4;
const CHUNK_BYTES = limits.request_bytes.max / 2;

/** Replays an export into an empty project: `into`, or else the one with the export's own key. */
export async function restoreProject(
  server: Client,
  folder: string,
  into: string | undefined,
): Promise<Contents & { slug: string }> {
  const manifest = readManifest(folder);
  if (!manifest) {
    throw new CliError(
      `${folder} has no project.json. Name a folder that agent-mail export wrote, or after export --all, ${join(folder, "*")}.`,
      EXIT.usage,
    );
  }
  const contents = await verify(folder, manifest);
  const slug = await findOrMake(server, into ? [into] : [keyOf(manifest), manifest.git_remote]);
  const mail = server.inProject(slug);
  const files = layout(folder);

  await replayLog(mail, slug, {
    noun: "restore",
    lastSeq: contents.lastSeq,
    entriesFrom: (seq) => entriesIn(files.archive, seq),
    upload: (sha256) => uploadFile(mail, join(files.attachments, sha256)),
  });
  if (!into) await restoreNaming(server, manifest, slug);
  return { ...contents, slug };
}

interface Log {
  noun: "restore" | "import";
  lastSeq: number;
  entriesFrom(seq: number): Iterable<RestoreEntry>;
  upload(sha256: string, entry: RestoreEntry): Promise<unknown>;
}

/** Sends a log to a project that is empty, or goes on where an earlier try stopped. */
export async function replayLog(mail: Client, slug: string, log: Log): Promise<void> {
  const { next_seq } = await mail.call("restore_project", { entries: [] });
  if (next_seq > 1) warn(`Resuming the ${log.noun} of ${slug} at event ${next_seq}.`);
  if (next_seq > log.lastSeq + 1) {
    throw new CliError(
      `A restore of a longer export is under way in ${slug}. Finish that one, or delete the project.`,
      EXIT.conflict,
    );
  }
  const uploaded = new Set<string>();
  const doing = log.noun === "restore" ? "Restoring" : "Importing";
  await withProgress(`${doing} ${slug}`, async (advance) => {
    // One entry again, by which the server can tell that it is still the same log.
    for (const entries of chunksOf(log.entriesFrom(Math.max(1, next_seq - 1)))) {
      for (const entry of entries) {
        for (const { sha256 } of attachmentsOf(entry)) {
          if (!uploaded.has(sha256)) await log.upload(sha256, entry);
          uploaded.add(sha256);
        }
      }
      const done = entries.at(-1)?.seq === log.lastSeq;
      advance((await mail.call("restore_project", { entries, done })).next_seq - 1, log.lastSeq);
    }
  }).catch((error: unknown) => {
    if (error instanceof AgentMailError && error.retryable) {
      warn(`The ${log.noun} of ${slug} is unfinished. Run the same command again to go on.`);
    }
    throw error;
  });
}

/** Comes first, since a restore that can't finish would leave its project closed to writes. */
async function verify(folder: string, { last_seq }: Manifest): Promise<Contents> {
  const files = layout(folder);
  if (last_seq === undefined) throw damaged("it was cut off before it finished.");
  const contents = survey(files.archive);
  if (contents.lastSeq < last_seq)
    throw damaged(`its log ends at event ${contents.lastSeq} of ${last_seq}.`);
  for (const sha256 of contents.attachments.keys()) {
    const path = join(files.attachments, sha256);
    if (!existsSync(path)) throw damaged(`${path} is missing.`);
    if ((await hashOfFile(path)) !== sha256) throw damaged(`${path} has changed.`);
  }
  return contents;
}

/** It looks first, because a restore that was cut off has made the project already. */
export async function findOrMake(server: Client, keys: (string | undefined)[]): Promise<string> {
  for (const project_key of keys) {
    const found = project_key && (await ifFound(server.call("project_status", { project_key })));
    if (found) return found.slug;
  }
  const [key = "", remote] = keys;
  const { kind } = parseProjectKey(key);
  if (kind === "name") {
    return (await server.call("ensure_project", { human_key: key })).slug;
  }
  // A repository with no remote has its own path as one, which a bare path would not restore.
  const path = kind === "path" && remote === key ? key : undefined;
  // `ensure_project` would join a project whose remote is spelled alike, or whose folder holds this one.
  const { project } = await server.call("join_checkout", { path, remote: key, move_out: true });
  return project?.slug ?? key;
}

function chunksOf(entries: Iterable<RestoreEntry>): Iterable<RestoreEntry[]> {
  const leastBytes = Math.floor(CHUNK_BYTES / CHUNK_ENTRIES);
  return inGroups(entries, CHUNK_BYTES, (entry) =>
    Math.max(leastBytes, Buffer.byteLength(JSON.stringify(entry))),
  );
}
