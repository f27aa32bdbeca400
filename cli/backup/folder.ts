import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Attachment } from "../../contract/attachments.ts";
import type { RestoreEntry } from "../../contract/restore.ts";
import {
  type LogLine,
  logPath,
  messagePath,
  parseLogFile,
  parseMessageFile,
  storesMessage,
} from "../../git/archive-format.ts";
import { CliError, EXIT } from "../system/exit.ts";
import { decodeText, parseObject } from "../system/text.ts";

/** What project.json holds: the little that the archive does not. */
export interface Manifest {
  slug: string;
  human_key: string;
  created_at: string;
  /** Absent if the project has none. */
  git_remote?: string | undefined;
  /** The checkouts that name the project. */
  paths: string[];
  /** Its other names and remotes. The first release wrote neither these nor what follows. */
  names?: string[] | undefined;
  remotes?: string[] | undefined;
  first_commit?: string | undefined;
  /** `human_key` has been removed as an alias, and must not lead to the project again. */
  key_removed?: boolean | undefined;
  /** The archive's last event. Absent until the first export has finished. */
  last_seq?: number | undefined;
}

export function layout(folder: string): { manifest: string; archive: string; attachments: string } {
  return {
    manifest: join(folder, "project.json"),
    archive: join(folder, "archive"),
    attachments: join(folder, "attachments"),
  };
}

export function damaged(problem: string): CliError {
  return new CliError(`The export is damaged: ${problem} Export it again, or use another copy.`);
}

export function readManifest(folder: string): Manifest | undefined {
  const path = layout(folder).manifest;
  if (!existsSync(path)) return undefined;
  const fields = parseObject(decodeText(readFileSync(path), path), path);
  const { slug, human_key, created_at, git_remote = "", paths, names = [], remotes = [] } = fields;
  const texts = [slug, human_key, created_at, git_remote, paths, names, remotes].flat();
  if (Array.isArray(paths) && texts.every((text) => typeof text === "string"))
    return fields as unknown as Manifest;
  throw new CliError(`${path} was not written by agent-mail export.`, EXIT.usage);
}

function parseFile<Value>(path: string, parse: (text: string) => Value): Value {
  try {
    return parse(readFileSync(path, "utf8"));
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw damaged(`${path} was edited, or its line endings were changed (${error.message}).`);
  }
}

function withMessage(archive: string, line: LogLine): RestoreEntry {
  const path = storesMessage(line.type) && join(archive, messagePath(line.data));
  if (!path || !existsSync(path)) return line;
  const { frontMatter, body } = parseFile(path, parseMessageFile);
  return { ...line, front_matter: frontMatter, body_md: body };
}

/** The archive's log from `firstSeq` on, each send with its message. One file is in memory at a time. */
export function* entriesIn(archive: string, firstSeq = 1): Generator<RestoreEntry> {
  let seq = firstSeq;
  for (let read = "", path = logPath(seq); path !== read; read = path, path = logPath(seq)) {
    if (!existsSync(join(archive, path))) return;
    for (const line of parseFile(join(archive, path), parseLogFile)) {
      if (line.seq < firstSeq) continue;
      if (line.seq !== seq) throw damaged(`${join(archive, path)} lacks event ${seq}.`);
      seq += 1;
      yield withMessage(archive, line);
    }
  }
}

export function attachmentsOf({ seq, front_matter }: RestoreEntry): Attachment[] {
  const files = (front_matter?.attachments ?? []) as Attachment[];
  // A hash becomes a file's name.
  if (Array.isArray(files) && files.every(({ sha256 }) => /^[0-9a-f]{64}$/.test(sha256)))
    return files;
  throw damaged(`the message of event ${seq} has an attachment with no hash.`);
}

export interface Contents {
  lastSeq: number;
  messages: number;
  /** Each one's size, by its hash. */
  attachments: Map<string, number>;
}

/** Reads a whole archive, and throws if a part of it is missing. */
export function survey(archive: string): Contents {
  const contents: Contents = { lastSeq: 0, messages: 0, attachments: new Map() };
  const fileless = new Map<unknown, string>();
  for (const entry of entriesIn(archive)) {
    const { seq, type, data } = entry;
    contents.lastSeq = seq;
    if (entry.front_matter) contents.messages += 1;
    else if (storesMessage(type)) fileless.set(data.id, messagePath(data));
    if (type === "message.purged") for (const id of data.ids as number[]) fileless.delete(id);
    for (const { sha256, bytes } of attachmentsOf(entry)) contents.attachments.set(sha256, bytes);
  }
  const [missing] = fileless.values();
  if (missing) throw damaged(`${join(archive, missing)} is missing.`);
  return contents;
}
