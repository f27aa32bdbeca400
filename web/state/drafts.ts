import { effect, type Signal, signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { isRefusal } from "../../client/error.ts";
import { randomKey } from "../../client/retry.ts";
import { withoutAdvice } from "./failure.ts";
import { useFeed } from "./feed.ts";
import { currentKey } from "./login.ts";
import { withStorage } from "./storage.ts";
import { announce } from "./toast.ts";

const STORED_DRAFT = "agent-mail.draft";

interface Saved<Values> {
  /** The idempotency key of every try at sending it, so that it is delivered at most once. */
  key: string;
  values: Values;
  /** An earlier version was delivered, though its answer was lost. */
  wasDelivered?: boolean;
}

export interface Draft<Values> {
  values: Values;
  isSaved: boolean;
  change(changes: Partial<Values>): void;
  discard(): void;
  /** Set while an earlier version is known to be delivered. Nothing is sent until it is called. */
  allowAnother: (() => void) | undefined;
  /** Sends it, and then keeps only what was typed meanwhile. Gives true if nothing was. */
  send(deliver: (values: Values, idempotencyKey: string) => Promise<unknown>): Promise<boolean>;
}

/** Drafts live outside the components, and in the tab's storage, so nothing on screen can lose one. */
const drafts = new Map<string, Signal<Saved<unknown> | undefined>>();

// Signing out empties the storage, and a key that was revoked leaves the drafts there.
effect(() => {
  if (!currentKey.value) drafts.clear();
});

function draftAt<Values>(place: string): Signal<Saved<Values> | undefined> {
  const draft =
    drafts.get(place) ??
    signal(withStorage(() => JSON.parse(sessionStorage.getItem(place) ?? "") as Saved<unknown>));
  drafts.set(place, draft);
  return draft as Signal<Saved<Values> | undefined>;
}

function usePlace(name: string): string {
  return `${STORED_DRAFT} ${useFeed().project.slug} ${name}`;
}

export function useHasDraft(name: string): boolean {
  return draftAt(usePlace(name)).value !== undefined;
}

/** Tells the reader that a message went out, and what the server warned of. */
export function announceSent(
  words: string,
  { warnings = [] }: { warnings?: string[] | undefined },
): void {
  announce([words, ...warnings.map(withoutAdvice)].join(" "));
}

/** A message being written. `blank` is read once, so the draft never changes by itself. */
export function useDraft<Values extends { body: string }>(
  name: string,
  blank: Values,
): Draft<Values> {
  const [initial] = useState(blank);
  const place = usePlace(name);
  const draft = draftAt<Values>(place);

  function save(saved: Saved<Values> | undefined): void {
    draft.value = saved;
    withStorage(() =>
      saved
        ? sessionStorage.setItem(place, JSON.stringify(saved))
        : sessionStorage.removeItem(place),
    );
  }
  const current = (): Saved<Values> => draft.peek() ?? { key: randomKey(), values: initial };

  async function send(deliver: Parameters<Draft<Values>["send"]>[0]): Promise<boolean> {
    const sent = current();
    save(sent);
    try {
      await deliver(sent.values, sent.key);
    } catch (error) {
      if (!isRefusal(error, "IDEMPOTENCY_CONFLICT")) throw error;
      save({ ...current(), wasDelivered: true });
      return false;
    }
    const { values } = draft.peek() ?? sent;
    const { body } = values;
    const rest = body.startsWith(sent.values.body) ? body.slice(sent.values.body.length) : body;
    const isDone = rest.trim() === "";
    save(isDone ? undefined : { key: randomKey(), values: { ...values, body: rest.trimStart() } });
    return isDone;
  }

  return {
    values: draft.value?.values ?? initial,
    isSaved: draft.value !== undefined,
    change: (changes) => save({ ...current(), values: { ...current().values, ...changes } }),
    discard: () => save(undefined),
    allowAnother: draft.value?.wasDelivered
      ? () => save({ key: randomKey(), values: current().values })
      : undefined,
    send,
  };
}
