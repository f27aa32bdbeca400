import { quoted } from "../contract/errors.ts";

const MAY_OVERFLOW = /[:,[]\s*-?(\d{16}|[\d.]+e\+?\d{3})/i;
const QUOTE_OR_LARGE_NUMBER = /\\.|"|(?<![\d.])-?(?:\d{16}|[\d.]+e\+?\d{3})[\d.e+-]*/gi;

/** JavaScript would silently change a 64-bit id, and turn a number too large for it into null. */
function isKept(source: string): boolean {
  const value = Number(source);
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return true;
  return Number.isFinite(value) && (/[.e]/i.test(source) || JSON.stringify(value) === source);
}

/**
 * What to tell the author of valid JSON, if parsing it changes a number. It scans the text, since a
 * reviver would be called for every value, which takes a second on 4 MB.
 */
export function alteredNumberIn(json: string): string | undefined {
  if (!MAY_OVERFLOW.test(json)) return undefined;
  let inString = false;
  for (const [token] of json.matchAll(QUOTE_OR_LARGE_NUMBER)) {
    if (token === '"') inString = !inString;
    else if (!inString && !isKept(token)) {
      return `The number ${quoted(token)} can't be kept exactly. Send it as a string.`;
    }
  }
  return undefined;
}
