import { MailError, quoted } from "../contract/errors.ts";
import { withoutHash } from "../contract/mail.ts";
import { timestampToMicros } from "../contract/time.ts";
import type { TimeSpan } from "./periods.ts";
import { FILTERS, type Filter, fieldTerm } from "./terms.ts";

/** The start of a token such as `from:ada`. */
export const FILTER_NAME = `(?:${[...FILTERS, "after", "before"].join("|")}):`;

const FILTER = new RegExp(`^(${FILTER_NAME})"?(.+?)"?$`, "is");
const AGE = /^(\d{1,5})([mhdw])$/;
const UNIT_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };

function parseFilter(token: string | undefined): { name: string; value: string } | undefined {
  const [, name, value] = FILTER.exec(token ?? "") ?? [];
  return name && value ? { name: name.slice(0, -1).toLowerCase(), value } : undefined;
}

function isTime(name: string | undefined): boolean {
  return name === "after" || name === "before";
}

/** The term that a token such as `from:ada` asks for. Undefined for any other token. */
export function filterTerm(token: string | undefined): string | undefined {
  const filter = parseFilter(token);
  if (!filter || isTime(filter.name)) return undefined;
  // People write @Ada and #bug.
  return fieldTerm(filter.name as Filter, withoutHash(filter.value.replace(/^@/, "")));
}

function microsOf(token: string, value: string, nowMs: number): number {
  const [, amount, unit = ""] = AGE.exec(value) ?? [];
  const micros = amount
    ? (nowMs - Number(amount) * (UNIT_MS[unit] ?? 0)) * 1000
    : timestampToMicros(value);
  if (!Number.isNaN(micros)) return micros;
  throw new MailError(
    "INVALID_ARGUMENT",
    `${quoted(token)} is not a time. Give a date such as 2027-01-15, an ISO-8601 time, or an age such as 2h or 7d. To find that text, put it in quotes.`,
  );
}

interface Filtered {
  /** The tokens that are left. */
  rest: string[];
  /** A message must have one term of each of these lists. */
  wanted: string[][];
  unwanted: string[];
  span: TimeSpan;
}

/**
 * Takes out the filters that apply to the whole query, so that `jwt OR cookie from:ada` finds only
 * Ada's mail. Those in brackets stay, and so do all of them in `from:ada jwt OR from:bo cookie`,
 * where OR joins a filter to a word. There they are operands like any word.
 */
export function takeFilters(tokens: readonly string[], nowMs: number): Filtered {
  const span = { afterUs: -Infinity, beforeUs: Infinity };
  const filtered: Filtered = { rest: [], wanted: [], unwanted: [], span };
  const { rest } = filtered;
  const areOperands = tokens.some(
    (token, at) => token === "OR" && !filterTerm(tokens[at - 1]) !== !filterTerm(tokens[at + 1]),
  );
  let depth = 0;
  for (let at = 0; at < tokens.length; at += 1) {
    const token = tokens[at] ?? "";
    const filter = parseFilter(token);
    depth += Number(token === "(") - Number(token === ")");
    if (filter && isTime(filter.name)) {
      if (depth > 0 || [tokens[at - 1], tokens[at + 1]].includes("OR") || rest.at(-1) === "NOT") {
        throw new MailError(
          "INVALID_ARGUMENT",
          `${quoted(token)} applies to the whole query, so it can't be in brackets, after NOT or beside OR.`,
        );
      }
      const micros = microsOf(token, filter.value, nowMs);
      if (filter.name === "after") span.afterUs = Math.max(span.afterUs, micros);
      else span.beforeUs = Math.min(span.beforeUs, micros);
    } else if (filter && depth <= 0 && !areOperands) {
      const run = [token];
      for (; tokens[at + 1] === "OR"; at += 2) run.push(tokens[at + 2] ?? "");
      const terms = run.flatMap((each) => filterTerm(each) ?? []);
      if (rest.at(-1) === "NOT" && rest.pop()) filtered.unwanted.push(...terms);
      else filtered.wanted.push(terms);
    } else {
      rest.push(token);
      continue;
    }
    // The AND that joined it to its neighbour goes with it.
    if (rest.at(-1) === "AND") rest.pop();
    else if (tokens[at + 1] === "AND") at += 1;
  }
  return filtered;
}
