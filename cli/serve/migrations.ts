import { join } from "node:path";
import type { Miniflare } from "miniflare";
import { CliError } from "../system/exit.ts";
import { readIfPresent, replaceFile } from "../system/files.ts";
import type { Migration, WorkerManifest } from "./worker-build.ts";

type Database = Awaited<ReturnType<Miniflare["getD1Database"]>>;

// The table that `wrangler d1 migrations apply` keeps, so that either tool can follow the other.
const CREATE_MIGRATIONS_TABLE = `CREATE TABLE IF NOT EXISTS d1_migrations (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT UNIQUE,
  applied_at TIMESTAMP DEFAULT CURRENT_TIMESTAMP NOT NULL
)`;

/** Brings each D1 database up to date. State from a newer version is refused before any change. */
export async function migrate(
  miniflare: Miniflare,
  { databaseMigrations, objectMigrations }: WorkerManifest,
  stateDir: string,
): Promise<void> {
  // Objects migrate themselves as they wake, so only this list shows how far any may have got.
  const listPath = join(stateDir, "object-migrations.json");
  refuseUnknown(JSON.parse((await readIfPresent(listPath)) ?? "[]"), objectMigrations);

  const pending: [Database, Migration][] = [];
  for (const [binding, migrations] of Object.entries(databaseMigrations)) {
    const database = await miniflare.getD1Database(binding);
    const applied = await listApplied(database);
    const known = migrations.map(({ name }) => name);
    refuseUnknown(applied, known);
    for (const migration of migrations) {
      if (!applied.includes(migration.name)) pending.push([database, migration]);
    }
  }

  for (const [database, migration] of pending) await apply(database, migration);
  await replaceFile(listPath, JSON.stringify(objectMigrations));
}

async function listApplied(database: Database): Promise<string[]> {
  await database.prepare(CREATE_MIGRATIONS_TABLE).run();
  const rows = await database.prepare("SELECT name FROM d1_migrations").all<{ name: string }>();
  return rows.results.map(({ name }) => name);
}

/** A batch is one transaction, so a file is applied and recorded, or neither. */
async function apply(database: Database, { name, statements }: Migration): Promise<void> {
  await database.batch([
    ...statements.map((sql) => database.prepare(sql)),
    database.prepare("INSERT INTO d1_migrations (name) VALUES (?)").bind(name),
  ]);
}

function refuseUnknown(applied: string[], known: string[]): void {
  const unknown = applied.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new CliError(
    `The data folder was written by a newer version of Agent Mail (it has the migration ${unknown}). Upgrade, or choose another folder with --data.`,
  );
}
