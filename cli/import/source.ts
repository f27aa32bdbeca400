import { existsSync, mkdtempSync, realpathSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { backup, DatabaseSync, type SQLOutputValue } from "node:sqlite";
import { pathToFileURL } from "node:url";
import { timestampToMicros } from "../../contract/time.ts";
import { CliError, EXIT } from "../system/exit.ts";

/** SQLite holds any value in any column, and other releases have other columns. */
export type SourceRow = Partial<Record<string, SQLOutputValue>>;

/** What every release of mcp_agent_mail has. Anything else is read only if it is there. */
const REQUIRED = {
  projects: ["id", "slug", "human_key", "created_at"],
  agents: ["id", "project_id", "name", "inception_ts"],
  messages: ["id", "project_id", "sender_id", "subject", "body_md", "created_ts"],
  message_recipients: ["message_id", "agent_id", "kind", "read_ts", "ack_ts"],
};
const MAGIC = "SQLite format 3\0";
/** The byte of the header that is 2 in WAL mode. */
const WRITE_VERSION = 18;
const BUSY_MS = 10_000;
/** The most pages that SQLite takes in one step. A write between steps would restart the copy. */
const EVERY_PAGE = 2 ** 31 - 1;

export function textOf(value: SQLOutputValue | undefined): string {
  return value instanceof Uint8Array ? Buffer.from(value).toString() : String(value ?? "");
}

/** Null for a time that is missing, can't be read, or is before 1970 or centuries away. */
export function microsOf(value: SQLOutputValue | undefined): number | null {
  const micros = timestampToMicros(textOf(value).trim());
  return micros >= 0 && micros < 2 ** 52 ? micros : null;
}

/**
 * `microsOf` in SQL. Node keeps what a query passes to JavaScript until its first row is out, so
 * SQLite reads the source's usual form, `2027-01-15 10:00:00.123456`, by itself.
 */
export function microsIn(column: string): string {
  const [seconds, fraction] = [`substr(${column}, 1, 19)`, `substr(${column}, 21)`];
  const isUsual = `${column} glob '20${"?".repeat(17)}.${"[0-9]".repeat(6)}'
    and datetime(unixepoch(${seconds}), 'unixepoch') = ${seconds}`;
  return `iif(${isUsual}, unixepoch(${seconds}) * 1000000 + ${fraction}, micros(${column}))`;
}

function notASource(path: string, why: string): CliError {
  return new CliError(
    `${path} is not an mcp_agent_mail database: ${why}. Name its storage.sqlite3.`,
    EXIT.usage,
  );
}

async function headerOf(path: string): Promise<Buffer> {
  if (!existsSync(path)) throw notASource(path, "there is no such file");
  if (!statSync(path).isFile()) throw notASource(path, "it is not a file");
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(100)).finally(() => file.close());
  if (!buffer.toString("latin1").startsWith(MAGIC)) throw notASource(path, "it is not SQLite");
  return buffer;
}

/** SQLite would leave two files beside a WAL database that nobody has open, or fail to make them. */
async function openToRead(path: string): Promise<DatabaseSync> {
  const isWal = (await headerOf(path))[WRITE_VERSION] === 2;
  const address = pathToFileURL(path);
  if (isWal && !existsSync(`${realpathSync(path)}-wal`)) address.search = "immutable=1";
  return new DatabaseSync(address, { readOnly: true, timeout: BUSY_MS });
}

function requireTables(path: string, database: DatabaseSync): void {
  const columnsOf = database.prepare("select name from pragma_table_info(?)");
  for (const [table, columns] of Object.entries(REQUIRED)) {
    const found = columnsOf.all(table).map(({ name }) => name);
    const missing = columns.find((column) => !found.includes(column));
    if (found.length === 0) throw notASource(path, `it has no table ${table}`);
    if (missing) throw notASource(path, `its table ${table} has no column ${missing}`);
  }
}

/** A private copy of the database as of one moment, so that its server can go on writing. */
export class Source {
  readonly database: DatabaseSync;

  private constructor(database: DatabaseSync) {
    this.database = database;
  }

  static async copyOf(path: string): Promise<Source> {
    const folder = mkdtempSync(join(tmpdir(), "agent-mail-import-"));
    const copy = join(folder, "copy.sqlite3");
    try {
      const original = await openToRead(path);
      try {
        requireTables(path, original);
        await backup(original, copy, { rate: EVERY_PAGE });
      } finally {
        original.close();
      }
      const database = new DatabaseSync(copy);
      database.exec("pragma journal_mode = off; pragma synchronous = off");
      database.function("micros", { deterministic: true }, microsOf);
      return new Source(database);
    } catch (error) {
      throw explained(path, error);
    } finally {
      // An open file outlives its name, so even a killed import leaves no copy.
      rmSync(folder, { recursive: true });
    }
  }

  /** No rows if there is no such table. */
  rows(table: string, where = "true"): SourceRow[] {
    if (!this.#has(table)) return [];
    return this.database.prepare(`select * from ${table} where ${where} order by id`).all();
  }

  count(table: string, where: string): number {
    if (!this.#has(table)) return 0;
    return Number(this.database.prepare(`select count(*) n from ${table} where ${where}`).get()?.n);
  }

  #has(table: string): boolean {
    return this.database.prepare("select 1 from pragma_table_info(?)").get(table) !== undefined;
  }
}

/** SQLite's own errors, such as "database disk image is malformed", don't say which file. */
export function explained(path: string, error: unknown): unknown {
  const isSqlite = error instanceof Error && "errcode" in error;
  return isSqlite ? new CliError(`${path} can't be read: ${error.message}.`) : error;
}
