import { cached } from "../../../common/cached.ts";
import { formatTree, objectId, parseTree, type Tree } from "../../../git/objects.ts";
import type { PackWriter } from "../../../git/pack.ts";
import { selectBy, upsertInto } from "../core/queries.ts";
import { type Database, db, statement } from "../core/statement.ts";
import type { ArchivedFile } from "./files.ts";
import { archiveFolders, type FolderRow } from "./schema.ts";

/** Git's own default. A longer chain would make every read of the folder slower. */
const LONGEST_DELTA_CHAIN = 50;

const load = selectBy(archiveFolders, "path");
const save = upsertInto(archiveFolders);
const clear = statement(() => db.delete(archiveFolders));

/** What a batch changes in one folder. The name of a folder ends in `/`. */
interface Changes {
  files: Map<string, ArchivedFile>;
  folders: Map<string, Changes>;
}

function nest(files: Map<string, ArchivedFile>): Changes {
  const root: Changes = { files: new Map(), folders: new Map() };
  for (const [path, file] of files) {
    let changes = root;
    let start = 0;
    for (let end = path.indexOf("/") + 1; end > 0; end = path.indexOf("/", start) + 1) {
      const name = path.slice(start, end);
      changes = cached(changes.folders, name, () => ({ files: new Map(), folders: new Map() }));
      start = end;
    }
    changes.files.set(path.slice(start), file);
  }
  return root;
}

function packFile(pack: PackWriter, file: ArchivedFile, previousId: string | undefined): string {
  const { content, keptBytes } = file;
  const id = objectId("blob", content);
  if (id === previousId) return id;
  const kept = keptBytes ? content.subarray(0, keptBytes) : undefined;
  // A delta against anything but what the clone really has would corrupt it.
  const isBase = kept && previousId === objectId("blob", kept);
  pack.add("blob", content, isBase ? { id: previousId, content: kept } : undefined);
  return id;
}

/**
 * Adds the files and every folder above them to the pack, on top of the newest commit.
 * The changed folders are returned and not saved, as the pack has yet to be stored.
 */
export function packFiles(
  database: Database,
  pack: PackWriter,
  files: Map<string, ArchivedFile>,
): { rootId: string; folders: FolderRow[] } {
  const folders: FolderRow[] = [];

  function packFolder(path: string, changes: Changes): string {
    const stored = load.get(database, { path });
    const before = stored && Buffer.from(stored.content);
    const tree: Tree = before ? parseTree(before) : new Map();
    for (const [name, file] of changes.files) tree.set(name, packFile(pack, file, tree.get(name)));
    for (const [name, inner] of changes.folders) tree.set(name, packFolder(path + name, inner));

    const content = formatTree(tree);
    if (!before?.equals(content)) {
      const deltas = (stored?.deltas ?? 0) + 1;
      const base =
        before && deltas <= LONGEST_DELTA_CHAIN
          ? { id: objectId("tree", before), content: before }
          : undefined;
      const isDelta = pack.add("tree", content, base);
      folders.push({ path, deltas: isDelta ? deltas : 0, content: new Uint8Array(content).buffer });
    }
    return objectId("tree", content);
  }

  return { rootId: packFolder("/", nest(files)), folders };
}

export function saveFolders(database: Database, folders: readonly FolderRow[]): void {
  for (const folder of folders) save.run(database, folder);
}

export function forgetFolders(database: Database): void {
  clear.run(database);
}
