import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { Arguments, OperationName, Row } from "../../client/index.ts";
import type { Page } from "../../contract/fields.ts";
import { type ChangeKind, FeedContext } from "./feed.ts";
import { type Failure, toFailure, useLogin } from "./login.ts";
import { Reloader } from "./reloader.ts";

/** For what changes with no event: presence, and what has become overdue. */
export const SLOW_POLL_MS = 30_000;

export interface Freshness {
  /** Load again after an event about any of these, an erasure or a lost connection. */
  on?: readonly ChangeKind[];
  everyMs?: number;
}

export interface Query<Value> {
  /** Kept while it is loaded again, and if that fails. */
  value: Value | undefined;
  failure: Failure | undefined;
  refresh(): void;
}

/** Loads a value and keeps it current, with one request at a time. A new `key` starts afresh. */
export function useQuery<Value>(
  key: string,
  load: () => Promise<Value>,
  { on, everyMs }: Freshness = {},
): Query<Value> {
  const feed = useContext(FeedContext);
  const [state, setState] = useState<{ key: string; value?: Value; failure?: Failure }>({ key });
  const latest = useRef({ load, refresh: () => {} });
  latest.current.load = load;

  useEffect(() => {
    let ended = false;
    const reloader = new Reloader(async () => {
      try {
        const value = await latest.current.load();
        if (!ended) setState({ key, value });
      } catch (error) {
        if (ended) return;
        const failure = toFailure(error);
        setState((before) => ({ ...(before.key === key && before), key, failure }));
        if (failure.retryable) changed();
      }
    });
    // A tab that nobody looks at asks for nothing, and catches up when it is shown.
    const changed = (): void => {
      if (document.hidden) document.addEventListener("visibilitychange", changed, { once: true });
      else reloader.markStale();
    };
    latest.current.refresh = () => reloader.loadNow();
    reloader.loadNow();
    const stopListening = on && feed?.listen(on, changed);
    const poller = everyMs && setInterval(changed, everyMs);
    return () => {
      ended = true;
      reloader.stop();
      stopListening?.();
      clearInterval(poller);
    };
  }, [key, feed, everyMs, String(on)]);

  const { value, failure } = state.key === key ? state : {};
  return { value, failure, refresh: () => latest.current.refresh() };
}

/** Several queries as one, which has a value once they all do. */
export function allOf<Values extends unknown[]>(
  ...queries: { [At in keyof Values]: Query<Values[At]> }
): Query<Values> {
  const values = queries.map(({ value }) => value);
  return {
    value: values.includes(undefined) ? undefined : (values as Values),
    failure: queries.find(({ failure }) => failure)?.failure,
    refresh() {
      for (const query of queries) query.refresh();
    },
  };
}

export interface List<Item> extends Query<Item[]> {
  /** Absent at the end of the list. */
  more: (() => void) | undefined;
}

/** The first page of a list, and as many more as the reader asks for. */
export function useList<Name extends OperationName>(
  name: Name,
  args: Arguments<Name>,
  freshness?: Freshness,
): List<Row<Name>> {
  const login = useLogin();
  const { client } = useContext(FeedContext) ?? login;
  const key = JSON.stringify([name, args]);
  const wanted = useRef({ key, pages: 1 });
  if (wanted.current.key !== key) wanted.current = { key, pages: 1 };

  async function load(): Promise<{ rows: Row<Name>[]; hasMore: boolean }> {
    const pages: Page<Row<Name>>[] = [];
    do {
      pages.push((await client.call(name, { ...args, ...pages.at(-1)?.next })) as Page<Row<Name>>);
    } while (pages.at(-1)?.has_more && pages.length < wanted.current.pages);
    return { rows: pages.flatMap(({ result }) => result), hasMore: !!pages.at(-1)?.has_more };
  }
  const query = useQuery(key, load, freshness);
  function more(): void {
    wanted.current.pages += 1;
    query.refresh();
  }
  return { ...query, value: query.value?.rows, more: query.value?.hasMore ? more : undefined };
}

export interface Action {
  busy: boolean;
  failure: Failure | undefined;
  run(work: () => Promise<unknown>): Promise<void>;
}

/** Something the reader asked for. It runs once at a time, and keeps its failure to show. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; failure?: Failure }>({ busy: false });
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, failure: toFailure(error) });
    }
  }
  return { busy: state.busy, failure: state.failure, run };
}
