import type { Result, Row } from "../../client/index.ts";
import { useLogin } from "./login.ts";
import { ALL_ROWS, type List, useList } from "./paging.ts";
import { useKept } from "./visit.ts";

type MadeKey = Result<"create_key">;

/** The server lists them by id, which is random, so only the whole list can be put in order. */
export function useKeys(): List<Row<"list_keys">> {
  return useList("list_keys", { limit: ALL_ROWS }, { skip: !useLogin().isAdmin });
}

/** The key that this view has just made, until it is revoked. `name` is for `useKept`. */
export function useMadeKey(name: string): [MadeKey | undefined, (key: MadeKey) => void] {
  const keys = useKeys();
  const [made, keep] = useKept<MadeKey | undefined>(name, undefined);
  const isRevoked = keys.value?.some(({ id, revoked_ts }) => id === made?.id && revoked_ts);
  function setMade(key: MadeKey): void {
    keep(key);
    keys.refresh();
  }
  return [isRevoked ? undefined : made, setMade];
}
