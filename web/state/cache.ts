import { type Query, QueryClient } from "@tanstack/preact-query";
import type { ChangeKind } from "./changes.ts";
import { toFailure } from "./failure.ts";

declare module "@tanstack/preact-query" {
  interface Register {
    queryMeta: {
      on: ChangeKind[];
      /** Without this, a tab that nobody looks at asks for nothing, and catches up when it is shown. */
      whileHidden?: boolean | undefined;
    };
  }
}

const FIRST_REST_MS = 250;
export const LONGEST_REST_MS = 3000;
/** A slow answer means a costly query or a loaded server, so the rest grows with it. */
const REST_PER_ANSWER_MS = 4;
const LONGEST_SLOW_REST_MS = 15_000;

function restAfter(tries: number): number {
  return Math.min(FIRST_REST_MS * 2 ** tries, LONGEST_REST_MS);
}

/** Holds one copy of each answer for every view. An answer is good until `markChanged` says not. */
export function newCache(): QueryClient {
  return new QueryClient({
    defaultOptions: {
      queries: {
        staleTime: Number.POSITIVE_INFINITY,
        // A local server answers while the device is offline.
        networkMode: "always",
        retry: (_, error) => toFailure(error).retryable,
        retryDelay: restAfter,
      },
    },
  });
}

/** The queries that are being loaded again, and whether each has changed once more meanwhile. */
const reloading = new WeakMap<Query, boolean>();

/**
 * Loads a query again, one request at a time. It rests after each, and longer while changes keep
 * coming, so a quiet project feels instant and a busy one costs little.
 */
export async function reload(cache: QueryClient, query: Query): Promise<void> {
  const isUnderWay = reloading.has(query);
  reloading.set(query, true);
  if (isUnderWay) return;
  for (let loads = 0; reloading.get(query); loads++) {
    // A request that is already out may have been answered before the change.
    if (query.state.fetchStatus !== "idle") await Promise.allSettled([query.fetch()]);
    reloading.set(query, false);
    query.invalidate();
    if (!query.isActive() || (document.hidden && !query.meta?.whileHidden)) break;
    const startMs = Date.now();
    await cache.refetchQueries({ queryKey: query.queryKey, exact: true });
    const slowRestMs = Math.min(REST_PER_ANSWER_MS * (Date.now() - startMs), LONGEST_SLOW_REST_MS);
    await new Promise((resolve) => setTimeout(resolve, Math.max(restAfter(loads), slowRestMs)));
  }
  reloading.delete(query);
}

export function markChanged(cache: QueryClient, kinds: readonly ChangeKind[]): void {
  const changed = new Set(kinds);
  // What was erased must not show again, even while its view loads.
  if (changed.has("everything")) cache.removeQueries({ type: "inactive" });
  for (const query of cache.getQueryCache().getAll()) {
    if (changed.has("everything") || query.meta?.on.some((kind) => changed.has(kind))) {
      reload(cache, query);
    }
  }
}
