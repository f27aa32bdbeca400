import type { Arguments, OperationName, Row } from "../../client/index.ts";
import type { Page } from "../../contract/fields.ts";
import { limits } from "../../contract/limits.ts";
import { type Freshness, type Query, useClient, useQuery } from "./query.ts";
import { useKept } from "./visit.ts";

/** A filtered list may answer with few rows and a cursor. After this many, the reader must ask. */
const MOST_REQUESTS = 5;

export interface List<Item> extends Query<Item[]> {
  /** Adds the next page. Absent at the end of the list. */
  more: (() => Promise<void>) | undefined;
  warnings: string[];
}

interface Pages<Item> {
  rows: Item[];
  /** Absent at the end of the list. */
  next: Page<Item>["next"];
  warnings: string[];
}

/**
 * The first `limit` rows of a list, and as many more as the reader asks for. Loading it again
 * keeps its length. A `limit` of `Infinity` reads the whole list.
 */
export function useList<Name extends OperationName>(
  name: Name,
  args: Arguments<Name> & { limit: number },
  freshness?: Freshness,
): List<Row<Name>> {
  type Loaded = Pages<Row<Name>>;
  const client = useClient();
  const empty: Loaded = { rows: [], next: {}, warnings: [] };

  async function grow(pages: Loaded, count: number): Promise<Loaded> {
    let { rows, next, warnings } = pages;
    const wanted = rows.length + count;
    const mostRequests = MOST_REQUESTS + count / args.limit || Number.POSITIVE_INFINITY;
    for (let requests = 1; next && rows.length < wanted && requests < mostRequests; requests++) {
      const limit = Math.min(wanted - rows.length, limits.page_rows.max);
      const page = (await client.call(name, { ...args, ...next, limit })) as Page<Row<Name>> &
        Partial<Pick<Loaded, "warnings">>;
      rows = rows.concat(page.result);
      next = page.has_more ? page.next : undefined;
      warnings = [...new Set([...warnings, ...(page.warnings ?? [])])];
    }
    return { rows, next, warnings };
  }

  /** Rounded up to whole pages, so that the last page has room for new rows. */
  function lengthOf(before: Loaded | undefined): number {
    return args.limit * (Math.ceil((before?.rows.length ?? 0) / args.limit) || 1);
  }

  const { value, extend, ...query } = useQuery<Loaded>(
    JSON.stringify([name, args]),
    (before) => grow(empty, lengthOf(before)),
    { ...freshness, keep: true },
  );
  return {
    ...query,
    value: value?.rows,
    warnings: value?.warnings ?? [],
    more: value?.next && (() => extend((pages = empty) => grow(pages, args.limit))),
  };
}

/** Rows picked from a list that is loaded whole, shown `count` at a time. `name` is for `useKept`. */
export function useSomeOf<Item>(
  name: string,
  list: List<Item>,
  pick: (rows: Item[]) => Item[],
  count: number,
): List<Item> {
  const [shown, setShown] = useKept(name, count);
  const rows = list.value && pick(list.value);
  const hasMore = rows && rows.length > shown;
  return {
    ...list,
    value: rows?.slice(0, shown),
    more: hasMore ? async () => setShown(shown + count) : undefined,
  };
}
