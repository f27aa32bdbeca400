import { effect } from "@preact/signals";
import { useState } from "preact/hooks";
import { currentKey } from "./login.ts";

const MOST_VISITS = 20;

/** What one entry of the browser's history showed, so that Back returns to the same place. */
export interface Visit {
  scrollY: number;
  kept: Map<string, unknown>;
}

const visits = new Map<number, Visit>();
let current: Visit = { scrollY: 0, kept: new Map() };

// The browser would scroll before the view is drawn.
history.scrollRestoration = "manual";

/** Call it when the address has changed, while the old view is still on show. */
export function enterVisit(): Visit {
  current.scrollY = scrollY;
  const id: number = history.state?.visit ?? Math.random();
  history.replaceState({ visit: id }, "");
  current = visits.get(id) ?? { scrollY: 0, kept: new Map() };
  visits.delete(id);
  visits.set(id, current);
  for (const old of [...visits.keys()].slice(0, -MOST_VISITS)) visits.delete(old);
  return current;
}

export function keptValues(): Visit["kept"] {
  return current.kept;
}

// What was kept for one key, such as a key that it made, must not be shown to the next.
effect(() => {
  currentKey.value;
  for (const { kept } of visits.values()) kept.clear();
});

/** Like `useState`, but Back brings the value back. `name` must be unique within the view. */
export function useKept<Value>(name: string, initial: Value): [Value, (value: Value) => void] {
  // An answer may come after the reader has left, and must not turn up in the view that is then on show.
  const { kept } = current;
  const [value, setValue] = useState((kept.get(name) as Value | undefined) ?? initial);
  function keep(next: Value): void {
    kept.set(name, next);
    setValue(next);
  }
  return [value, keep];
}
