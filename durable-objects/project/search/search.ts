import { sql } from "drizzle-orm";
import { boundOf, rowsToRead, takePage } from "../../../common/page.ts";
import { limits } from "../../../contract/limits.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/search.ts";
import { NO_LIMIT } from "../../../contract/search.ts";
import { databaseOf, keyOf, messageIdOf } from "../../../history/database.ts";
import { parseQuery, type Query } from "../../../history/query.ts";
import { rankedHits, type Scope } from "../../../history/ranking.ts";
import { continued, hitView, inHistory, searchUnavailable } from "../../../history/search.ts";
import { phraseFinder } from "../../../history/snippet.ts";
import { selectRaw } from "../core/queries.ts";
import { type Params, statement } from "../core/statement.ts";
import type { CallTx } from "../core/tx.ts";
import { importanceOf, lastIdAt, newestMessage } from "../mail/messages.ts";
import { messages } from "../mail/schema.ts";
import { hintFor } from "./hints.ts";
import { dataText } from "./searchable.ts";

const WINDOW = 300;
/** Room for the largest page, within the 3,000 rows that one search may read. */
const MOST_MATCHES = 1200;

/** Ids and times rise together, so the query's times are a range of keys. */
function scopeOf(tx: CallTx, { afterUs, beforeUs }: Query): Scope {
  const firstId = afterUs === -Infinity ? 1 : lastIdAt(tx, afterUs) + 1;
  const lastId = beforeUs === Infinity ? newestMessage(tx).id : lastIdAt(tx, beforeUs - 1);
  return {
    databases: [databaseOf(tx.services.env, tx.project)],
    low: keyOf(tx.project.id, firstId),
    high: keyOf(tx.project.id, lastId),
    origin: keyOf(tx.project.id, 0),
    window: WINDOW,
    mostMatches: MOST_MATCHES,
  };
}

/** In the order of `ids`, and without those that have been purged. */
const shown = statement((p: Params<{ ids: string }>) => {
  const { id, createdAtUs, threadId, sender, importance, ackRequired } = messages;
  const { subject, size, error, payload, body } = messages;
  return selectRaw(
    {
      id,
      createdAtUs,
      threadId,
      sender,
      importance,
      ackRequired,
      subject,
      size,
      error,
      payload,
      body,
    },
    sql`from json_each(${p.ids}) cross join ${messages} where ${id} = value`,
  );
});

export async function searchMessages(
  tx: CallTx,
  input: InputOf<typeof contract.searchMessages>,
): Promise<ResultOf<typeof contract.searchMessages>> {
  const query = parseQuery(input.query, tx.project.workspace, tx.nowMs);
  if (!query) return { result: [], has_more: false };
  const limit = input.limit === NO_LIMIT ? limits.page_rows.max : input.limit;
  const { history } = tx.services;

  const scope = await inHistory(async () => scopeOf(tx, query));
  if (!(await inHistory(() => history.catchUp()))) throw searchUnavailable();
  const wanted = rowsToRead(limit);
  const { hits, rest } = await inHistory(() => rankedHits(scope, query, wanted, input.cursor));

  const finder = phraseFinder(query);
  const cursors = new Map(hits.map(({ key, cursor }) => [messageIdOf(key), cursor]));
  const page = takePage(shown.stream(tx, { ids: JSON.stringify([...cursors.keys()]) }), {
    limit,
    view: (row) =>
      hitView({ ...row, importance: importanceOf(row), payload: dataText(row) }, finder),
    // A hit is small, but its whole body is read for the snippet.
    bytes: ({ subject, size }) => boundOf(subject) + size,
    next: ({ id }) => ({ cursor: cursors.get(id) ?? "" }),
  });
  // A purge during the search can leave the page short, though more hits follow.
  const stoppedAt = hits.length === wanted ? hits.at(-1)?.cursor : rest;
  const hint = hits.length === 0 && !input.cursor && hintFor(tx, input.query);
  const warnings = [history.warning, hint].flatMap((warning) => warning || []);
  return { ...continued(page, stoppedAt), ...(warnings.length > 0 && { warnings }) };
}

export function rebuildSearchIndex({ services }: CallTx): { lag_events: number } {
  services.history.rebuild();
  return { lag_events: services.history.status.lag_events };
}
