import { logFailure } from "../../../common/log.ts";
import { rowsToRead, takePage } from "../../../common/page.ts";
import { MailError } from "../../../contract/errors.ts";
import { limits } from "../../../contract/limits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/search.ts";
import { NO_LIMIT } from "../../../contract/search.ts";
import { microsToTimestamp } from "../../../contract/time.ts";
import { parseQuery } from "../../../history/query.ts";
import { searchIndex } from "../../../history/search-index.ts";
import { phraseFinder, snippetOf } from "../../../history/snippet.ts";
import { tagOf } from "../../../history/terms.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { bytesOf, findMessage, importanceOf, newestMessage } from "../mail/messages.ts";
import type { MessageRow } from "../mail/schema.ts";
import { dataText } from "./indexer.ts";

/** Within the 50 D1 queries that the free plan allows one call. */
const BATCHES_PER_SEARCH = 40;

function unavailable(): MailError {
  return new MailError(
    "SEARCH_UNAVAILABLE",
    "The search index is down or still catching up. Mail is not affected. Try again shortly.",
  );
}

function* stored(tx: Tx, ids: number[], offset: number): Generator<[MessageRow, number]> {
  for (const [index, id] of ids.entries()) {
    const message = findMessage(tx, id);
    if (message) yield [message, offset + index];
  }
}

export async function searchMessages(
  tx: CallTx,
  input: InputOf<typeof contract.searchMessages>,
): Promise<ResultOf<typeof contract.searchMessages>> {
  const query = parseQuery(input.query, tagOf(tx.project.id));
  if (!query) return { result: [], has_more: false };
  // The cursor pins the newest message too, so that later mail can't shift the pages.
  const [lastId = newestMessage(tx).id, offset = 0] = input.cursor?.split("-").map(Number) ?? [];
  const limit = input.limit === NO_LIMIT ? limits.page_rows.max : input.limit;

  if (!(await tx.services.history.follower.drain(BATCHES_PER_SEARCH))) throw unavailable();
  const window = { lastId, offset, limit: rowsToRead(limit) };
  const ids = await searchIndex(tx.services.env, tx.project, query, window).catch(
    (error: unknown) => {
      logFailure("search.failed", error);
      throw unavailable();
    },
  );

  const finder = phraseFinder(query.phrases);
  const page = takePage(stored(tx, ids, offset), {
    limit,
    view: ([message]) => ({
      id: message.id,
      subject: message.subject,
      importance: importanceOf(message),
      ack_required: message.ackRequired,
      created_ts: microsToTimestamp(message.createdAtUs),
      thread_id: message.threadId,
      from: message.sender,
      snippet: snippetOf([message.body, dataText(message), message.subject], finder),
    }),
    // A hit is small, but its whole body is read for the snippet.
    bytes: ([message]) => bytesOf(message),
    next: ([, position]) => ({ cursor: `${lastId}-${position + 1}` }),
  });
  const { rejected } = tx.services.history.status;
  if (!rejected) return page;
  const warning = `The search index rejects message ${rejected.join(", ")}, so this search left it out. Read it with get_message.`;
  return { ...page, warnings: [warning] };
}

export function rebuildSearchIndex({ services }: CallTx): { lag_events: number } {
  services.history.rebuild();
  return { lag_events: services.history.status.lag_events };
}
