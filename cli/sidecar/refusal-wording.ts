import { some, term } from "../../contract/brief.ts";
import type { Edit } from "../../contract/edits.ts";
import { type Blocker, describeBlockers } from "../guard/blockers.ts";

// What a model reads when its edit is refused.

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
