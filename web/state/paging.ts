import { useInfiniteQuery } from "@tanstack/preact-query";
import { useMemo } from "preact/hooks";
import type { Arguments, Row } from "../../client/index.ts";
import type { Page } from "../../contract/fields.ts";
import type { LiveName } from "./changes.ts";
import { type Loading, liveOptions, type Query, toQuery, useClient } from "./query.ts";
import { useKept } from "./visit.ts";

/** A filtered list may answer with few rows and a cursor. After this many, the reader must ask. */
const MOST_REQUESTS = 5;

/** As a `limit`, it reads the whole list. */
export const ALL_ROWS = Number.MAX_SAFE_INTEGER;

export interface List<Item> extends Query<Item[]> {
  /** Adds the next page. Absent at the end of the list. */
  more: (() => Promise<unknown>) | undefined;
  warnings: string[];
}

type Answer<Item> = Page<Item> & { warnings?: string[] };

/** The first `limit` rows of a list, and as many more as the reader asks for, kept current. */
export function useList<Name extends LiveName>(
  name: Name,
  args: Arguments<Name> & { limit?: number },
  loading?: Loading,
): List<Row<Name>> {
  type Rows = Answer<Row<Name>>;
  const client = useClient();

  async function fillPage(cursor: Rows["next"]): Promise<Rows> {
    if (!args.limit) return (await client.call(name, { ...args, ...cursor })) as Rows;
    let page: Rows = { result: [], has_more: true, next: cursor };
    let requestsLeft = args.limit === ALL_ROWS ? ALL_ROWS : MOST_REQUESTS;
    while (page.has_more && page.result.length < args.limit && requestsLeft-- > 0) {
      // The server cuts a larger page to its own limit.
      const limit = args.limit - page.result.length;
      const answer = (await client.call(name, { ...args, ...page.next, limit })) as Rows;
      page = { ...page, ...answer, result: page.result.concat(answer.result) };
    }
    return page;
  }

  const list = useInfiniteQuery({
    ...liveOptions(name, args, loading),
    queryFn: ({ pageParam }) => fillPage(pageParam),
    initialPageParam: {} as Rows["next"],
    getNextPageParam: ({ has_more, next }: Rows) => (has_more ? next : undefined),
  });
  const pages = list.data?.pages;
  async function more(): Promise<void> {
    // The next page would cancel a load that is under way, and its news would be lost.
    if (list.isFetching) await list.refetch({ cancelRefetch: false });
    await list.fetchNextPage({ throwOnError: true });
  }
  return {
    ...toQuery(list),
    value: useMemo(() => pages?.flatMap(({ result }) => result), [pages]),
    warnings: [...new Set(pages?.flatMap(({ warnings = [] }) => warnings))],
    more: list.hasNextPage ? more : undefined,
  };
}

/** The same list, with its rows filtered or sorted. */
export function picked<Item>(list: List<Item>, pick: (rows: Item[]) => Item[]): List<Item> {
  return { ...list, value: list.value && pick(list.value) };
}

/** A list that is loaded whole, shown `count` rows at a time. `name` is for `useKept`. */
export function useSomeOf<Item>(name: string, list: List<Item>, count: number): List<Item> {
  const [shown, setShown] = useKept(name, count);
  const hasMore = list.value && list.value.length > shown;
  return {
    ...picked(list, (rows) => rows.slice(0, shown)),
    more: hasMore ? async () => setShown(shown + count) : undefined,
  };
}
