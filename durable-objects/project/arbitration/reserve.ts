import { MailError } from "../../../contract/errors.ts";
import type { InputOf, ResultOf } from "../../../contract/operation.ts";
import type * as contract from "../../../contract/reservations.ts";
import { CONFLICT, MOST_CHOICES } from "../../../contract/reservations.ts";
import type { Pattern } from "../../../glob/pattern.ts";
import { findSession } from "../agents/presence.ts";
import { actorOf } from "../agents/records.ts";
import { changeNotes } from "../changes/notes.ts";
import type { CallTx, Tx } from "../core/tx.ts";
import { grant, grantedView, notYetHeld } from "../reservations/records.ts";
import { parsePaths } from "../reservations/roots.ts";
import { takeOver } from "../reservations/take-over.ts";
import { joinLine, leaveLineFor, placeOf, waitInLine } from "./line/joining.ts";
import { conflictsOf } from "./line/listing.ts";
import { editsAgainstReservation, obstaclesTo } from "./line/obstacles.ts";
import type { Request } from "./line/request.ts";
import { isCall, removeWaiter } from "./line/waiters.ts";

type Input = Omit<InputOf<typeof contract.reservePaths>, "agent_name" | "project_key">;

/** A wait that has less than this left is over. */
const LEAST_WAIT_MS = 1000;

declare module "../core/tx.ts" {
  interface CallTx {
    /** It asked for a reservation, and did not get it. */
    wasRefused?: boolean;
  }
}

function narrowed(request: Request, patterns: readonly Pattern[]): Request {
  return { ...request, patterns, paths: patterns.map(({ text }) => text) };
}

/** Of several names, the one that the agent holds already, or else the first that is free. */
function choose(tx: Tx, request: Request): Pattern | undefined {
  const { agent, patterns, tied } = request;
  const unheld = tied ? patterns : notYetHeld(tx, agent, patterns);
  return (
    patterns.find((pattern) => !unheld.includes(pattern)) ??
    patterns.find((pattern) => obstaclesTo(tx, narrowed(request, [pattern])).next().done)
  );
}

/** Has a waiting call try again when what is in its way changes, or when it is handed files. */
function watchObstacles(tx: CallTx, request: Request): void {
  const choices = request.any ? request.patterns.map((one) => narrowed(request, [one])) : [request];
  const keys = choices.flatMap((each) => obstaclesTo(tx, each).take(1).toArray());
  tx.awaits = [...new Set(keys.map(({ key }) => key)), `handed:${request.agent.id}`];
}

export function reservePaths(tx: CallTx, input: Input): ResultOf<typeof contract.reservePaths> {
  const { exclusive, reason, any, tied, keep_place_seconds: keepSeconds = 0 } = input;
  const agent = actorOf(tx);
  const asked = parsePaths(tx, input.paths);
  if ((any || tied) && !exclusive) {
    throw new MailError("INVALID_ARGUMENT", "any and tied need an exclusive reservation.");
  }
  if (any && asked.length > MOST_CHOICES) {
    throw new MailError("INVALID_ARGUMENT", `any chooses among at most ${MOST_CHOICES} paths.`);
  }
  // A program waits for a tied reservation by itself, so its session has nothing to be told.
  const session = tied ? undefined : findSession(tx, tx.sessionId);
  const base = {
    agent,
    session,
    wants: "reservation",
    any,
    tied,
    paths: [],
    patterns: [],
  } as const;
  const place = placeOf(tx, narrowed(base, asked), tx.wait);
  const call = place && isCall(place) ? place : undefined;
  const whole = narrowed({ ...base, placeId: place?.id }, asked);
  const chosen = any ? choose(tx, whole) : undefined;
  const patterns = chosen ? [chosen] : asked;
  const request = narrowed(whole, exclusive && !tied ? notYetHeld(tx, agent, patterns) : patterns);

  // Those in line were waiting for a holder who will not come back, so they don't count either.
  const takeable = any && !chosen ? patterns.map((one) => [one]) : [request.patterns];
  const takes = (some: readonly Pattern[]): boolean =>
    editsAgainstReservation(tx, session, some).length === 0 &&
    takeOver(tx, agent, some, tied || any);
  const taken = exclusive && input.take_over && takeable.find(takes);
  const conflicts = taken ? [] : conflictsOf(tx, request, exclusive);
  if (exclusive && conflicts.length > 0) {
    const callsAgain = call?.stays && call.untilMs - tx.nowMs > LEAST_WAIT_MS;
    if (tx.wait && (tx.wait.step !== "last" || callsAgain)) {
      waitInLine(tx, request, tx.wait, keepSeconds * 1000);
    } else {
      if (call) removeWaiter(tx, call);
      const paths = new Set(conflicts.map(({ path }) => path));
      const refused = patterns.filter(({ text }) => paths.has(text));
      if (!tied) joinLine(tx, narrowed(request, refused), call);
    }
    tx.wasRefused = true;
    // A tied request that did not know its new place would wait behind itself.
    if (tx.wait) watchObstacles(tx, { ...request, placeId: placeOf(tx, whole, tx.wait)?.id });
    else tx.awaits = [];
    return { granted: [], conflicts, code: CONFLICT };
  }

  if (call) removeWaiter(tx, call);
  if (!tied) leaveLineFor(tx, request, asked);
  if (patterns.length > 0) tx.changed.push(`reserved:${agent.id}`);
  if (taken || !exclusive) tx.changed.push(`handed:${agent.id}`);
  const terms = { exclusive, reason, tied, expiresAtMs: tx.nowMs + input.ttl_seconds * 1000 };
  const got = any && taken ? taken : patterns;
  const granted = got.map((pattern) => grantedView(grant(tx, agent, pattern, terms)));
  return { granted, conflicts, ...changeNotes(tx, got) };
}

export function checkReservations(
  tx: CallTx,
  { paths, exclusive, literal }: InputOf<typeof contract.checkReservations>,
): ResultOf<typeof contract.checkReservations> {
  const patterns = parsePaths(tx, paths, literal);
  const conflicts = conflictsOf(tx, { ...(tx.actor && { agent: tx.actor }), patterns }, exclusive);
  return { conflicts, ...changeNotes(tx, patterns) };
}
