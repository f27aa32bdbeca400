import { and, count, desc, eq, lt } from "drizzle-orm";
import { takePage } from "../../../common/page.ts";
import { hasRole, OVERSEER } from "../../../contract/access.ts";
import type { Briefing } from "../../../contract/briefing.ts";
import { MailError } from "../../../contract/errors.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/pins.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { actorOf, overseer } from "../agents/records.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { findDelayed, isNotDraft } from "./delayed.ts";
import { bytesOf, headColumns, messageView, requireHead, requireMessage } from "./messages.ts";
import { findPin, pin, unpin } from "./pins.ts";
import { messages, pins } from "./schema.ts";

const SAYS_CHARACTERS = 200;

// The pin of delayed mail waits on its draft, and shows once the mail is sent.
const isShown = and(eq(messages.id, pins.messageId), isNotDraft);

const latest = statement((p: Params<{ before: number }>) =>
  db
    .select({ ...headColumns(false), position: pins.position, by: pins.agent, atMs: pins.atMs })
    .from(pins)
    .crossJoin(messages)
    .where(and(isShown, lt(pins.position, p.before)))
    .orderBy(desc(pins.position)),
);
const total = statement(() =>
  db.select({ pinned: count() }).from(pins).crossJoin(messages).where(isShown),
);

export function pinMessage(
  tx: CallTx,
  input: InputOf<typeof contract.pinMessage>,
): ResultOf<typeof contract.pinMessage> {
  const agent = actorOf(tx);
  const { id } = requireHead(tx, findDelayed(tx, input.message_id)?.sentId ?? input.message_id);
  const standing = findPin(tx, id);
  if (input.pinned) {
    // The overseer's pin binds more than an agent's, so it takes its place.
    if (agent.id === overseer.id && standing?.agent !== OVERSEER) unpin(tx, id, agent);
    pin(tx, id, agent);
  } else if (standing?.agent === OVERSEER && !hasRole(tx.caller, "admin")) {
    throw new MailError(
      "FORBIDDEN",
      `The overseer pinned message ${id}, and only an admin can unpin it. Write to overseer if it no longer holds.`,
    );
  } else {
    unpin(tx, id, agent);
  }
  return { message_id: id, pinned: input.pinned };
}

export function listPins(
  tx: Tx,
  { limit, cursor = Number.MAX_SAFE_INTEGER }: InputOf<typeof contract.listPins>,
): ResultOf<typeof contract.listPins> {
  return takePage(latest.stream(tx, { before: cursor }), {
    limit,
    view: (row) => ({
      ...messageView(tx, row),
      pinned_by: row.by,
      pinned_ts: toTimestamp(row.atMs),
    }),
    bytes: bytesOf,
    next: ({ position }) => ({ cursor: position }),
  });
}

function beginningOf(tx: Tx, id: number): string | undefined {
  const { body, payload } = requireMessage(tx, id);
  const text = (body.trim() || (payload ?? "")).slice(0, SAYS_CHARACTERS);
  return text.replace(/\s+/g, " ").toWellFormed() || undefined;
}

export function pinnedForBriefing(
  tx: Tx,
  limit: number,
): Pick<Briefing, "pinned" | "pinned_count"> {
  return {
    pinned: listPins(tx, { limit }).result.map(({ id, from, subject, reply_to }) => ({
      id,
      from,
      subject,
      says: reply_to ? beginningOf(tx, id) : undefined,
    })),
    pinned_count: total.one(tx).pinned,
  };
}
