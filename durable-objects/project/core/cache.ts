import { LRUCache } from "lru-cache";
import type { Statement } from "./statement.ts";
import type { Tx } from "./tx.ts";

/** Declares a cache that each project keeps in memory from call to call. A rollback empties it. */
export function defineCache<Key extends string | number, Value extends object | true>(
  max: number,
): (tx: Tx) => LRUCache<Key, Value> {
  const id = Symbol();
  return ({ caches }) => {
    if (!caches.has(id)) caches.set(id, new LRUCache({ max }));
    return caches.get(id) as LRUCache<Key, Value>;
  };
}

/** Declares a small table that each project keeps whole in memory, by id. Its writer keeps the copy in step. */
export function defineCachedTable<Row extends { id: string | number }>(
  query: Statement<Row>,
): (tx: Tx) => Map<Row["id"], Row> {
  const id = Symbol();
  return (tx) => {
    if (!tx.caches.has(id)) tx.caches.set(id, new Map(query.all(tx).map((row) => [row.id, row])));
    return tx.caches.get(id) as Map<Row["id"], Row>;
  };
}
