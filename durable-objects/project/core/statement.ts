import { type Placeholder, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import { SQLiteSyncDialect } from "drizzle-orm/sqlite-core";
import { drizzle } from "drizzle-orm/sqlite-proxy";

/** Anything that can run a query: a transaction, the store or the object's storage. */
export interface Database {
  sql: SqlStorage;
}

/** Builds queries and never runs one: a statement is compiled once and shared by all objects. */
export const db = drizzle(() => Promise.reject(new Error("Run queries through statement().")));

/** A placeholder for each of the values that a statement is run with. */
export type Params<Values> = { readonly [Name in keyof Values]-?: SQL<Values[Name]> };

/** A statement with no parameters is run with no values. `undefined` is never a value: pass null. */
type Arguments<Values> = unknown extends Values ? [] : [values: Values];

type RowOf<Query> =
  Query extends SQL<infer Row> ? Row : Query extends PromiseLike<(infer Row)[]> ? Row : never;

const placeholders = new Proxy({}, { get: (_, name: string) => sql`${sql.placeholder(name)}` });

/**
 * Compiles a query. The type that `build` gives its argument is the type of the values that the
 * statement must be run with:
 *
 *     const byId = statement((p: Params<{ id: number }>) =>
 *       db.select().from(tasks).where(eq(tasks.id, p.id)));
 *     byId.get(tx, { id: 7 });
 *
 * Rows are flat, so a query with a join must list its columns.
 */
export function statement<Values, Query extends SQLWrapper>(
  build: (p: Params<Values>) => Query,
): Statement<RowOf<Query>, Values> {
  return new Statement(build(placeholders as Params<Values>));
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

/**
 * A compiled query. Drizzle's own driver maps every value and loads every row; this hands over
 * SQLite's rows as they come, so that a page can stop at its byte limit.
 */
export class Statement<Row, Values = unknown> {
  readonly #sql: string;
  readonly #parameterNames: string[];
  #read: Reader<Row> | undefined;

  constructor(query: SQLWrapper & { _?: { selectedFields?: object } }) {
    const compiled = dialect.sqlToQuery(query.getSQL().inlineParams());
    this.#sql = compiled.sql;
    this.#parameterNames = (compiled.params as Placeholder[]).map(({ name }) => name);
    const fields = query._?.selectedFields;
    this.#read = fields && readerOf(Object.keys(fields));
  }

  run({ sql }: Database, ...[values]: Arguments<Values>): SqlStorageCursor<never> {
    const bound = this.#parameterNames.map((name) => {
      const value = (values as Record<string, SqlStorageValue | undefined> | undefined)?.[name];
      if (value === undefined) throw new Error(`No value for '${name}' in: ${this.#sql}`);
      return value;
    });
    return sql.exec(this.#sql, ...bound);
  }

  all(database: Database, ...values: Arguments<Values>): Row[] {
    const cursor = this.run(database, ...values);
    return Array.from(cursor.raw(), (row) => this.#rowOf(cursor, row));
  }

  /** For a query that gives at most one row. */
  get(database: Database, ...values: Arguments<Values>): Row | undefined {
    return this.all(database, ...values)[0];
  }

  /** For a query that gives exactly one row. */
  one(database: Database, ...values: Arguments<Values>): Row {
    const rows = this.all(database, ...values);
    if (rows.length !== 1) throw new Error(`${rows.length} rows, not one, for ${this.#sql}`);
    return rows[0] as Row;
  }

  *stream(database: Database, ...values: Arguments<Values>): Generator<Row, void> {
    const cursor = this.run(database, ...values);
    try {
      for (const row of cursor.raw()) yield this.#rowOf(cursor, row);
    } finally {
      cursor.close();
    }
  }

  #rowOf(cursor: SqlStorageCursor<never>, values: SqlStorageValue[]): Row {
    this.#read ??= readerOf(cursor.columnNames);
    return this.#read(values);
  }
}

type Reader<Row> = (values: SqlStorageValue[]) => Row;

/**
 * Faster than the row objects that workerd makes. Each row starts as a copy of a blank one,
 * because V8 turns an object that gains many keys one by one into a slow dictionary.
 */
function readerOf<Row>(columns: string[]): Reader<Row> {
  const blank = Object.fromEntries(columns.map((column) => [column, null]));
  return (values) => {
    const row: Record<string, unknown> = { ...blank };
    columns.forEach((column, at) => {
      if (values[at] !== null) row[column] = values[at];
    });
    return row as Row;
  };
}
