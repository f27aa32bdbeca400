import { enforceLimit } from "../contract/limits.ts";
import { FILTER_NAME, filterTerm, takeFilters } from "./filters.ts";
import { formsOf } from "./irregular.ts";
import { periodsCovering, type TimeSpan } from "./periods.ts";
import { ANY_MESSAGE, formsTerm, normalized, stemOf, tagged, tagOf, termsOf } from "./terms.ts";

export interface Query extends Parsed, TimeSpan {
  workspace: string;
}

interface Parsed {
  /** FTS5 syntax in which all of the user's text is quoted. */
  match: string;
  /** The terms of each phrase that a hit may contain, for finding its snippet. */
  phrases: string[][];
  /** The stem of each word that may be in any form, and what those forms start with. */
  starts: Map<string, string>;
  /** The same phrases as lower-case text, which ranking counts. */
  needles: string[];
}

/** FTS5's parser has a stack of 100, and each level of brackets takes several slots. */
const MAX_NESTING = 12;
const OPERATORS: ReadonlySet<string> = new Set(["AND", "OR", "NOT"]);
const COLUMN = /^(subject|body|payload):$/i;
const TOKEN = new RegExp(
  String.raw`${FILTER_NAME}"[^"]+"|"[^"]*"\*?|NEAR\([^()]*\)|(?:[Ss]ubject|[Bb]ody|[Pp]ayload):|[()]|[^\s()"]+|"`,
  "g",
);

class NotSyntax extends Error {}

function anyOf(tag: string, terms: readonly string[]): string {
  return `(${terms.map((term) => `"${tag}${term}"`).join(" OR ")})`;
}

/** Anything that is not valid syntax is text to find. Undefined if there is nothing to find. */
export function parseQuery(text: string, workspace: string, nowMs: number): Query | undefined {
  const tag = tagOf(workspace);
  const tokens = (text.replaceAll("()", " ").match(TOKEN) ?? []).filter(
    (token) => token === "(" || token === ")" || termsOf(token).length > 0,
  );
  const { rest, wanted, unwanted, span } = takeFilters(tokens, nowMs);
  const isFiltered = rest.length < tokens.length;
  const hasWords = rest.some((token) => !OPERATORS.has(token) && termsOf(token).length > 0);
  if (!hasWords && !isFiltered) return undefined;
  const words = hasWords ? parseTokens(rest, tag, isFiltered) : undefined;
  const terms = (words?.match.match(/"[^"]*"/g) ?? []).flatMap((phrase) =>
    phrase.slice(1, -1).split(" "),
  );
  const uses = Map.groupBy(terms, (term) => term).values();
  // FTS5 walks all of a word's places in a message once for each use of that word.
  enforceLimit("query_repeats", Math.max(0, ...uses.map(({ length }) => length)), "query");
  const required = [
    ...(words ? [`(${words.match})`] : []),
    ...wanted.map((alternatives) => anyOf(tag, alternatives)),
  ];
  const all = required.join(" AND ") || anyOf(tag, [ANY_MESSAGE]);
  const match = unwanted.length > 0 ? `(${all}) NOT ${anyOf(tag, unwanted)}` : all;
  return { phrases: [], starts: new Map(), needles: [], ...words, ...span, match, workspace };
}

/** Makes the index itself skip what lies outside the query's times. */
export function withPeriods(query: Query): Query {
  if (query.afterUs === -Infinity && query.beforeUs === Infinity) return query;
  const periods = anyOf(tagOf(query.workspace), periodsCovering(query));
  return { ...query, match: `(${query.match}) AND ${periods}` };
}

function parseTokens(tokens: readonly string[], tag: string, isFiltered: boolean): Parsed {
  try {
    return new Parser(tokens, tag).query(isFiltered);
  } catch (error) {
    if (!(error instanceof NotSyntax)) throw error;
    return new Parser(tokens, tag).text();
  }
}

/** What a word and its other forms start with. A stem may end otherwise, as "studi" does. */
function sharedStart(word: string, stem: string): string {
  let length = stem.length;
  while (!word.startsWith(stem.slice(0, length))) length -= 1;
  return word.slice(0, length).replace(/(?<=...)[ie]$/, "");
}

/** Precedence is FTS5's: NOT binds tighter than AND, and AND than OR. */
class Parser {
  readonly #tokens: readonly string[];
  readonly #tag: string;
  readonly #phrases: string[][] = [];
  readonly #starts = new Map<string, string>();
  readonly #needles = new Set<string>();
  #at = 0;

  constructor(tokens: readonly string[], tag: string) {
    this.#tokens = tokens;
    this.#tag = tag;
  }

  /** In a filtered query, a NOT at the start has the filter before it. */
  query(isFiltered: boolean): Parsed {
    const isExcluding = isFiltered && this.#tokens[0] === "NOT";
    const match = isExcluding
      ? this.#conjunction(0, anyOf(this.#tag, [ANY_MESSAGE]))
      : this.#expression(0);
    if (this.#at < this.#tokens.length) throw new NotSyntax();
    return this.#parsed(match);
  }

  /** Reads every token as a word to find. */
  text(): Parsed {
    const words = this.#tokens.filter((token) => termsOf(token).length > 0);
    return this.#parsed([...new Set(words.map((token) => this.#word(token)))].join(" AND "));
  }

  #parsed(match: string): Parsed {
    return { match, phrases: this.#phrases, starts: this.#starts, needles: [...this.#needles] };
  }

  #take(token: string): boolean {
    const found = this.#tokens[this.#at] === token;
    if (found) this.#at += 1;
    return found;
  }

  /** Each list keeps an operand once: a repeat changes no match, and multiplies the work. */
  #expression(depth: number): string {
    if (depth > MAX_NESTING) throw new NotSyntax();
    const alternatives = new Set<string>();
    do alternatives.add(this.#conjunction(depth));
    while (this.#take("OR"));
    return [...alternatives].join(" OR ");
  }

  #conjunction(depth: number, first = this.#operand(depth)): string {
    const wanted = new Set([first]);
    const unwanted = new Set<string>();
    while (![undefined, ")", "OR"].includes(this.#tokens[this.#at])) {
      // FTS5's NOT is binary, but people write "a AND NOT b".
      this.#take("AND");
      (this.#take("NOT") ? unwanted : wanted).add(this.#operand(depth));
    }
    return [[...wanted].join(" AND "), ...unwanted].join(" NOT ");
  }

  #operand(depth: number): string {
    const token = this.#tokens[this.#at++];
    if (token === undefined || token === ")" || OPERATORS.has(token)) throw new NotSyntax();
    if (token === "(") {
      const inner = this.#expression(depth + 1);
      if (!this.#take(")")) throw new NotSyntax();
      return `(${inner})`;
    }
    if (COLUMN.test(token)) {
      if (COLUMN.test(this.#tokens[this.#at] ?? "")) throw new NotSyntax();
      return `${token.toLowerCase()} ${this.#operand(depth)}`;
    }
    return token.startsWith("NEAR(") ? this.#near(token) : this.#word(token);
  }

  #near(token: string): string {
    const [, inner = "", distance] = /^NEAR\((.*?)(?:,\s*(\d{1,6})\s*)?\)$/s.exec(token) ?? [];
    const parts = (inner.match(TOKEN) ?? []).filter((part) => termsOf(part).length > 0);
    if (parts.length === 0) throw new NotSyntax();
    return `NEAR(${parts.map((part) => this.#phrase(part)).join(" ")}, ${distance ?? 10})`;
  }

  /** A filter, a word in any of its forms, or else a phrase as it is written. */
  #word(token: string): string {
    const filter = filterTerm(token);
    if (filter) return anyOf(this.#tag, [filter]);
    const [word = "", ...more] = termsOf(token);
    if (more.length > 0 || /^"|\*$/.test(token) || !/^[a-z]+$/.test(word)) {
      return this.#phrase(token);
    }
    const terms = formsOf(word).flatMap((form) => {
      const stem = stemOf(form);
      const start = sharedStart(form, stem);
      const isAccented = form === word && !token.toLowerCase().includes(start);
      this.#starts.set(stem, start);
      this.#needles.add(isAccented ? needleOf(token) : start);
      return [stem, formsTerm(stem)];
    });
    return anyOf(this.#tag, terms);
  }

  #phrase(token: string): string {
    const terms = termsOf(token);
    this.#phrases.push(terms);
    this.#needles.add(needleOf(token));
    return `"${tagged(this.#tag, terms)}"${token.endsWith("*") ? "*" : ""}`;
  }
}

function needleOf(token: string): string {
  return normalized(token.replace(/["*]/g, ""), "NFC").toLowerCase();
}
