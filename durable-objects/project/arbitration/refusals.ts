import { some, term } from "../../../contract/brief.ts";
import type * as contract from "../../../contract/line.ts";
import type { ResultOf } from "../../../contract/operation.ts";
import { toTimestamp } from "../../../contract/time.ts";
import { overlaps } from "../../../glob/overlap.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import { ownerIdsOf } from "../agents/families.ts";
import { sessionsOf } from "../agents/presence.ts";
import { agentById, type Named } from "../agents/records.ts";
import type { SessionRow } from "../agents/schema.ts";
import { markUsed } from "../agents/unused.ts";
import { refusalBy } from "../consent/links.ts";
import { defineCachedTable } from "../core/cache.ts";
import { deleteBy, leastOf, upsertInto } from "../core/queries.ts";
import { db, statement } from "../core/statement.ts";
import { scheduleAt, type TimedJob, type Tx } from "../core/tx.ts";
import { tell } from "../mail/file-notices.ts";
import type { ReservationRow } from "../reservations/schema.ts";
import { type Obstacle, obstacleTo, patternsOf } from "./obstacles.ts";
import { type RefusalRow, refusals } from "./schema.ts";

/** For this long after a refusal, the files' release may wake the session. */
const IN_LINE_MS = 3_600_000;
/** These bound the work of looking at refusals again. The oldest make way. */
const MOST_PER_AGENT = 20;
const MOST_PER_PROJECT = 500;
const MOST_PATHS = 20;

const all = statement(() => db.select().from(refusals).orderBy(refusals.id));
const upsert = upsertInto(refusals);
const deleteOne = deleteBy(refusals, "id");

/** Kept in memory, because every release asks whether anyone was waiting for it. */
const rowsOf = defineCachedTable<RefusalRow>(all);

/** Oldest first. */
export function refusalsIn(tx: Tx): RefusalRow[] {
  return [...rowsOf(tx).values()];
}

function save(tx: Tx, row: RefusalRow): void {
  upsert.run(tx, row);
  rowsOf(tx).set(row.id, row);
  if (row.dueAtMs !== null) scheduleAt(tx, row.dueAtMs);
  tx.changed.push(`refusal:${row.id}`);
}

export function dropRefusal(tx: Tx, { id }: RefusalRow): void {
  deleteOne.run(tx, { id });
  rowsOf(tx).delete(id);
  tx.changed.push(`refusal:${id}`);
}

export function dropRefusalsOf(tx: Tx, { id }: SessionRow): void {
  for (const row of refusalsIn(tx)) if (row.sessionId === id) dropRefusal(tx, row);
}

function isLost(tx: Tx, { sessionId }: RefusalRow): boolean {
  return sessionId !== null && !sessionsOf(tx).has(sessionId);
}

/** Its machine may only be asleep. It keeps its place in line, which is looked at when it is back. */
export function setRefusalsAside(tx: Tx, { id, parentId }: SessionRow): void {
  const blocker = `session:${parentId ?? id}`;
  for (const row of refusalsIn(tx)) {
    if (row.sessionId === id) save(tx, { ...row, blocker, dueAtMs: null, wakes: 0 });
  }
}

export function dropRefusalsOfLost(tx: Tx, beforeMs: number): void {
  for (const row of refusalsIn(tx)) {
    if (isLost(tx, row) && row.refusedAtMs < beforeMs) dropRefusal(tx, row);
  }
}

/** Who asked: an agent, and its session if it has one. */
export interface Asker {
  agent: Named;
  session: SessionRow | undefined;
}

function refusalsOf(tx: Tx, { agent, session }: Asker): RefusalRow[] {
  return refusalsIn(tx).filter(({ sessionId, agentId }) =>
    session ? sessionId === session.id : sessionId === null && agentId === agent.id,
  );
}

export function hasRefusals(tx: Tx, asker: Asker): boolean {
  return rowsOf(tx).size > 0 && refusalsOf(tx, asker).length > 0;
}

function patternsIn(tx: Tx, { paths, checkout }: RefusalRow): Pattern[] {
  return patternsOf(tx, JSON.parse(paths), checkout !== null);
}

function meet(tx: Tx, these: readonly Pattern[], those: readonly Pattern[]): boolean {
  return these.some((one) => those.some((other) => overlaps(one, other, tx.budget)));
}

/** The asker has got these files after all, and need not hear of them again. */
export function noteSuccess(tx: Tx, asker: Asker, got: () => readonly Pattern[]): void {
  const rows = refusalsOf(tx, asker);
  const patterns = rows.length > 0 ? got() : [];
  for (const row of rows) if (meet(tx, patternsIn(tx, row), patterns)) dropRefusal(tx, row);
}

/** Puts the asker in line for the files. A session's refusal also tells each holder, once. */
export function noteRefusal(
  tx: Tx,
  asker: Asker,
  request: { checkout: string | null; paths: readonly string[] },
  obstacle: Obstacle,
  holders: readonly ReservationRow[] = [],
): void {
  const { agent, session } = asker;
  markUsed(tx, agent.id);
  const earlier = refusalsOf(tx, asker);
  const told = new Set(earlier.flatMap((row): number[] => JSON.parse(row.told)));
  const untold = session ? holders.filter(({ id }) => !told.has(id)) : [];
  for (const [id, [held]] of Map.groupBy(untold, ({ agentId }) => agentId)) {
    const holder = agentById(tx, id);
    // The paths are the asker's words, which a holder that takes no mail from it is spared.
    const wanted = refusalBy(tx, holder, agent.name)
      ? "files that you hold"
      : some(request.paths.slice(0, request.checkout === null ? undefined : 1).map(term));
    tell(
      tx,
      holder,
      `${agent.name} is waiting for ${wanted}. Release your reservation of ${term(held?.pattern ?? "")} as soon as you can.`,
      "normal",
    );
  }

  const paths = JSON.stringify(request.paths.slice(0, MOST_PATHS));
  const same = earlier.find((row) => row.paths === paths && row.checkout === request.checkout);
  const keepsPlace = same !== undefined && isInLine(tx, same);
  if (keepsPlace && same.blocker === obstacle.key && untold.length === 0) return;
  const rows = refusalsIn(tx);
  const id = keepsPlace ? same.id : (rows.at(-1)?.id ?? 0) + 1;
  const leaving = [same ?? earlier.at(-MOST_PER_AGENT), rows.at(-MOST_PER_PROJECT)];
  if (!keepsPlace) for (const old of leaving) if (old) dropRefusal(tx, old);
  save(tx, {
    id,
    sessionId: session?.id ?? null,
    agentId: agent.id,
    checkout: request.checkout,
    paths,
    refusedAtMs: keepsPlace ? same.refusedAtMs : tx.nowMs,
    blocker: obstacle.key,
    dueAtMs: obstacle.dueAtMs ?? null,
    inLine: 1,
    wakes: 0,
    told: JSON.stringify(holders.map(({ id }) => id)),
  });
}

export function isInLine(tx: Tx, { inLine, refusedAtMs }: RefusalRow): boolean {
  return inLine === 1 && tx.nowMs - refusedAtMs < IN_LINE_MS;
}

/** Its person has given it other work, so a freed file no longer wakes it. */
export function leaveLines(tx: Tx, session: SessionRow): void {
  for (const row of refusalsIn(tx)) {
    if (row.sessionId === session.id && row.inLine) save(tx, { ...row, inLine: 0, wakes: 0 });
  }
}

function obstacleNow(tx: Tx, row: RefusalRow): Obstacle | undefined {
  const session = row.sessionId === null ? undefined : sessionsOf(tx).get(row.sessionId);
  const owners = session ? ownerIdsOf(tx, session) : new Set([row.agentId]);
  return obstacleTo(tx, row, owners, session);
}

/** Looks at these refusals again. Of those whose files have come free, the first in line wakes. */
export function reconsider(tx: Tx, rows: readonly RefusalRow[]): void {
  const woken: Pattern[] = [];
  for (const row of rows.filter((each) => !isLost(tx, each))) {
    const obstacle = obstacleNow(tx, row);
    if (obstacle) {
      const { key: blocker, dueAtMs = null } = obstacle;
      if (blocker !== row.blocker || dueAtMs !== row.dueAtMs) {
        save(tx, { ...row, blocker, dueAtMs, wakes: 0 });
      }
    } else if (row.blocker !== null) {
      const patterns = patternsIn(tx, row);
      const wakes = isInLine(tx, row) && !meet(tx, patterns, woken);
      if (wakes) woken.push(...patterns);
      save(tx, { ...row, blocker: null, dueAtMs: null, wakes: Number(wakes) });
      tx.changed.push(`news:${row.sessionId}`);
    }
  }
}

/**
 * The sessions' refusals that a transaction may have changed: those whose obstacle it touched,
 * and, if it took any file, those that were free and have not heard so yet.
 */
export function refusalsTouchedBy(tx: Tx): RefusalRow[] {
  if (rowsOf(tx).size === 0) return [];
  const changed = new Set<string>(tx.changed);
  const took = tx.changed.some((key) => key.startsWith("edited:") || key.startsWith("reserved:"));
  return refusalsIn(tx).filter(
    ({ sessionId, blocker }) =>
      sessionId !== null && (blocker === null ? took : changed.has(blocker)),
  );
}

/** An uncommitted edit stops being an obstacle five minutes after it was made. */
export const lapseObstacles: TimedJob = {
  nextDueAtMs: leastOf(refusals.dueAtMs),
  runDue(tx) {
    const due = refusalsIn(tx).filter(({ dueAtMs }) => dueAtMs !== null && dueAtMs <= tx.nowMs);
    reconsider(tx, due);
  },
};

export function listRefusals(tx: Tx): ResultOf<typeof contract.listRefusals> {
  const recent = refusalsIn(tx).filter(({ refusedAtMs }) => tx.nowMs - refusedAtMs < IN_LINE_MS);
  const result = recent.flatMap((row) => {
    const obstacle = !isLost(tx, row) && obstacleNow(tx, row);
    if (!obstacle) return [];
    const paths: string[] = JSON.parse(row.paths);
    return {
      agent: agentById(tx, row.agentId).name,
      paths: row.checkout === null ? paths : paths.slice(0, 1),
      holder: obstacle.holder,
      reservation_id: obstacle.reservationId,
      refused_ts: toTimestamp(row.refusedAtMs),
    };
  });
  return { result };
}
