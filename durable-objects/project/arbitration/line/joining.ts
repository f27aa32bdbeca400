import { fingerprintOf } from "../../../../common/idempotency.ts";
import { some, term } from "../../../../contract/brief.ts";
import type { Wait } from "../../../../contract/call.ts";
import { MailError } from "../../../../contract/errors.ts";
import type { Pattern } from "../../../../glob/pattern.ts";
import { ownerIdsOf } from "../../agents/families.ts";
import { agentById } from "../../agents/records.ts";
import { markUsed } from "../../agents/unused.ts";
import { refusalBy } from "../../consent/links.ts";
import type { Tx } from "../../core/tx.ts";
import { tell } from "../../mail/file-notices.ts";
import { circleThrough, deadlockSentence } from "./deadlock.ts";
import { KINDS } from "./obstacles.ts";
import { type Request, waitsForAny } from "./request.ts";
import type { Waiter } from "./schema.ts";
import { blockedBy, obstacleToWatch } from "./turns.ts";
import {
  addWaiter,
  changeWaiter,
  isInLine,
  refusalsIn,
  removeWaiter,
  waiterByTicket,
} from "./waiters.ts";

type Asker = Pick<Request, "agent" | "session">;

/** For this long after a refusal, a session is woken when it can go on. */
const IN_LINE_MS = 3_600_000;
/** These bound the work of looking at refusals again. The oldest make way. */
const MOST_PER_ASKER = 20;
const MOST_PER_PROJECT = 500;
const MOST_PATHS = 20;
const MOST_HOLDERS_TOLD = 20;

function refusalsOf(tx: Tx, { agent, session }: Asker): Waiter[] {
  return refusalsIn(tx).filter(({ sessionId, agentId }) =>
    session ? sessionId === session.id : sessionId === null && agentId === agent.id,
  );
}

/** The asker's earlier refusals of these files, the first in line first. */
function refusalsFor(tx: Tx, asker: Asker, patterns: readonly Pattern[]): Waiter[] {
  return refusalsOf(tx, asker).filter(
    (row) => KINDS[row.wants].takesTurns && waitsForAny(tx, row, patterns),
  );
}

/** The place that a request has already: that of its waiting call, or of a refusal of its files. */
export function placeOf(tx: Tx, request: Request, wait: Wait | undefined): Waiter | undefined {
  const call = wait && waiterByTicket.get(tx, wait);
  if (call || !request.session) return call;
  return refusalsFor(tx, request, request.patterns).find((row) => isInLine(tx, row));
}

/** The asker has got these files after all, and leaves the line for them. */
export function leaveLineFor(tx: Tx, asker: Asker, patterns: readonly Pattern[]): void {
  for (const row of refusalsFor(tx, asker, patterns)) removeWaiter(tx, row);
}

/** Tells each holder once that a session wants its files. Gives the new value of `told`. */
function tellHolders(tx: Tx, request: Request, earlier: readonly Waiter[]): string {
  const { agent, session, wants, paths } = request;
  if (!session) return "[]";
  const owners = ownerIdsOf(tx, session);
  const held = Iterator.from(KINDS[wants].obstacles(tx, request))
    .filter(({ kind, agentId, tied }) => kind === "reservation" && !tied && !owners.has(agentId))
    .take(MOST_HOLDERS_TOLD)
    .toArray();
  const told = new Set(earlier.flatMap((row): unknown[] => JSON.parse(row.told)));
  const untold = held.filter(({ reservationId }) => !told.has(reservationId));
  for (const [agentId, [first]] of Map.groupBy(untold, ({ agentId }) => agentId)) {
    const holder = agentById(tx, agentId);
    // The paths are the asker's words, which a holder that takes no mail from it is spared.
    const wanted = refusalBy(tx, holder, agent.name)
      ? "files that you hold"
      : some(paths.slice(0, wants === "reservation" ? undefined : 1).map(term));
    const sentence = `${agent.name} is waiting for ${wanted}. Release your reservation of ${term(first?.about ?? "")} as soon as you can.`;
    tell(tx, holder, sentence, "normal");
  }
  return JSON.stringify(held.map(({ reservationId }) => reservationId));
}

/** What is stored of any request. It takes over the position of `place`, which has been removed. */
function rowOf(tx: Tx, request: Request, place: Waiter | undefined) {
  return {
    id: place?.id ?? null,
    sinceMs: place?.sinceMs ?? tx.nowMs,
    freed: place?.freed ?? 0,
    heard: place?.heard ?? 0,
    agentId: request.agent.id,
    agent: request.agent.name,
    sessionId: request.session?.id ?? null,
    wants: request.wants,
    patterns: JSON.stringify(request.paths),
    checkout: request.checkout ?? null,
    detail: request.detail ?? null,
    any: Number(request.any ?? false),
    tied: Number(request.tied ?? false),
    blocker: null,
    dueAtMs: null,
  };
}

/** Puts a call in line, or keeps it there. With `keepMs`, its place outlasts the call. */
export function waitInLine(tx: Tx, request: Request, wait: Wait, keepMs = 0): void {
  const circle = circleThrough(tx, request);
  if (circle) throw new MailError("DEADLOCK", deadlockSentence(circle), { cycle: circle });
  const place = placeOf(tx, request, wait);
  if (place?.ticket === wait.ticket) {
    const untilMs = Math.max(wait.untilMs, place.untilMs);
    changeWaiter(tx, place, { state: "calling", untilMs, dueAtMs: null });
    return;
  }
  const untilMs = Math.max(wait.untilMs, tx.nowMs + keepMs);
  const terms = { state: "calling", untilMs, stays: Number(keepMs > 0) } as const;
  const told = tellHolders(tx, request, refusalsOf(tx, request));
  leaveLineFor(tx, request, request.patterns);
  const row = { ...rowOf(tx, request, place), ...terms, ticket: wait.ticket, told };
  addWaiter(tx, row, request.patterns);
}

/**
 * Records a refusal. A session is then in line, and is told when it can go on. `call` is the wait
 * that has just ended, whose place it keeps.
 */
export function joinLine(tx: Tx, asked: Request, call?: Waiter): void {
  const { agent, session, wants, checkout, detail } = asked;
  const paths = asked.paths.slice(0, MOST_PATHS);
  const ticket = fingerprintOf(wants, { by: session?.id ?? agent.id, checkout, paths, detail });
  const earlier = refusalsOf(tx, asked);
  const same = earlier.find((row) => row.ticket === ticket);
  const kept = same && same.untilMs > tx.nowMs && same.stays === Number(!!session) && same;
  const request = { ...asked, paths, placeId: (kept || call)?.id ?? asked.placeId };
  const obstacle = session && obstacleToWatch(tx, request);
  if (session && !obstacle) return;
  markUsed(tx, agent.id);
  const told = tellHolders(tx, request, call ? [...earlier, call] : earlier);
  const blocked = { ...blockedBy(obstacle), told };
  if (kept) {
    changeWaiter(tx, kept, blocked);
    return;
  }
  const circle = session && circleThrough(tx, request);
  if (circle) tell(tx, agent, deadlockSentence(circle), "normal");
  const leaving = [same ?? earlier.at(-MOST_PER_ASKER), refusalsIn(tx).at(-MOST_PER_PROJECT)];
  for (const old of leaving) if (old) removeWaiter(tx, old);
  const terms = { ticket, untilMs: tx.nowMs + IN_LINE_MS, stays: Number(!!session) };
  addWaiter(tx, { ...rowOf(tx, request, call), ...terms, ...blocked }, []);
}
