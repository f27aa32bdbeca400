import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { MailError } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import { overlaps } from "../../glob/overlap.ts";
import { type ParseOptions, type Pattern, parsePattern } from "../../glob/pattern.ts";

const seed = 20_260_102;

function meet(a: Pattern, b: Pattern): boolean {
  return overlaps(a, b, { steps: limits.overlap_steps.max });
}

function keysAgree(a: Pattern, b: Pattern): boolean {
  const agree = (x: string, y: string): boolean => x.startsWith(y) || y.startsWith(x);
  return agree(a.head, b.head) && agree(a.tail, b.tail);
}

/** Every sequence of one to `maxLength` items. */
function sequences(items: readonly string[], maxLength: number, separator: string): string[] {
  if (maxLength === 1) return [...items];
  const shorter = sequences(items, maxLength - 1, separator);
  return [...items, ...shorter.flatMap((start) => items.map((item) => start + separator + item))];
}

/** The paths that `source` matches, as one bit each, so that comparing two sets is cheap. */
function matchedBy(source: string, paths: readonly string[]): bigint {
  const regExp = new RegExp(`^(?:${source})$`);
  return BigInt(`0b${paths.map((path) => (regExp.test(path) ? "1" : "0")).join("")}`);
}

/** A pattern, and what a regular expression written apart from the parser says it matches. */
interface Model {
  text: string;
  matched: bigint;
}

async function expectExact(
  models: fc.Arbitrary<Model>,
  addition: (a: string, b: string) => boolean = () => false,
): Promise<void> {
  const sample = (await fc.sample(models, { seed, numRuns: 300 })).map((model) => ({
    ...model,
    pattern: parsePattern(model.text),
  }));
  const answers = new Set<boolean>();
  for (const a of sample) {
    for (const b of sample) {
      const expected =
        (a.matched & b.matched) !== 0n || addition(a.text, b.text) || addition(b.text, a.text);
      answers.add(expected);
      if (meet(a.pattern, b.pattern) !== expected) {
        expect.fail(`${a.text} and ${b.text} should ${expected ? "" : "not "}overlap`);
      }
      if (expected && !keysAgree(a.pattern, b.pattern)) {
        expect.fail(`the index would not find ${a.text} from ${b.text}`);
      }
    }
  }
  expect(answers.size).toBe(2);
}

describe("overlap agrees with trying every path", () => {
  /** Patterns `d/NAME/*.c`, where NAME is made of the keys of `tokens`. */
  function nameModels(
    tokens: Record<string, string>,
    maxLength: number,
    names: readonly string[],
  ): fc.Arbitrary<Model> {
    const valid = names.filter((name) => name !== "." && name !== "..");
    return fc
      .array(fc.constantFrom(...Object.keys(tokens)), { minLength: 1, maxLength })
      .filter((parts) => ![".", "..", "**"].includes(parts.join("")))
      .map((parts) => ({
        text: `d/${parts.join("")}/*.c`,
        matched: matchedBy(parts.map((part) => tokens[part]).join(""), valid),
      }));
  }

  it("for stars, dots and braces in a name", async () => {
    const tokens = { a: "a", B: "b", ".": "\\.", "?": ".", "*": ".*", "{a,bb}": "(a|bb)" };
    // A shortest common name has no more characters than the two patterns spell out.
    await expectExact(nameModels(tokens, 3, sequences(["a", "b", "."], 8, "")));
  });

  it("for classes, and their own spelling", async () => {
    const tokens = {
      a: "a",
      ".": "\\.",
      "]": "\\]",
      "?": ".",
      "*": ".*",
      "[A]": "(a|\\[a\\])",
      "[.]": "(\\.|\\[\\.\\])",
      "[!a]": "([^a]|\\[!a\\])",
    };
    const pieces = ["a", ".", "[", "]", "[a]", "[.]", "[!a]"];
    await expectExact(nameModels(tokens, 2, sequences(pieces, 4, "")));
  });

  it("for folders, depth and anchors", async () => {
    const segments: Record<string, string> = {
      a: "a/",
      b: "b/",
      "a.c": "a\\.c/",
      "*": "[^/]+/",
      "a*": "a[^/]*/",
      "*.c": "[^/]*\\.c/",
      "**": "([^/]+/)*",
    };
    const paths = sequences(["a", "b", "a.c", "b.c"], 6, "/").map((path) => `${path}/`);
    const models = fc
      .record({
        start: fc.constantFrom("", "./", "/"),
        names: fc.array(fc.constantFrom(...Object.keys(segments)), { minLength: 1, maxLength: 3 }),
        end: fc.constantFrom("", "", "/"),
      })
      .map(({ start, names, end }): Model => {
        const body = names.join("/");
        let source = names.map((name) => segments[name]).join("");
        if (start !== "/" && names.length === 1 && body.includes("*")) source = `(.*/)?${source}`;
        if (body.endsWith("**")) source += ".+";
        else if (end === "/" || !body.endsWith(".c")) source += ".*";
        return { text: start + body + end, matched: matchedBy(source, paths) };
      });
    const bare = (text: string): string => text.replace(/^\.?\/|\/$/g, "");
    await expectExact(models, (a, b) => !a.includes("*") && bare(b).startsWith(`${bare(a)}/`));
  });
});

describe("for any text", () => {
  const roots = ["/home/me", "c:/[é]"];
  const piece = fc.constantFrom(
    ...["/", "/", "/", "\\", ".", "..", "./", "*", "**", "?", "[", "]", "!", "-", "{", "}", ","],
    ...["a", "A", ".c", "~", " ", "é", "e\u0301", "ß", "😀", "😁", "\ud83d", "{a,*}", "{/,..}"],
    ...["/home/me", "home", "tmp", "c:", "c:/[É]/", "db://", "Makefile"],
  );
  const text = fc.oneof(
    { arbitrary: fc.string({ unit: piece, maxLength: 8 }), weight: 9 },
    { arbitrary: fc.string({ unit: "binary" }), weight: 1 },
  );

  function accepted(input: string, options: ParseOptions): Pattern | null {
    try {
      return parsePattern(input, options);
    } catch (error) {
      if (error instanceof MailError) return null;
      throw error;
    }
  }

  it("parsing refuses it, or gives text that parses to the same pattern", async () => {
    const property = fc.property(text, fc.boolean(), (input, literal) => {
      const pattern = accepted(input, { roots, literal });
      if (!pattern) return;
      expect(parsePattern(pattern.text, { literal })).toEqual(pattern);
      expect(meet(pattern, pattern)).toBe(true);
      for (const stored of [pattern.text, pattern.key, pattern.head, pattern.tail]) {
        expect(stored.isWellFormed() && !stored.includes("\0")).toBe(true);
      }
    });
    await fc.assert(property, { seed, numRuns: 20_000 });
  });

  it("overlap is symmetric, and the index keys find it", async () => {
    const property = fc.property(text, text, fc.boolean(), (first, second, literal) => {
      const a = accepted(first, { roots });
      const b = accepted(second, { roots, literal });
      if (!a || !b) return true;
      return meet(a, b) === meet(b, a) && (!meet(a, b) || keysAgree(a, b));
    });
    await fc.assert(property, { seed, numRuns: 20_000 });
  });
});
