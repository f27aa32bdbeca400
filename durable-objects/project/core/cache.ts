import { LRUCache } from "lru-cache";
import { cached } from "../../../common/cached.ts";
import type { Statement } from "./statement.ts";
import type { Tx } from "./tx.ts";

/** Declares a value that each project keeps in memory from call to call. A rollback drops it. */
function perProject<Value>(make: (tx: Tx) => Value): (tx: Tx) => Value {
  const id = Symbol();
  return (tx) => cached(tx.caches, id, () => make(tx)) as Value;
}

/** Declares a cache that each project keeps in memory from call to call. A rollback empties it. */
export function defineCache<Key extends string | number, Value extends object | true>(
  max: number,
): (tx: Tx) => LRUCache<Key, Value> {
  return perProject(() => new LRUCache<Key, Value>({ max }));
}

/** Declares a small table that each project keeps whole in memory, by id. Its writer keeps the copy in step. */
export function defineCachedTable<Row extends { id: string | number }>(
  query: Statement<Row>,
): (tx: Tx) => Map<Row["id"], Row> {
  return perProject((tx) => new Map<Row["id"], Row>(query.all(tx).map((row) => [row.id, row])));
}
