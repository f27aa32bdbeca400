import { and, desc, eq, getTableColumns, sql } from "drizzle-orm";
import { nameKey } from "../../../contract/access.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { formatCommit, objectId } from "../../../git/objects.ts";
import { FRAME_BYTES, PackWriter } from "../../../git/pack.ts";
import { asLimit, insertInto, selectRaw } from "../core/queries.ts";
import { type Database, db, type Params, statement } from "../core/statement.ts";
import { readBatch } from "./files.ts";
import { forgetFolders, packFiles, saveFolders } from "./folders.ts";
import {
  archiveActivity,
  archiveCommits,
  type CommitRow,
  type FolderRow,
  type PackRow,
} from "./schema.ts";
import { summarize } from "./summary.ts";

/** A commit that is built but not yet part of the archive. */
export interface Draft {
  commit: CommitRow;
  pack: Omit<PackRow, "key">;
  packContent: Uint8Array;
  folders: FolderRow[];
  activity: Map<string, string>;
}

export interface RecentCommit {
  hexsha: string;
  summary: string;
  authored_ts: string;
}

const newest = statement(() =>
  db.select().from(archiveCommits).orderBy(desc(archiveCommits.lastSeq)).limit(1),
);
// A cross join fixes the order of the loops, so that each id is looked up in the index.
const byIds = statement((p: Params<{ ids: string }>) =>
  selectRaw(
    getTableColumns(archiveCommits),
    sql`from json_each(${p.ids}) wanted
    cross join ${archiveCommits} on ${archiveCommits.id} = wanted.value
    order by ${desc(archiveCommits.lastSeq)} limit 1`,
  ),
);
const ofAgent = statement((p: Params<{ nameKey: string; limit: number }>) =>
  db
    .select({ id: archiveCommits.id, atMs: archiveCommits.atMs, summary: archiveActivity.summary })
    .from(archiveActivity)
    .crossJoin(archiveCommits)
    .where(
      and(
        eq(archiveActivity.nameKey, p.nameKey),
        eq(archiveCommits.lastSeq, archiveActivity.lastSeq),
      ),
    )
    .orderBy(desc(archiveActivity.lastSeq))
    .limit(asLimit(p.limit)),
);
const insertCommit = insertInto(archiveCommits);
const insertActivity = insertInto(archiveActivity);
const clearCommits = statement(() => db.delete(archiveCommits));
const clearActivity = statement(() => db.delete(archiveActivity));

export function headOf(database: Database): CommitRow | undefined {
  return newest.get(database);
}

/** History is a straight line, so the newest of some commits contains all the others. */
export function newestAmong(database: Database, ids: readonly string[]): CommitRow | undefined {
  return byIds.get(database, { ids: JSON.stringify(ids) });
}

export function commitsOfAgent(database: Database, agent: string, limit: number): RecentCommit[] {
  return ofAgent
    .all(database, { nameKey: nameKey(agent), limit })
    .map(({ id, summary, atMs }) => ({ hexsha: id, summary, authored_ts: toTimestamp(atMs) }));
}

/** The commit after `head`, if any event is left. It reads no clock, so a retry gives the same. */
export function draftCommit(
  database: Database,
  head: CommitRow | undefined,
  pinnedSeq: number,
): Draft | undefined {
  const { events, files } = readBatch(database, head?.lastSeq ?? 0, pinnedSeq);
  const last = events.at(-1);
  if (!last) return undefined;

  const writer = new PackWriter();
  const { rootId, folders } = packFiles(database, writer, files);
  const { author, message, byAgent } = summarize(events);
  const { seq: lastSeq, atMs } = last;
  const content = formatCommit({ tree: rootId, parent: head?.id, author, atMs, message });
  writer.add("commit", content);

  const packContent = writer.finish();
  const { objects } = writer;
  const startByte = head?.endByte ?? 0;
  const bytes = packContent.length - FRAME_BYTES;
  return {
    commit: {
      lastSeq,
      id: objectId("commit", content),
      atMs,
      endByte: startByte + bytes,
      endObject: (head?.endObject ?? 0) + objects,
    },
    pack: { startByte, bytes, objects },
    packContent,
    folders,
    activity: byAgent,
  };
}

export function saveCommit(database: Database, { commit, folders, activity }: Draft): void {
  insertCommit.run(database, commit);
  saveFolders(database, folders);
  for (const [nameKey, summary] of activity) {
    insertActivity.run(database, { nameKey, lastSeq: commit.lastSeq, summary });
  }
}

export function forgetCommits(database: Database): void {
  clearCommits.run(database);
  clearActivity.run(database);
  forgetFolders(database);
}
