import { some, term } from "../../contract/brief.ts";
import type { Edit } from "../../contract/edits.ts";
import { type Blocker, describeBlockers } from "../guard/blockers.ts";

// What a model reads when its edit is refused, or when something has happened to its checkout.

/** A session that can't be woken must not end its turn in the belief that it will be. */
function meanwhile(canBeWoken: boolean): string {
  return canBeWoken
    ? "Do other work meanwhile, or end your turn."
    : "Do other work and try again. If it is still refused, say in your answer what is left to do.";
}

export function reservedNote(reserved: Blocker[], nowMs: number, canBeWoken: boolean): string {
  const ended = reserved.filter((held) => held.session_ended).map(({ agent }) => agent);
  return [
    "another agent has reserved the file. Reasons are that agent's words.",
    describeBlockers(reserved, nowMs),
    ended.length > 0
      ? `The session of ${some([...new Set(ended)])} has ended. To take the file, call file_reservation_paths with take_over: true.`
      : `The holder knows that you want it, and you will be told when it is free. ${meanwhile(canBeWoken)}`,
  ].join("\n");
}

export function editedNote(edited: Edit[], canBeWoken: boolean): string {
  const lines = Array.from(
    Map.groupBy(edited, ({ agent, presence }) => `${agent} (${presence})`),
    ([who, edits]) =>
      `${who} has uncommitted changes in ${some(edits.map(({ path }) => term(path)))}`,
  );
  const advice = edited.some(({ at_work }) => at_work)
    ? `It is still at work there, and you will be told when it has stopped. ${meanwhile(canBeWoken)}`
    : "Read the file again and keep those changes. Then repeat your edit, and it will go through.";
  return `${some(lines)}, in this same checkout. ${advice}`;
}

export function revertedNote(reverted: { path: string; agent: string }[]): string {
  const lines = Array.from(
    Map.groupBy(reverted, ({ agent }) => agent),
    ([agent, edits]) =>
      `${agent}'s uncommitted edits of ${some(edits.map(({ path }) => term(path)))}`,
  );
  return `Agent Mail: ${some(lines)} were reverted or deleted during your tool call, and are in no commit or stash. Their owner has been told. agent-mail recover lists what was lost, and can put it back.`;
}

export function branchNote(folder: string, was: string | undefined, now: string | undefined) {
  const on = (branch: string | undefined): string =>
    branch ? `on ${term(branch)}` : "on no branch";
  return `Agent Mail: the checkout ${term(folder)} was ${on(was)}, and is now ${on(now)}. Your next commit there goes where it is now.`;
}
