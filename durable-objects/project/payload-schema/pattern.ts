import { RE2JS, RE2JSException } from "re2js";
import { quoted } from "../../../contract/errors.ts";
import { cost, spend } from "./budget.ts";
import { measure, tokenize } from "./pattern-size.ts";
import { badSchema, type Pattern } from "./rule.ts";

/** A regular expression that must match, or must not. */
interface Clause {
  tokens: string[];
  wanted: boolean;
}

const MAX_CHARACTERS = 1000;
const MAX_SIZE_PER_SCHEMA = 20_000;
const SIZE_PER_CLAUSE = 50;

/** Lookaround, flags, backreferences, and syntax that RE2 and JavaScript read differently. */
const UNSUPPORTED_TOKEN = /^\(\?(?!:|<\w+>)|^\\[1-9kQZ]|^\[.*\[:/s;

/** One schema's patterns share a size limit, which bounds its memory and its time to compile. */
export function patternCompiler(): (source: string, place: string) => Pattern {
  const compiled = new Map<string, Pattern>();
  let room = MAX_SIZE_PER_SCHEMA;

  function compileClause({ tokens, wanted }: Clause, place: string): Pattern["test"] {
    const unsupported = tokens.find((token) => UNSUPPORTED_TOKEN.test(token));
    if (unsupported) {
      throw badSchema(
        place,
        `uses ${quoted(unsupported)}. Patterns run in linear time, so write it without backreferences, flags, POSIX classes or lookaround, except lookahead just after a leading ^`,
      );
    }
    const source = tokens.join("");
    const { total, floating } = measure(tokens);
    room -= SIZE_PER_CLAUSE + Math.max(total, source.length);
    if (!(room >= 0)) {
      throw badSchema(
        place,
        "makes the schema's patterns too large. Use fewer, or maxLength instead of long repeats",
      );
    }
    // The outer group stops RE2 building its one-pass matcher, which can take cubic time.
    const expression = RE2JS.compile(`(${RE2JS.translateRegExp(source)})`);
    const perCall = cost.pattern + total * cost.patternInstruction;
    // RE2 first scans the whole text for each of the pattern's literals.
    const perCharacter = (floating + 3) * cost.patternInstruction + Math.ceil(source.length / 8);
    return (text, budget) => {
      spend(budget, perCall + text.length * perCharacter);
      // `test` would keep up to 8 MB of DFA states for each pattern; `find` builds none.
      return expression.matcher(text).find() === wanted;
    };
  }

  return (source, place) => {
    const known = compiled.get(source);
    if (known) return known;
    if (source.length > MAX_CHARACTERS) {
      throw badSchema(place, `must be at most ${MAX_CHARACTERS} characters long`);
    }
    try {
      // Only parsed, never run: `measure` relies on well-formed syntax.
      new RegExp(source);
      const tests = toClauses(tokenize(source)).map((clause) => compileClause(clause, place));
      const pattern: Pattern = {
        source,
        test: (text, budget) => tests.every((test) => test(text, budget)),
      };
      compiled.set(source, pattern);
      return pattern;
    } catch (error) {
      if (!(error instanceof SyntaxError || error instanceof RE2JSException)) throw error;
      throw badSchema(place, `is not a valid pattern: ${quoted(error.message)}`);
    }
  };
}

/** RE2 has no lookahead, but zod and pydantic write `^(?!a)b`, which is `^b` and not `^a`. */
function toClauses(tokens: string[]): Clause[] {
  const whole = [{ tokens, wanted: true }];
  const [anchor, opener] = tokens;
  if (anchor !== "^" || (opener !== "(?=" && opener !== "(?!")) return whole;
  let depth = 0;
  let close = 0;
  for (const [index, token] of tokens.entries()) {
    if (token.startsWith("(")) depth++;
    if (token === ")" && --depth === 0) close ||= index;
    if (token === "|" && depth === 0) return whole;
  }
  const rest = tokens.slice(close + 1);
  if (/^[*+?{]/.test(rest[0] ?? "")) return whole;
  return [
    { tokens: ["^", "(?:", ...tokens.slice(2, close + 1)], wanted: opener === "(?=" },
    ...toClauses(["^", ...rest]),
  ];
}
