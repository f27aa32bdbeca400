import {
  getTableColumns,
  type Placeholder,
  type Query,
  type SQL,
  type SQLWrapper,
  sql,
} from "drizzle-orm";
import { SQLiteSyncDialect, type SQLiteTable } from "drizzle-orm/sqlite-core";
import { drizzle } from "drizzle-orm/sqlite-proxy";

export type Parameters = Record<string, SqlStorageValue | undefined>;

interface Database {
  sql: SqlStorage;
}

/** Builds queries and never runs one: a statement is compiled once and shared by all objects. */
export const db = drizzle(() => Promise.reject(new Error("Run queries through statement().")));

export function param(name: string): SQL {
  return sql`${sql.placeholder(name)}`;
}

/** Values for an insert, each taken from the parameter named like its column. */
export function everyColumnOf<Table extends SQLiteTable>(
  table: Table,
): Record<keyof Table["$inferSelect"], SQL> {
  const entries = Object.keys(getTableColumns(table)).map((column) => [column, param(column)]);
  return Object.fromEntries(entries);
}

/**
 * SQLite compiles a query again whenever a bare `?` that could change its plan is bound, as in a
 * limit or beside a partial index. A `+` hides the value, and constants are written out instead.
 */
class CompiledOnce extends SQLiteSyncDialect {
  override escapeParam(): string {
    return "+?";
  }
}

const dialect = new CompiledOnce();

type Builder<Result> = SQLWrapper & PromiseLike<Result>;
type RowOf<Result> = Result extends (infer Row)[] ? Row : never;
/** Makes a row from its values by position, which pays for wide rows that are read by the page. */
type Reader<Row> = (values: SqlStorageValue[]) => Row;

/** Rows are keyed by their SQL column names, so select each column under its own name. */
export function statement<Result>(query: Builder<Result>): Statement<RowOf<Result>>;
export function statement<Row>(query: SQL<Row>, read?: Reader<Row>): Statement<Row>;
export function statement(query: SQLWrapper, read?: Reader<unknown>): Statement<unknown> {
  return new Statement(dialect.sqlToQuery(query.getSQL().inlineParams()), read);
}

/**
 * A compiled query. Drizzle's own driver maps every value and loads every row; this hands over
 * SQLite's rows as they come, so that a page can stop at its byte limit.
 */
export class Statement<Row> {
  readonly #sql: string;
  readonly #parameterNames: string[];
  #read: Reader<Row> | undefined;

  constructor(query: Query, read: Reader<Row> | undefined) {
    this.#read = read;
    this.#sql = query.sql;
    this.#parameterNames = (query.params as Placeholder[]).map(({ name }) => name);
  }

  run({ sql }: Database, parameters: Parameters = {}): SqlStorageCursor<never> {
    return sql.exec(this.#sql, ...this.#parameterNames.map((name) => parameters[name] ?? null));
  }

  all(database: Database, parameters?: Parameters): Row[] {
    const cursor = this.run(database, parameters);
    return Array.from(cursor.raw(), (values) => this.#rowOf(cursor, values));
  }

  /** For a query that gives at most one row. */
  get(database: Database, parameters?: Parameters): Row | undefined {
    return this.all(database, parameters)[0];
  }

  /** For a query that gives exactly one row. */
  one(database: Database, parameters?: Parameters): Row {
    const rows = this.all(database, parameters);
    if (rows.length !== 1) throw new Error(`${rows.length} rows, not one, for ${this.#sql}`);
    return rows[0] as Row;
  }

  *stream(database: Database, parameters?: Parameters): Generator<Row, void> {
    const cursor = this.run(database, parameters);
    try {
      for (const values of cursor.raw()) yield this.#rowOf(cursor, values);
    } finally {
      cursor.close();
    }
  }

  #rowOf(cursor: SqlStorageCursor<never>, values: SqlStorageValue[]): Row {
    this.#read ??= byName<Row>(cursor.columnNames);
    return this.#read(values);
  }
}

/** Faster than the row objects that workerd makes. */
function byName<Row>(columns: string[]): Reader<Row> {
  return (values) => {
    const row: Record<string, unknown> = {};
    let at = 0;
    for (const column of columns) row[column] = values[at++];
    return row as Row;
  };
}
