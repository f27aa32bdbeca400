import { count, facts, type Lines, left, some, term, words } from "./brief.ts";
import { noteLines } from "./changes-brief.ts";
import type { Conflict, Grant, Holder, Skip } from "./reservation-shapes.ts";

/** Enough to act on. A refusal of a thousand paths would otherwise fill the answer. */
const CONFLICTS_SHOWN = 20;
const HOLDERS_SHOWN = 3;

export function pathsOf(reservations: readonly { path_pattern: string }[]): string {
  return some(reservations.map(({ path_pattern }) => term(path_pattern)));
}

/** Such as `Ada holds src/** for 40 min more (reservation 7, "Refactor")`. */
export function holding(held: Holder, nowMs: number): string {
  const about = facts(
    `reservation ${held.id}`,
    !held.exclusive && "shared",
    held.reason && words(held.reason, 100),
    held.session_ended && "its session has ended",
  );
  return `${held.agent} holds ${term(held.path_pattern)} for ${left(held.expires_ts, nowMs)} more (${about})`;
}

function conflictLine(conflict: Conflict, nowMs: number): string {
  const { path, holders, more_holders, waiters, editors } = conflict;
  const obstacles = [
    ...holders.slice(0, HOLDERS_SHOWN).map((holder) => holding(holder, nowMs)),
    (more_holders || holders.length > HOLDERS_SHOWN) && "others hold it too",
    editors && `being edited in your checkout by ${some(editors, 5)}`,
    waiters?.length && `in line for it: ${some(waiters, 5)}`,
  ];
  return `${term(path)}: ${obstacles.filter(Boolean).join("; ")}`;
}

export function conflictLines(conflicts: readonly Conflict[], nowMs: number): Lines {
  const more = conflicts.length - CONFLICTS_SHOWN;
  return [
    conflicts.slice(0, CONFLICTS_SHOWN).map((conflict) => conflictLine(conflict, nowMs)),
    more > 0 && `And ${count(more, "more path")}.`,
  ];
}

/** The paths are repeated because the server may have stored them under other names. */
export function grantLines(
  { granted, conflicts, code, ...notes }: Grant,
  nowMs: number,
  asked: { paths?: readonly string[]; wait_seconds?: number | undefined } = {},
): Lines {
  if (code) {
    const waiting = asked.wait_seconds
      ? "wait again"
      : "call file_reservation_paths with wait_seconds";
    return [
      `${code}: nothing was reserved, so don't edit these yet.`,
      conflictLines(conflicts, nowMs),
      conflicts.every(
        ({ holders, editors }) =>
          !editors && holders.length > 0 && holders.every((each) => each.session_ended),
      )
        ? "To take them, call file_reservation_paths with take_over: true."
        : `Mail the holder, work elsewhere, or ${waiting}.`,
      new Set(asked.paths).size > conflicts.length && "You can ask for the other paths alone.",
    ];
  }
  const [soonest] = granted.map(({ expires_ts }) => expires_ts).sort();
  return [soonest && `Reserved ${pathsOf(granted)} for ${left(soonest, nowMs)}.`, noteLines(notes)];
}

export function releasedLine(result: {
  released: number;
  edits_given_up?: number | undefined;
}): string {
  const { released, edits_given_up: edits } = result;
  return `Released ${count(released, "reservation")}${edits ? `, and gave up ${count(edits, "edit")}` : ""}.`;
}

export function skippedLine(skipped: readonly Skip[] | undefined): Lines {
  const each = skipped?.map(
    ({ id, path, reason, held_as }) =>
      `${path ? term(path) : id} (${held_as ? `you hold it as ${term(held_as)}, so name that` : reason})`,
  );
  return each && each.length > 0 && `Skipped ${some(each)}.`;
}
