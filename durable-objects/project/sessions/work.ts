import { and, eq, ne } from "drizzle-orm";
import type { Work } from "../../../contract/briefing.ts";
import { agentOf, namesOf } from "../agents/families.ts";
import { rootIdOf, sessionsOf } from "../agents/presence.ts";
import type { SessionRow } from "../agents/schema.ts";
import { changes } from "../changes/schema.ts";
import { db, type Params, statement } from "../core/statement.ts";
import type { Tx } from "../core/tx.ts";

const MOST_FOLDERS = 3;
/** Deep enough to tell `packages/ui/` from `packages/api/`. */
const FOLDER_DEPTH = 2;
const MOST_CHANGES_READ = 500;

const unmerged = statement((p: Params<{ checkout: string }>) =>
  db
    .select({ path: changes.path, agent: changes.agent })
    .from(changes)
    .where(and(eq(changes.checkout, p.checkout), ne(changes.state, "merged")))
    .limit(MOST_CHANGES_READ),
);

/** The sessions that are online, apart from this one and its sub-agents. */
export function othersOnline(tx: Tx, session: SessionRow): SessionRow[] {
  return [...sessionsOf(tx).values()].filter(
    ({ id, parentId }) => parentId === null && id !== rootIdOf(session),
  );
}

/** Its checkout's unmerged changes. If it shares the checkout, only those that are its own. */
function changedBy(tx: Tx, session: SessionRow): string[] {
  const { agent, also } = namesOf(tx, session);
  const isShared =
    session.parentId !== null ||
    othersOnline(tx, session).some(({ checkout }) => checkout === session.checkout);
  return unmerged
    .all(tx, session)
    .filter((change) => !isShared || [agent, ...also].includes(change.agent ?? ""))
    .map(({ path }) => path);
}

/** What a session is working on. `editing` has its latest edits, which may not be reported yet. */
export function workOf(tx: Tx, session: SessionRow, editing: readonly string[]): Work {
  const byFolder = Map.groupBy(
    new Set([...editing, ...changedBy(tx, session)]),
    (path) => `${path.split("/").slice(0, -1).slice(0, FOLDER_DEPTH).join("/") || "."}/`,
  );
  const model = session.model ?? agentOf(tx, session).model;
  return {
    branch: session.branch,
    model: model === "unknown" ? null : model,
    folders: [...byFolder]
      .sort(([, a], [, b]) => b.length - a.length)
      .slice(0, MOST_FOLDERS)
      .map(([folder]) => folder),
  };
}
