import { unicodeEscape } from "../../contract/brief.ts";

// Control characters start escape codes, and the direction marks reorder what is around them.
const UNSAFE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out, as `\u001b`, whatever a terminal would obey. Applied to JSON, it keeps the value. */
export function safeText(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(UNSAFE, unicodeEscape);
}

/** As `safeText`, on one line, so that the text can't pass for a line of ours. */
export function safeLine(text: string): string {
  return safeText(text).replace(/[\n\t\u2028\u2029]+/g, " ");
}

/** Prints a result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${safeText(text)}\n`);
}

/** Prints a notice or an error, on standard error. */
export function warn(text: string): void {
  process.stderr.write(`${safeText(text)}\n`);
}
