import { LRUCache } from "lru-cache";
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
