import { takePage } from "../../common/page.ts";
import type { InputOf, ResultOf } from "../../contract/operation.ts";
import type { searchWorkspace as contract } from "../../contract/search.ts";
import { markMoved, projectsToMove, slugsOf } from "../../directory/history.ts";
import { EVERY_KEY, everyDatabase, keysOf, projectIdOf } from "../../history/database.ts";
import { parseQuery, withPeriods } from "../../history/query.ts";
import { rankedHits } from "../../history/ranking.ts";
import {
  continued,
  hitView,
  inHistory,
  readHits,
  searchUnavailable,
} from "../../history/search.ts";
import { phraseFinder } from "../../history/snippet.ts";
import type { Connection } from "../access/connection.ts";
import { catchUp } from "../project/history.ts";

/** Hits come project by project, so a page seldom has any use for more matches than these. */
const WINDOW = 100;
/** With the rows that each hit then costs, these keep a search under 3,000 rows read. */
const MOST_HITS = 250;
const MOST_MATCHES = 600;
/** Each project costs a call, and a request has only so many. */
const MOVES_PER_SEARCH = 500;
/** The connections that a Worker may have open. */
const AT_ONCE = 6;

/** A project from before the history table fills it on waking, and nothing else wakes an idle one. */
async function requireMoved(connection: Connection): Promise<void> {
  const { env, caller } = connection;
  const waiting = await projectsToMove(env, caller, MOVES_PER_SEARCH + 1);
  if (waiting.length === 0) return;
  const queue = waiting.slice(0, MOVES_PER_SEARCH).values();
  const moved: number[] = [];
  const work = async (): Promise<void> => {
    for (const project of queue) if (await catchUp(connection, project)) moved.push(project.id);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  await markMoved(env, moved);
  if (moved.length < waiting.length) throw searchUnavailable("is being rebuilt after an upgrade");
}

/** Reads the history alone, so it wakes no project, and may miss the last seconds of mail. */
export async function searchWorkspace(
  connection: Connection,
  input: InputOf<typeof contract>,
): Promise<ResultOf<typeof contract>> {
  const { env, caller } = connection;
  const query = parseQuery(input.query, caller.workspace, Date.now());
  if (!query) return { result: [], has_more: false };
  await requireMoved(connection);

  const limit = Math.min(input.limit, MOST_HITS);
  const databases = everyDatabase(env);
  const keys = caller.projectId === null ? EVERY_KEY : keysOf(caller.projectId);
  const scope = { ...keys, databases, window: WINDOW, mostMatches: MOST_MATCHES, origin: 0 };
  const { hits, rest } = await inHistory(() =>
    rankedHits(scope, withPeriods(query), limit + 1, input.cursor),
  );
  const page = takePage(hits, {
    limit,
    view: ({ key }) => key,
    bytes: ({ bytes }) => bytes,
    next: ({ cursor }) => ({ cursor }),
  });
  const { rows, warned } = await inHistory(() => readHits(databases, caller, page.result));
  // A deleted project's rows may outlast it by a moment.
  const ids = [...page.result.map(projectIdOf), ...warned.map(({ id }) => id)];
  const slugs = await slugsOf(env, [...new Set(ids)]);

  const finder = phraseFinder(query);
  const result = page.result.flatMap((key) => {
    const row = rows.get(key);
    const project_id = projectIdOf(key);
    const project = slugs.get(project_id);
    return row && project ? [{ ...hitView(row, finder), project, project_id }] : [];
  });
  const warnings = warned.flatMap(({ id, warning }) =>
    slugs.has(id) ? `${slugs.get(id)}: ${warning}` : [],
  );
  return { ...continued({ ...page, result }, rest), ...(warnings.length > 0 && { warnings }) };
}
