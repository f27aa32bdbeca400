import { existsSync } from "node:fs";
import { mkdir, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { unreachable } from "../../client/error.ts";
import { withRetries } from "../../client/retry.ts";
import type { Client } from "../connection/client.ts";
import type { Settings } from "../connection/settings.ts";
import { downloadFile, hashOfFile } from "../connection/transfer.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { writePrivately } from "../system/files.ts";
import { GitError, git } from "../system/git.ts";
import { withProgress } from "../terminal/progress.ts";
import { type Contents, layout, type Manifest, readManifest, survey } from "./folder.ts";
import { namingOf } from "./naming.ts";

/** An archive that is far behind refuses clones while it catches up. */
const CLONE_RETRIES = 10;

/** Writes a project to `folder`. An earlier export there stays usable until the new one is whole. */
export async function exportProject(
  mail: Client,
  settings: Settings,
  folder: string,
): Promise<Contents & { slug: string }> {
  const status = await mail.call("project_status", {});
  const { slug, human_key, created_at, git_remote, restoring } = status;
  if (restoring) throw new CliError(`${slug} is being restored. Finish that first.`, EXIT.conflict);
  const files = layout(folder);
  const earlier = await claimFolder(folder, { slug, created_at });
  const manifest = {
    slug,
    human_key,
    created_at,
    git_remote: git_remote ?? undefined,
    ...(await namingOf(mail, status)),
  };
  const save = (last_seq: number | undefined): Promise<void> =>
    writePrivately(files.manifest, `${JSON.stringify({ ...manifest, last_seq }, null, 2)}\n`);
  await save(earlier?.last_seq);

  // A fresh clone each time, because one that only fetched would keep what has been erased since.
  const [draft, replaced] = [`${files.archive}.new`, `${files.archive}.old`];
  await withProgress(`Cloning the archive of ${slug}`, () => clone(settings, slug, draft));
  const contents = survey(draft);
  if (contents.lastSeq < (earlier?.last_seq ?? 0)) {
    await rm(draft, { recursive: true });
    throw new CliError(
      `${folder} holds more of ${slug} than the server does. Choose another folder.`,
      EXIT.conflict,
    );
  }
  await withProgress(`Downloading the attachments of ${slug}`, async (advance) => {
    await mkdir(files.attachments, { recursive: true, mode: 0o700 });
    const total = contents.attachments.values().reduce((sum, bytes) => sum + bytes, 0);
    let done = 0;
    for (const [sha256, bytes] of contents.attachments) {
      const path = join(files.attachments, sha256);
      if (!existsSync(path) || (await hashOfFile(path)) !== sha256) {
        await downloadFile(mail, sha256, path, (received) => advance(done + received, total));
      }
      done += bytes;
    }
  });

  await rm(replaced, { recursive: true, force: true });
  if (existsSync(files.archive)) await rename(files.archive, replaced);
  await rename(draft, files.archive);
  await save(contents.lastSeq);
  await rm(replaced, { recursive: true, force: true });
  for (const name of await readdir(files.attachments)) {
    const isOurs = /^([0-9a-f]{64}|\.agent-mail-\d+\.part)$/.test(name);
    if (isOurs && !contents.attachments.has(name)) await rm(join(files.attachments, name));
  }
  return { ...contents, slug };
}

/** Only an empty folder will do, or this same project's export. Gives that export's manifest. */
async function claimFolder(
  folder: string,
  project: Pick<Manifest, "slug" | "created_at">,
): Promise<Manifest | undefined> {
  const earlier = readManifest(folder);
  const isFree = earlier
    ? earlier.slug === project.slug && earlier.created_at === project.created_at
    : !existsSync(folder) || (await readdir(folder)).length === 0;
  if (isFree) return earlier;
  const holds = earlier
    ? `another project: ${earlier.slug}, made ${earlier.created_at}`
    : "other files";
  throw new CliError(`${folder} holds ${holds}. Choose an empty folder.`, EXIT.conflict);
}

function clone({ url, token }: Settings, slug: string, into: string): Promise<void> {
  // In the environment, the key reaches neither `ps` nor the clone's own settings.
  const env = {
    GIT_TERMINAL_PROMPT: "0",
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: "http.extraHeader",
    GIT_CONFIG_VALUE_0: `Authorization: Bearer ${token}`,
  };
  const address = `${url}/v1/projects/${slug}/archive.git`;
  return withRetries({ retries: CLONE_RETRIES }, async () => {
    await rm(into, { recursive: true, force: true });
    await mkdir(into, { mode: 0o700 });
    // An archive may hold gigabytes, so the clone has no time limit.
    const options = { env, network: true, timeoutMs: 0 };
    await git(".", ["clone", "--quiet", "--", address, into], options).catch((error: unknown) => {
      if (!(error instanceof GitError) || error.kind !== "failed") throw error;
      const isPassing = /UNAVAILABLE|RATE_LIMITED/.test(error.stderr);
      throw unreachable(`git could not clone the archive. ${error.stderr}`, isPassing);
    });
  });
}
