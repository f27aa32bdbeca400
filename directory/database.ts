import { type DrizzleD1Database, drizzle } from "drizzle-orm/d1";
import { LRUCache } from "lru-cache";
import { logFailure } from "../common/log.ts";
import { MailError } from "../contract/errors.ts";

/** The longest that a revoked key or a changed alias can go unnoticed by another isolate. */
const CACHE_MS = 30_000;

/** Runs queries on the directory. Any failure refuses the call, so that access fails closed. */
export async function inDirectory<Result>(
  env: Env,
  queries: (db: DrizzleD1Database) => PromiseLike<Result>,
): Promise<Result> {
  try {
    return await queries(drizzle(env.DIRECTORY));
  } catch (error) {
    // Drizzle's own message repeats the query's parameters.
    const cause = error instanceof Error ? (error.cause ?? error) : error;
    logFailure("directory.failed", cause);
    throw new MailError("UNAVAILABLE", "The directory is not answering. Try again shortly.");
  }
}

const entries = new LRUCache<string, { value: unknown; loadedAtMs: number }>({ max: 10_000 });
let generation = 0;

/** Remembers what `load` finds, and never that it found nothing. */
export async function cached<Value>(key: string, load: () => Promise<Value>): Promise<Value> {
  const loadedAtMs = Date.now();
  const entry = entries.get(key);
  if (entry && Math.abs(loadedAtMs - entry.loadedAtMs) < CACHE_MS) return entry.value as Value;
  const started = generation;
  const value = await load();
  // A read that raced with a change may have seen the state before it.
  if (value !== undefined && started === generation) entries.set(key, { value, loadedAtMs });
  return value;
}

/** Makes a change to the directory take effect in this isolate at once. */
export function forgetCached(): void {
  generation += 1;
  entries.clear();
}
