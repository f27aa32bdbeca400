import { useContext, useEffect, useRef, useState } from "preact/hooks";
import type { AgentMail, Arguments, OperationName, Result } from "../../client/index.ts";
import { type Failure, toFailure } from "./failure.ts";
import { type ChangeKind, FeedContext } from "./feed.ts";
import { useLogin } from "./login.ts";
import { Reloader } from "./reloader.ts";
import { keptValues } from "./visit.ts";

/** For what changes with no event: presence, and what has become overdue. */
export const SLOW_POLL_MS = 30_000;

export interface Freshness {
  /** Load again after an event about any of these, an erasure or a lost connection. */
  on?: readonly ChangeKind[];
  everyMs?: number | undefined;
  /** Without this, a tab that nobody looks at asks for nothing, and catches up when it is shown. */
  whileHidden?: boolean;
}

export interface Query<Value> {
  /** Kept while it is loaded again, and if that fails. */
  value: Value | undefined;
  failure: Failure | undefined;
  refresh(): void;
}

interface Extensible<Value> extends Query<Value> {
  /** Makes a new value from the current one, between two loads. Rejects if that fails. */
  extend(work: Load<Value>): Promise<void>;
}

type Load<Value> = (before: Value | undefined) => Promise<Value>;

/**
 * Loads a value and keeps it current, with one request at a time. A new `key` starts afresh. With
 * `keep`, Back shows the last value at once while it is loaded again, and `key` must be unique.
 */
export function useQuery<Value>(
  key: string,
  load: Load<Value>,
  { on, everyMs, whileHidden, keep }: Freshness & { keep?: boolean } = {},
): Extensible<Value> {
  type State = { key: string; value?: Value | undefined; failure?: Failure };
  const feed = useContext(FeedContext);
  const [stored, setState] = useState<State | undefined>(undefined);
  const state: State =
    stored?.key === key
      ? stored
      : { key, value: keep ? (keptValues().get(key) as Value | undefined) : undefined };
  const latest = useRef({ load, refresh() {}, async extend(_: Load<Value>) {} });
  latest.current.load = load;

  useEffect(() => {
    let ended = false;
    let { value } = state;
    let turn: Promise<unknown> = Promise.resolve();
    function update(work: Load<Value>): Promise<void> {
      const done = turn.then(async () => {
        value = await work(value);
        if (ended) return;
        if (keep) keptValues().set(key, value);
        setState({ key, value });
      });
      turn = done.catch(() => {});
      return done;
    }
    const mayLoad = (): boolean => whileHidden || !document.hidden;
    const reloader = new Reloader(async () => {
      // The tab may have been hidden while this load waited for its turn.
      if (value !== undefined && !mayLoad()) return changed();
      try {
        await update((before) => latest.current.load(before));
      } catch (error) {
        if (ended) return;
        const failure = toFailure(error);
        setState({ key, value, failure });
        if (failure.retryable) changed();
      }
    });
    function changed(): void {
      if (mayLoad()) reloader.markStale();
      else document.addEventListener("visibilitychange", changed, { once: true });
    }
    latest.current.refresh = () => reloader.loadNow();
    latest.current.extend = update;
    if (value !== undefined) setState({ key, value });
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

  return {
    value: state.value,
    failure: state.failure,
    refresh: () => latest.current.refresh(),
    extend: (work) => latest.current.extend(work),
  };
}

/** The client of the project on show, or else of the workspace. */
export function useClient(): AgentMail {
  const login = useLogin();
  return (useContext(FeedContext) ?? login).client;
}

/** The result of one operation, kept current. */
export function useCall<Name extends OperationName>(
  name: Name,
  args: Arguments<Name>,
  freshness?: Freshness,
): Query<Result<Name>> {
  const client = useClient();
  const key = JSON.stringify([name, args]);
  return useQuery(key, () => client.call(name, args), { ...freshness, keep: true });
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
