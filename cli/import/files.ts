import { createHash } from "node:crypto";
import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, isAbsolute, join, relative } from "node:path";
import { type Attachment, attachment } from "../../contract/attachments.ts";
import { quoted } from "../../contract/errors.ts";
import { isObject, type JsonObject } from "../../contract/fields.ts";
import { limits } from "../../contract/limits.ts";
import { codeOf } from "../system/exit.ts";
import type { Context } from "./context.ts";
import { type SourceRow, textOf } from "./source.ts";

export interface File {
  attachment: Attachment;
  content: Buffer;
}

const WHOLE_BODY = "body.md";
const CUT = `\n\n[The body was too long, and is cut here. The attachment ${WHOLE_BODY} has all of it.]`;
export const NO_ARCHIVE = "No archive folder was found, so an attachment would be left out";

function fileOf(name: string, type: unknown, content: Buffer): File {
  const { shape } = attachment;
  return {
    content,
    attachment: {
      name: shape.name.safeParse(name.slice(-200)).data ?? "attachment",
      media_type: shape.media_type.safeParse(type).data ?? "application/octet-stream",
      bytes: content.length,
      sha256: createHash("sha256").update(content).digest("hex"),
    },
  };
}

/** The database names the file, so nothing outside the archive is read, through a link or otherwise. */
function readInside(archive: string, path: string): Buffer | "too large" | undefined {
  const below = /(?:^|\/)(projects\/[^/]+\/attachments\/.*)$/.exec(path)?.[1] ?? path;
  try {
    const real = realpathSync(join(archive, below));
    const way = relative(realpathSync(archive), real);
    const stats = statSync(real);
    if (way.startsWith("..") || isAbsolute(way) || !stats.isFile()) return undefined;
    return stats.size > limits.attachment_bytes.max ? "too large" : readFileSync(real);
  } catch (error) {
    if (codeOf(error) === "EACCES") throw error;
    return undefined;
  }
}

function listedIn(row: SourceRow): JsonObject[] | undefined {
  try {
    const listed: unknown = JSON.parse(textOf(row.attachments) || "[]") ?? [];
    return Array.isArray(listed) && listed.every(isObject) ? listed : undefined;
  } catch {
    return undefined;
  }
}

/** A message's body and files. A body past the limit is cut, and attached whole. */
export function contentOf({ archive, notes }: Context, row: SourceRow): [string, File[]] {
  const files: File[] = [];
  const keep = (name: string, type: unknown, content: Buffer | "too large"): boolean => {
    const fits = content !== "too large" && content.length <= limits.attachment_bytes.max;
    if (fits) files.push(fileOf(name, type, content));
    else notes.add("An attachment over 25 MB was left out", `message ${row.id}`);
    return fits;
  };
  const listed = listedIn(row);
  if (!listed) notes.add("An unreadable list of attachments was left out", `message ${row.id}`);
  for (const [at, { media_type, path, data_base64 }] of (listed ?? []).entries()) {
    // One with neither is a picture whose data is in the body.
    if (typeof data_base64 === "string") {
      const extension = /\/(\w+)$/.exec(String(media_type))?.[1] ?? "bin";
      keep(`image-${at + 1}.${extension}`, media_type, Buffer.from(data_base64, "base64"));
    } else if (typeof path === "string") {
      const slashed = path.replaceAll("\\", "/");
      const content = archive === undefined ? undefined : readInside(archive, slashed);
      const example = `${quoted(basename(slashed))} of message ${row.id}`;
      if (content) keep(basename(slashed), media_type, content);
      else if (archive === undefined) notes.add(NO_ARCHIVE, example);
      else notes.add(`An attachment that is missing from ${archive} was left out`, example);
    }
  }
  const body = textOf(row.body_md);
  if (Buffer.byteLength(body) <= limits.body_bytes.max) return [body, files];
  const whole = Buffer.from(body);
  const isKept = keep(WHOLE_BODY, "text/markdown", whole);
  const how = isKept ? `, and attached whole as ${WHOLE_BODY}` : "";
  notes.add(`A body over 256 KB was cut${how}`, `message ${row.id}`);
  // A character that is cut in two decodes to three bytes.
  const start = whole.subarray(0, limits.body_bytes.max - CUT.length - 3).toString();
  return [isKept ? start + CUT : start, files];
}
