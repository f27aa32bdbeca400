import { count, facts, senderOf, term, words } from "./brief.ts";
import type { Briefing } from "./briefing.ts";

/** The allowance of each part, in tokens. With the fixed words, they come to under 600. */
const TOKENS = {
  also: 30,
  reservations: 50,
  editing: 50,
  claimed: 50,
  online: 200,
  files: 30,
  name: 25,
};

/** Pins get this much at least, and whatever the other parts leave of the whole. */
const LEAST_FOR_PINS = 80;
const ROOM_FOR_ALL = 560;

/**
 * More tokens than a model's tokenizer makes of the text. A short word is one token, a long or
 * mixed one may be random, and anything else may take a token for each byte.
 */
function mostTokensIn(text: string): number {
  let tokens = 0;
  for (const [piece] of text.matchAll(/ ?[A-Z]?[a-z]+|./gsu)) {
    const letters = piece.trim().length;
    tokens += /[a-z]/.test(piece) ? Math.ceil(letters / 2) : new TextEncoder().encode(piece).length;
  }
  return tokens;
}

/** As many items as fit in the allowance. One that is too long by itself is passed over. */
function within(items: readonly string[], tokens: number): string[] {
  let left = tokens;
  return items.filter((item) => {
    const cost = mostTokensIn(item) + 1;
    if (cost > left) return false;
    left -= cost;
    return true;
  });
}

function listOf(items: readonly string[], total: number, tokens: number, noun: string): string {
  const shown = within(items, tokens);
  if (shown.length === 0) return count(total, noun);
  return shown.join(", ") + (total > shown.length ? ` and ${total - shown.length} more` : "");
}

function onlineLine(other: Briefing["online"][number], isShort: boolean): string {
  const { agent, presence, task_description: task, branch, model, files, file_count } = other;
  const [on] = within(branch ? [`on ${term(branch)}`] : [], TOKENS.name);
  const [runs] = within(model ? [term(model)] : [], TOKENS.name);
  const folders = within(other.folders.slice(0, isShort ? 1 : undefined).map(term), TOKENS.files);
  const where = folders.length > 0 && `changing ${folders.join(" ")}`;
  const has = file_count > 0 && `has ${listOf(files.map(term), file_count, TOKENS.files, "file")}`;
  const says = task && words(task, isShort ? 30 : 60);
  return `- ${agent}: ${facts(presence, on, runs, says, where, !(isShort && where) && has)}`;
}

export function onlineLines({
  online,
  online_count,
}: Pick<Briefing, "online" | "online_count">): string[] {
  const linesOf = (isShort: boolean): string[] =>
    within(
      online.map((other) => onlineLine(other, isShort)),
      TOKENS.online,
    );
  const whole = linesOf(false);
  const lines = whole.length === online.length ? whole : linesOf(true);
  const unlisted = online_count - lines.length;
  return [
    online_count === 0 ? "Nobody else is online." : "Online, with their own words in quotes:",
    ...lines,
    ...(unlisted > 0 ? [`- ${unlisted} more, which list_agents shows`] : []),
  ];
}

function pinLines({ pinned, pinned_count }: Briefing, usedTokens: number): string[] {
  if (pinned_count === 0) return [];
  const tokens = Math.max(LEAST_FOR_PINS, ROOM_FOR_ALL - usedTokens);
  const linesOf = (length: number): string[] =>
    pinned.map(({ id, subject, says, ...pin }) => {
      // A reply's subject only repeats the question.
      const text = says
        ? `${words(subject, length / 2)}: ${words(says, length)}`
        : words(subject, length);
      return `- #${id} ${senderOf(pin)}: ${text}`;
    });
  // More decisions in short are of more use than a few in full.
  const whole = within(linesOf(120), tokens);
  const lines = whole.length === pinned.length ? whole : within(linesOf(50), tokens);
  const unlisted = pinned_count - lines.length;
  return [
    "Pinned decisions:",
    ...lines,
    ...(unlisted > 0 ? [`- ${unlisted} more, which list_pins shows`] : []),
  ];
}

/** What a session reads as it starts: at most 600 tokens, however large the project. */
export function briefingText(briefing: Briefing): string {
  const { agent, also, unread, reservation_count, editing_count, claimed_count } = briefing;
  const others = also.length > 0 ? ` (also ${listOf(also, also.length, TOKENS.also, "name")})` : "";
  const claimed = briefing.claimed.map(({ id, subject }) => `#${id} ${words(subject, 40)}`);
  const text = [
    `You are ${agent}${others}.${unread > 0 ? ` You have ${count(unread, "unread message")}.` : ""}`,
    reservation_count > 0 &&
      `You hold ${listOf(briefing.reservations.map(term), reservation_count, TOKENS.reservations, "reservation")}.`,
    editing_count > 0 &&
      `You have uncommitted edits in ${listOf(briefing.editing.map(term), editing_count, TOKENS.editing, "file")}.`,
    claimed_count > 0 &&
      `You have claimed ${listOf(claimed, claimed_count, TOKENS.claimed, "task")}.`,
    ...onlineLines(briefing),
  ]
    .filter(Boolean)
    .join("\n");
  return [text, ...pinLines(briefing, mostTokensIn(text))].join("\n");
}
