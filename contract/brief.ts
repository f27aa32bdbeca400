import { OVERSEER } from "./access.ts";
import { shortened } from "./text.ts";

/** Lines of an answer. Empty ones are dropped, so a view can write `count > 0 && "..."`. */
export type Lines = string | false | null | undefined | readonly Lines[];

/** What a brief view knows besides the result. */
export interface Asked<Input> {
  input: Input;
  /** The agent that it acts as, if any. */
  reader: string | undefined;
  nowMs: number;
  /** Which part of a long text was asked for, from 1. */
  part: number;
}

/** Whatever a terminal or a model might take for the end of a line. */
const LINE_BREAK = /\r\n|[\n\v\f\r\u0085\u2028\u2029]/g;

/**
 * Whether a stored sender is the person. Only an admin key can send under this name, and a sender
 * in another project is always stored as `Name@project`.
 */
export function isFromOverseer({ from }: { from: string }): boolean {
  return from === OVERSEER;
}

/** Names have no spaces, so no agent can be shown as the overseer is. */
export function senderOf(message: { from: string }): string {
  return isFromOverseer(message) ? "the project's human overseer" : message.from;
}

/** Someone's own words, on one line and in quotes, so that they can't pass for the server's. */
export function words(text: string, mostCharacters = 200): string {
  return oneLineJson(shortened(text, mostCharacters));
}

/** One UTF-16 code unit as JSON's `\uXXXX`. */
export function unicodeEscape(unit: string): string {
  return `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** JSON leaves three kinds of line break as they are. */
export function oneLineJson(value: unknown): string {
  return JSON.stringify(value).replace(/[\u0085\u2028\u2029]/g, unicodeEscape);
}

/** A path, branch or other name that a caller chose. It needs quotes only if it could be a phrase. */
export function term(text: string): string {
  return /^[\w./*@:+-]+$/.test(text) ? text : words(text, 512);
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

/** The first few of a list that may be long. */
export function some(items: readonly unknown[], most = 10): string {
  const shown = items.slice(0, most).join(", ");
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

/** The facts that apply, with commas between them. */
export function facts(...all: (string | false | null | undefined)[]): string {
  return all.filter(Boolean).join(", ");
}

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
] as const;

/** Such as `45 s`, `90 min` or `3 d`. A unit is used from two of it, so rounding hides little. */
export function span(seconds: number): string {
  const [unit, size] = UNITS.find(([, each]) => seconds >= 2 * each - 1) ?? ["s", 1];
  return `${Math.round(Math.max(0, seconds) / size)} ${unit}`;
}

export function ago(timestamp: string, nowMs: number): string {
  const seconds = (nowMs - Date.parse(timestamp)) / 1000;
  return seconds < 60 ? "just now" : `${span(seconds)} ago`;
}

/** The time left until then. */
export function left(timestamp: string, nowMs: number): string {
  return span((Date.parse(timestamp) - nowMs) / 1000);
}

/** The view of a page: a line or more for each row. The cursor is added after it. */
export function rows<Row>(
  page: { result: readonly Row[] },
  none: string,
  show: (row: Row) => Lines,
): Lines {
  return page.result.length === 0 ? none : page.result.map(show);
}

/** For a sentence of the server's that may quote someone, whose words must not start a line. */
export function oneLine(sentence: string): string {
  return sentence.replace(LINE_BREAK, " ");
}

const WARNINGS_SHOWN = 5;
const WARNING_CHARACTERS = 500;

/** A result's own `warnings` are shown without this. A view calls it for those that lie deeper. */
export function warningLines(...lists: (string[] | undefined)[]): Lines {
  const warnings = [...new Set(lists.flatMap((list) => list ?? []))];
  const more = warnings.length - WARNINGS_SHOWN;
  return [
    warnings
      .slice(0, WARNINGS_SHOWN)
      .map((warning) => `Warning: ${oneLine(warning.slice(0, WARNING_CHARACTERS).toWellFormed())}`),
    more > 0 && `And ${count(more, "more warning")}.`,
  ];
}

export function cursorLine(next: Record<string, number | string>): string {
  const cursor = Object.entries(next).map(([name, value]) => `${name}=${term(String(value))}`);
  return `There is more: repeat the call with ${cursor.join(" ")}.`;
}

export function bytesIn(lines: Lines): number {
  return encoder.encode(textOf(lines)).length;
}

export function textOf(lines: Lines): string {
  if (typeof lines === "string") return lines;
  return lines ? lines.map(textOf).filter(Boolean).join("\n") : "";
}

/** Text of several lines, each marked, so that none can pass for a line of the server's. */
export function quotation(text: string): string {
  return `> ${text.replace(LINE_BREAK, "\n> ")}`;
}

/** Leaves room in an answer for a heading, warnings and the notice. */
const PART_BYTES = 25_000;

const encoder = new TextEncoder();
const onePart = new Uint8Array(PART_BYTES);

/** Cuts between lines where it can. The rest of a line that was cut is marked as a quotation. */
export function partsOf(text: string): string[] {
  if (text.length * 3 <= PART_BYTES) return [text];
  const parts: string[] = [];
  let mark = "";
  for (let start = 0; start < text.length; ) {
    const { read } = encoder.encodeInto(text.slice(start, start + PART_BYTES + 1), onePart);
    const piece = text.slice(start, start + read);
    const lineEnd = start + read < text.length ? piece.lastIndexOf("\n") : -1;
    const endsLine = lineEnd > read / 2;
    parts.push(mark + (endsLine ? piece.slice(0, lineEnd) : piece));
    start += endsLine ? lineEnd + 1 : read;
    mark = endsLine ? "" : "> ";
  }
  return parts;
}

/** One part of a text that may be long. `call` is the tool call that reads the text. */
export function inParts(text: string, part: number, call: string): Lines {
  const parts = partsOf(text);
  if (part > parts.length) return `There is no part ${part}. The last is part ${parts.length}.`;
  const position = `That was part ${part} of ${parts.length}.`;
  return [
    parts[part - 1],
    parts.length > 1 &&
      (part < parts.length ? `${position} Read on with ${call} part=${part + 1}.` : position),
  ];
}
