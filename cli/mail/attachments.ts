import { accessSync, constants, existsSync, mkdirSync, statSync } from "node:fs";
import { basename, join, parse } from "node:path";
import mime from "mime/lite";
import type { Attaching, Attachment } from "../../contract/attachments.ts";
import { limits } from "../../contract/limits.ts";
import type { Client } from "../connection/client.ts";
import { downloadFile, hashOfFile, uploadFile } from "../connection/transfer.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { withProgress } from "../terminal/progress.ts";

function sizeOf(path: string): number {
  const stats = statSync(path, { throwIfNoEntry: false });
  const refuse = (reason: string): CliError =>
    new CliError(`Cannot attach ${path}: ${reason}.`, EXIT.usage);
  if (!stats) throw refuse("there is no such file");
  if (!stats.isFile()) throw refuse("it is not a file");
  const { max, of } = limits.attachment_bytes;
  if (stats.size > max) throw refuse(`it is over the limit of ${max} ${of}`);
  accessSync(path, constants.R_OK);
  return stats.size;
}

/** Checks every file before it uploads the first. */
export async function uploadAll(mail: Client, paths: string[]): Promise<Attaching[]> {
  const files = paths.map((path) => ({ path, name: basename(path), total: sizeOf(path) }));
  const attached: Attaching[] = [];
  for (const { path, name, total } of files) {
    const { sha256 } = await withProgress(`Uploading ${name}`, (advance) =>
      uploadFile(mail, path, (bytes) => advance(bytes, total)),
    );
    // The registered type of .ts is a video stream, which is never what a coding agent means.
    const media_type = /\.[cm]?ts$/.test(name) ? "text/plain" : mime.getType(name);
    attached.push({ name, sha256, media_type: media_type ?? undefined });
  }
  return attached;
}

/** Saves a file in `folder` and gives its path. It never replaces a file that differs. */
export async function saveAttachment(
  mail: Client,
  file: Attachment,
  folder: string,
): Promise<string> {
  mkdirSync(folder, { recursive: true });
  // The sender chose the name, and must not be able to plant a hidden settings file with it.
  const { name, ext } = parse(basename(file.name).replace(/^\./, "_"));
  for (let copy = 1; ; copy++) {
    const path = join(folder, copy === 1 ? name + ext : `${name}-${copy}${ext}`);
    if (!existsSync(path)) {
      await withProgress(`Downloading ${file.name}`, (advance) =>
        downloadFile(mail, file.sha256, path, (bytes) => advance(bytes, file.bytes)),
      );
      return path;
    }
    if (statSync(path).isFile() && (await hashOfFile(path)) === file.sha256) return path;
  }
}
