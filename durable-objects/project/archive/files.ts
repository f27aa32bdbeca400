import { gte } from "drizzle-orm";
import { cached } from "../../../common/cached.ts";
import { toTimestamp } from "../../../contract/time.ts";
import {
  agentPath,
  EVENTS_PER_LOG_FILE,
  formatLogLine,
  formatMessageFile,
  logPath,
  messagePath,
  reservationPath,
  storesMessage,
} from "../../../git/archive-format.ts";
import { events } from "../core/schema.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import { frontMatterOf } from "../mail/archived.ts";
import { findMessage } from "../mail/messages.ts";

// A batch is built in one go while the project's calls wait, so it is kept short.
const EVENTS_PER_BATCH = 1000;
const BYTES_PER_BATCH = 2_000_000;

const README = `# Agent Mail archive

A read-only record of one project. It shows bcc recipients, so share it with admins only.

| Folder | Holds |
|---|---|
| \`messages/\` | Each message, as Markdown with front matter |
| \`agents/\` | Each agent's latest profile |
| \`reservations/\` | Each reservation's latest state |
| \`log/\` | Every event in order, as JSON Lines |

Files are numbered, a hundred to a folder: message 1234 is in \`messages/00/00/12/\`.

Erasing mail rewrites this history. An earlier clone keeps its copy: delete it and clone again.
`;

const ATTRIBUTES = `# Messages are kept byte for byte, so line endings must not be converted.
* -text
`;

const utf8 = new TextEncoder();

const eventsFrom = statement((p: Params<{ seq: number }>) =>
  db.select().from(events).where(gte(events.seq, p.seq)).orderBy(events.seq),
);

export interface ArchivedFile {
  content: Uint8Array;
  /** How many of its first bytes the previous commit should have at this path. */
  keptBytes?: number;
}

/** Its data is not trusted to have any one shape, as erasure scrubs it and types are added. */
export interface BatchEvent extends Omit<typeof events.$inferSelect, "type" | "data"> {
  type: string;
  data: Record<string, unknown>;
}

export interface Batch {
  events: BatchEvent[];
  files: Map<string, ArchivedFile>;
}

/** `seq` also keeps each version unlike every other, so that no object is stored twice. */
function stateFile({ seq, atMs }: BatchEvent, fields: object): string {
  return `${JSON.stringify({ ...fields, updated_ts: toTimestamp(atMs), seq }, null, 2)}\n`;
}

/** The path and text of the file that an event makes or replaces, beside the log. */
function fileOf(database: Database, event: BatchEvent): [string, string] | undefined {
  const { type, data } = event;
  const { id, agent, path_pattern: pattern } = data;
  if (storesMessage(type) && typeof id === "number") {
    const row = findMessage(database, id);
    if (!row) return undefined;
    const text = formatMessageFile({ frontMatter: frontMatterOf(row), body: row.body });
    return [messagePath(data), text];
  }
  if (type === "agent.registered" || type === "agent.updated") {
    const agentId = Number(event.audience.split(",")[1]);
    return [agentPath(agentId, String(agent)), stateFile(event, { id: agentId, ...data })];
  }
  const [noun, state] = type.split(".");
  if (noun === "reservation" && typeof id === "number" && typeof pattern === "string") {
    return [reservationPath(id, pattern), stateFile(event, { ...data, state })];
  }
  return undefined;
}

/**
 * The events after `afterSeq` and the files that they change. The batch ends at `pinnedSeq` if
 * that lies ahead. Files don't depend on where batches end, so a rebuild gives the same tree.
 */
export function readBatch(database: Database, afterSeq: number, pinnedSeq: number): Batch {
  const batch: Batch = { events: [], files: new Map() };
  if (afterSeq === 0) {
    batch.files.set("README.md", { content: Buffer.from(README) });
    batch.files.set(".gitattributes", { content: Buffer.from(ATTRIBUTES) });
  }
  const logs = new Map<string, { kept: string; added: string }>();
  const firstOfFile = afterSeq + 1 - ((afterSeq + 1) % EVENTS_PER_LOG_FILE);
  let bytes = 0;
  for (const row of eventsFrom.stream(database, { seq: firstOfFile })) {
    const log = cached(logs, logPath(row.seq), () => ({ kept: "", added: "" }));
    const line = formatLogLine(row);
    if (row.seq <= afterSeq) {
      log.kept += line;
      continue;
    }
    log.added += line;
    bytes += line.length;
    const event: BatchEvent = { ...row, data: JSON.parse(row.data) };
    batch.events.push(event);
    const file = fileOf(database, event);
    if (file) {
      const content = utf8.encode(file[1]);
      batch.files.set(file[0], { content });
      bytes += content.length;
    }
    const full = batch.events.length >= EVENTS_PER_BATCH || bytes >= BYTES_PER_BATCH;
    if (pinnedSeq > afterSeq ? row.seq >= pinnedSeq : full) break;
  }
  for (const [path, { kept, added }] of logs) {
    const content = Buffer.from(kept + added);
    batch.files.set(path, { content, keptBytes: Buffer.byteLength(kept) });
  }
  return batch;
}
