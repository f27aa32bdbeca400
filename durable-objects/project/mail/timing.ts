import { MailError, quoted } from "../../../contract/errors.ts";
import type { Tx } from "../core/tx.ts";
import type { Dependency } from "../queues/dependencies.ts";
import { findTask } from "../queues/records.ts";
import { findDelayed } from "./delayed.ts";
import { requireHead } from "./messages.ts";
import type { Letter, Recipient } from "./post.ts";
import { dependencyOn } from "./results.ts";

interface Draft {
  delay_seconds?: number | undefined;
  hold_seconds?: number | undefined;
  /** In a batch these are text: an id, or the `ref` of an earlier entry. */
  depends_on?: (number | string)[] | undefined;
}

/** The ids of a batch's earlier entries, by `ref`. */
export type Refs = ReadonlyMap<string, number>;

function invalid(message: string): MailError {
  return new MailError("INVALID_ARGUMENT", message);
}

/** A task can name only tasks that exist before it, so no cycle can ever be stored. */
function dependencyId(tx: Tx, name: number | string, refs: Refs): number {
  const id = /^\d+$/.test(String(name)) ? Number(name) : refs.get(String(name));
  if (id === undefined) {
    throw invalid(
      `depends_on names ${quoted(String(name))}, which is not the ref of an earlier entry. List each task after those that it depends on, with no cycle.`,
    );
  }
  if (!findTask(tx, id) || findDelayed(tx, id)) {
    throw new MailError(
      "NOT_FOUND",
      `depends_on names ${quoted(String(name))}, which is not a task. Give the id of a message sent to a queue.`,
    );
  }
  return requireHead(tx, id).originId ?? id;
}

/** When a send takes effect. It refuses an option that would mean nothing for these recipients. */
export function timingOf(
  tx: Tx,
  { delay_seconds, hold_seconds, depends_on = [] }: Draft,
  recipients: readonly Recipient[],
  refs: Refs,
): Pick<Letter, "holdSeconds" | "notBeforeMs" | "dependencies"> {
  const isTask = recipients.some(({ queue }) => queue !== undefined);
  if (isTask && recipients.length === 1 && hold_seconds !== undefined) {
    throw invalid(
      "hold_seconds is for an agent that has not registered. A task waits for a worker anyway. To start it later, use delay_seconds.",
    );
  }
  if (isTask && recipients.length > 1 && delay_seconds)
    throw invalid("A delayed task goes to its queue alone. Mail the agents separately.");
  if (!isTask && depends_on.length > 0)
    throw invalid("depends_on is for a task. Send it to 'queue:NAME'.");
  const ids = new Set(depends_on.map((name) => dependencyId(tx, name, refs)));
  return {
    holdSeconds: hold_seconds,
    notBeforeMs: delay_seconds ? tx.nowMs + delay_seconds * 1000 : undefined,
    dependencies: Array.from(ids, (id): Dependency => dependencyOn(tx, id)),
  };
}
