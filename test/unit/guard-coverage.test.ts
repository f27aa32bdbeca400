import * as fc from "fast-check";
import { expect, it } from "vitest";
import { coverage } from "../../cli/guard/coverage.ts";
import { MailError } from "../../contract/errors.ts";
import { overlaps } from "../../glob/overlap.ts";
import { type Pattern, parsePattern } from "../../glob/pattern.ts";

const NAME_PARTS = [
  "a",
  "B",
  "k",
  "\u212a",
  "é",
  "e\u0301",
  ".a",
  "[a]",
  "{a}",
  "(",
  "+",
  "!",
  "\\",
];
const GLOB_PARTS = [
  "/",
  "/",
  "*",
  "**",
  "?",
  "[ab]",
  "{a,k/b}",
  "{,a}",
  "{.,a}",
  "{",
  "}",
  "]",
  ".",
  "..",
];

function textOf(parts: string[], maxLength: number): fc.Arbitrary<string> {
  return fc.string({ unit: fc.constantFrom(...parts), minLength: 1, maxLength });
}

function accepted(text: string): Pattern | undefined {
  try {
    return parsePattern(text);
  } catch (error) {
    if (error instanceof MailError) return undefined;
    throw error;
  }
}

it("finds the files that the server finds covered", async () => {
  const path = fc.array(textOf(NAME_PARTS, 2), { minLength: 1, maxLength: 3 });
  const sampled = await fc.sample(path, { numRuns: 100, seed: 1 });
  const files = sampled.map((names) => parsePattern(names.join("/"), { literal: true }));
  const names = files.map((file) => file.text);
  let covered = 0;
  const keepsCovered = fc.property(textOf([...NAME_PARTS, ...GLOB_PARTS], 6), (text) => {
    const pattern = accepted(text);
    if (!pattern) return;
    const paths = files
      .filter((file) => overlaps(pattern, file, { steps: Infinity }))
      .map((file) => file.text);
    covered += paths.length;
    // A pattern that is a file's very name is not also matched to that name in another case.
    const [found] = coverage([pattern.text], names);
    expect(paths.includes(pattern.text) ? [paths, [pattern.text]] : [paths]).toContainEqual(found);
  });
  await fc.assert(keepsCovered, { numRuns: 1500, seed: 1 });
  expect(covered).toBeGreaterThan(500);
});

it("gives each pattern its own files", () => {
  const paths = ["SRC/api/a.ts", "src/web/a.ts", "db/one.sql", "docs/a.md", "README.md"];
  expect(coverage(["src/api/*.{ts,js}", "*.sql", "/README.md"], paths)).toEqual([
    ["SRC/api/a.ts"],
    ["db/one.sql"],
    ["README.md"],
  ]);
});
