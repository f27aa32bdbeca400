import { and, eq, getTableColumns, isNotNull, lte, type SQL, sql } from "drizzle-orm";
import type { SelectResultFields } from "drizzle-orm/query-builders/select.types";
import { getTableConfig, type SQLiteColumn, type SQLiteTable } from "drizzle-orm/sqlite-core";
import { type Database, db, type Params, type Statement, statement } from "./statement.ts";

// The statements that most tables need, and the pieces of SQL that drizzle has no words for.

type RowOf<Table extends SQLiteTable> = Table["$inferSelect"];
type ColumnOf<Table extends SQLiteTable> = keyof RowOf<Table> & string;
type AnyParams = Params<Record<string, unknown>>;

/** Every column, so that a new one can't be forgotten. SQLite numbers a row whose id is null. */
export type NewRow<Table extends SQLiteTable> = {
  [Name in keyof RowOf<Table>]: RowOf<Table>[Name] | (Name extends "id" ? null : never);
};

/** Values for `db.insert`, each taken from the parameter named like its column. */
export function everyColumnOf<Table extends SQLiteTable>(
  table: Table,
  p: Params<NewRow<Table>>,
): Record<ColumnOf<Table>, SQL> {
  const names = Object.keys(getTableColumns(table));
  return Object.fromEntries(names.map((name) => [name, (p as AnyParams)[name]])) as never;
}

export function insertInto<Table extends SQLiteTable>(
  table: Table,
): Statement<never, NewRow<Table>> {
  const insert = (p: AnyParams) =>
    db.insert<SQLiteTable>(table).values(everyColumnOf<SQLiteTable>(table, p));
  return statement(insert) as never;
}

/** Inserts a row, or overwrites the one that has its primary key. */
export function upsertInto<Table extends SQLiteTable>(
  table: Table,
): Statement<never, RowOf<Table>> {
  const { columns, primaryKeys } = getTableConfig(table);
  const target = primaryKeys[0]?.columns ?? columns.filter(({ primary }) => primary);
  const others = columns.filter(({ name }) => !target.some((key) => key.name === name));
  const set = Object.fromEntries(others.map((column) => [column.name, excluded(column)]));
  return statement((p: AnyParams) =>
    db
      .insert<SQLiteTable>(table)
      .values(everyColumnOf<SQLiteTable>(table, p))
      .onConflictDoUpdate({ target, set }),
  ) as never;
}

function matching(table: SQLiteTable, keys: readonly string[], p: AnyParams): SQL | undefined {
  const columns = getTableColumns(table);
  return and(...keys.map((key) => eq(columns[key] as SQLiteColumn, p[key])));
}

/** The rows whose `keys` columns equal the values given. */
export function selectBy<Table extends SQLiteTable, Key extends ColumnOf<Table>>(
  table: Table,
  ...keys: [Key, ...Key[]]
): Statement<RowOf<Table>, Pick<RowOf<Table>, Key>> {
  return statement((p: AnyParams) =>
    db
      .select()
      .from<SQLiteTable>(table)
      .where(matching(table, keys, p)),
  ) as never;
}

export function deleteBy<Table extends SQLiteTable, Key extends ColumnOf<Table>>(
  table: Table,
  ...keys: [Key, ...Key[]]
): Statement<never, Pick<RowOf<Table>, Key>> {
  return statement((p: AnyParams) => db.delete(table).where(matching(table, keys, p))) as never;
}

/** Sets the `changed` columns of the rows whose `keys` columns equal the values given. */
export function updateBy<
  Table extends SQLiteTable,
  Key extends ColumnOf<Table>,
  Changed extends ColumnOf<Table>,
>(
  table: Table,
  keys: [Key, ...Key[]],
  changed: Changed[],
): Statement<never, Pick<RowOf<Table>, Key | Changed>> {
  return statement((p: AnyParams) =>
    db
      .update<SQLiteTable>(table)
      .set(Object.fromEntries(changed.map((name) => [name, p[name]])))
      .where(matching(table, keys, p)),
  ) as never;
}

/** The first rows whose time in `column` has come. `where` should match its index's. */
export function dueBy<Table extends SQLiteTable>(
  table: Table,
  column: SQLiteColumn,
  limit: number,
  where?: SQL,
): Statement<RowOf<Table>, { nowMs: number }> {
  return statement((p: AnyParams) =>
    db
      .select()
      .from<SQLiteTable>(table)
      .where(and(where, lte(column, p.nowMs)))
      .orderBy(column)
      .limit(limit),
  ) as never;
}

/** Finds a column's least value, such as the next due time. `where` should match its index's. */
export function leastOf(
  column: SQLiteColumn,
  where: SQL = isNotNull(column),
): (database: Database) => number | undefined {
  const query = statement(() =>
    db
      .select({ least: sql<number | null>`min(${column})` })
      .from(column.table)
      .where(where),
  );
  return (database) => query.one(database).least ?? undefined;
}

/**
 * A select whose `from` drizzle can't write, such as one with `indexed by`. Its rows are still
 * typed by `fields`.
 */
export function selectRaw<Fields extends Record<string, SQLiteColumn | SQL>>(
  fields: Fields,
  rest: SQL,
): SQL<SelectResultFields<Fields>> {
  const list = Object.entries(fields).map(
    ([name, field]) => sql`${field} as ${sql.identifier(name)}`,
  );
  return sql`select ${sql.join(list, sql`, `)} ${rest}`;
}

/** For `selectRaw`. SQLite has no statistics here, so some queries must name their index. */
export function indexedBy(table: SQLiteTable, index: string): SQL {
  return sql`${table} indexed by ${sql.identifier(index)}`;
}

/** For `limit`, which drizzle types as a number although it takes a parameter. */
export function asLimit(rows: SQL<number>): number {
  return rows as never;
}

/** In an upsert, the value that the insert would have stored. */
export function excluded(column: SQLiteColumn): SQL {
  return sql`excluded.${sql.identifier(column.name)}`;
}
