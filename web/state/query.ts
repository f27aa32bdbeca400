import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/preact-query";
import { useContext } from "preact/hooks";
import type { AgentMail, Arguments, Result } from "../../client/index.ts";
import { LONGEST_REST_MS } from "./cache.ts";
import { type LiveName, reloadsOn } from "./changes.ts";
import { type Failure, toFailure } from "./failure.ts";
import { FeedContext } from "./feed.ts";
import { useLogin } from "./login.ts";

export interface Query<Value> {
  /** Kept while it is loaded again, and if that fails. */
  value: Value | undefined;
  failure: Failure | undefined;
  refresh(): void;
}

export interface Loading {
  /** It asks for nothing, and has no value. */
  skip?: boolean;
  whileHidden?: boolean;
  /** When the arguments change, the last value stays until the new one has come. */
  keepsLast?: boolean;
}

/** The options that make a query live. */
export function liveOptions<Name extends LiveName>(
  name: Name,
  args: Arguments<Name>,
  { skip, whileHidden, keepsLast }: Loading = {},
) {
  const on = reloadsOn(name, args);
  return {
    queryKey: [name, args],
    meta: { on, whileHidden },
    enabled: !skip,
    // Nothing says that the directory has changed, so it is asked whenever the reader comes to it.
    ...(on.includes("directory") && { staleTime: 0 }),
    // TanStack Query holds a retry back until the tab is shown, but can keep to an interval.
    ...(whileHidden && {
      retry: false,
      refetchInterval: ({ state }: { state: { error: Error | null } }) =>
        toFailure(state.error).retryable && LONGEST_REST_MS,
      refetchIntervalInBackground: true,
    }),
    ...(keepsLast && { placeholderData: keepPreviousData }),
  };
}

export function toQuery<Value>(
  result: Pick<UseQueryResult<Value>, "data" | "error" | "failureReason"> & { refetch(): unknown },
): Query<Value> {
  const error = result.failureReason ?? result.error;
  return {
    value: result.data,
    failure: error ? toFailure(error) : undefined,
    refresh: () => result.refetch(),
  };
}

/** The client of the project on show, or else of the workspace. */
export function useClient(): AgentMail {
  const login = useLogin();
  return (useContext(FeedContext) ?? login).client;
}

/** The result of one operation, kept current. */
export function useCall<Name extends LiveName>(
  name: Name,
  args: Arguments<Name>,
  loading?: Loading,
): Query<Result<Name>> {
  const client = useClient();
  return toQuery(
    useQuery<Result<Name>>({
      ...liveOptions(name, args, loading),
      queryFn: () => client.call(name, args),
    }),
  );
}

/** Opens something, such as a project's feed, for as long as the component is on show. */
export function useOpened<Value>(key: string, open: () => Promise<Value>): Query<Value> {
  return toQuery(useQuery({ queryKey: ["opened", key], queryFn: open, gcTime: 0 }));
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
