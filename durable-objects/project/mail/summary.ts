import type { z } from "zod";
import { limits } from "../../../contract/limits.ts";
import type * as contract from "../../../contract/mail-views.ts";
import { threadIdsIn } from "../../../contract/mail-views.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type { Tx } from "../core/tx.ts";
import { Extract } from "./extract.ts";
import { listMessages } from "./listing.ts";
import { bytesOf, messageView } from "./messages.ts";

const EXAMPLES = 3;

type Digest = z.output<typeof contract.threadDigest>;

interface Reading {
  withExamples: boolean;
  messages?: number;
  /** The bytes that the call may still read. All its threads draw on one page's worth. */
  budget?: { bytes: number };
  /** Also takes in every message read. */
  aggregate?: Extract;
}

/** Summarizes a thread from its start, as far as the limits go. */
export function digestThread(tx: Tx, threadId: string, reading: Reading): Digest {
  const { messages = Number.POSITIVE_INFINITY, budget = { bytes: limits.page_bytes.max } } =
    reading;
  const extract = new Extract();
  const examples: Digest["examples"] = [];
  const filter = { ascending: true, threadId, withContent: budget.bytes > 0 };
  let read = 0;
  for (const row of listMessages(tx, filter)) {
    if (read === messages || budget.bytes <= 0) {
      return { thread_id: threadId, summary: { ...extract.summary, truncated: true }, examples };
    }
    read += 1;
    budget.bytes -= bytesOf(row);
    for (const taker of [extract, reading.aggregate]) taker?.add(row.sender, row.body ?? "");
    if (reading.withExamples && read <= EXAMPLES) {
      const { id, subject, from, created_ts } = messageView(tx, row);
      examples.push({ id, subject, from, created_ts });
    }
  }
  return { thread_id: threadId, summary: extract.summary, examples };
}

export function summarizeThread(
  tx: Tx,
  { thread_id, include_examples, per_thread_limit }: InputOf<typeof contract.summarizeThread>,
): ResultOf<typeof contract.summarizeThread> {
  const reading = { withExamples: include_examples, messages: per_thread_limit };
  if (!thread_id.includes(",")) return digestThread(tx, thread_id.trim(), reading);
  const shared = { ...reading, budget: { bytes: limits.page_bytes.max }, aggregate: new Extract() };
  const threads = threadIdsIn(thread_id).map((id) => ({
    thread_id: id,
    summary: digestThread(tx, id, shared).summary,
  }));
  const { mentions: top_mentions, action_items, key_points } = shared.aggregate.summary;
  return { threads, aggregate: { top_mentions, action_items, key_points } };
}
