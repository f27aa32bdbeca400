import { cached } from "../../../../common/cached.ts";
import type { Wants } from "../../../../contract/line.ts";
import { overlaps } from "../../../../glob/overlap.ts";
import { type Pattern, parsePatterns } from "../../../../glob/pattern.ts";
import { agentOf } from "../../agents/families.ts";
import { sessionsOf } from "../../agents/presence.ts";
import type { Named } from "../../agents/records.ts";
import type { SessionRow } from "../../agents/schema.ts";
import type { Tx } from "../../core/tx.ts";
import type { Waiter } from "./schema.ts";

/** What someone asks for, whether or not it has a place in line yet. */
export interface Request {
  agent: Named;
  session?: SessionRow | undefined;
  wants: Wants;
  /** The patterns to reserve, or else the names of one file, with git's name for it first. */
  paths: readonly string[];
  patterns: readonly Pattern[];
  checkout?: string | undefined;
  /** Whatever else its kind needs to find its obstacles. It is stored with its place. */
  detail?: string | undefined;
  any?: boolean | undefined;
  tied?: boolean | undefined;
  /** If it has a place, only the calls before that are in its way. */
  placeId?: number | undefined;
}

function patternsOf(tx: Tx, wants: Wants, paths: readonly string[]): Pattern[] {
  return parsePatterns(paths, { roots: [], literal: wants !== "reservation" }, tx.budget);
}

/** A session's request about one file. */
export function fileRequest(
  tx: Tx,
  session: SessionRow,
  asked: Pick<Request, "wants" | "paths" | "checkout" | "detail">,
): Request {
  const patterns = patternsOf(tx, asked.wants, asked.paths);
  return { ...asked, agent: agentOf(tx, session), session, patterns };
}

export function requestOf(tx: Tx, waiter: Waiter): Request {
  const paths: string[] = JSON.parse(waiter.patterns);
  return {
    agent: { id: waiter.agentId, name: waiter.agent },
    session: sessionsOf(tx).get(waiter.sessionId ?? ""),
    wants: waiter.wants,
    paths,
    patterns: patternsOf(tx, waiter.wants, paths),
    checkout: waiter.checkout ?? undefined,
    detail: waiter.detail ?? undefined,
    any: waiter.any === 1,
    tied: waiter.tied === 1,
    placeId: waiter.id,
  };
}

/** Every request is compared with each session whose turn it is, so their paths are parsed once. */
const parsed = new WeakMap<Waiter, readonly Pattern[]>();

export function waitsForAny(tx: Tx, waiter: Waiter, patterns: readonly Pattern[]): boolean {
  return cached(parsed, waiter, () => requestOf(tx, waiter).patterns).some((wanted) =>
    patterns.some((pattern) => overlaps(wanted, pattern, tx.budget)),
  );
}
