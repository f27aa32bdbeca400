import * as fc from "fast-check";
import { expect, it } from "vitest";
import { parse } from "yaml";
import {
  agentPath,
  formatMessageFile,
  logPath,
  logPathsAmong,
  messagePath,
  parseMessageFile,
  reservationPath,
} from "../../git/archive-format.ts";

const awkward = [
  "\0",
  "\r\n",
  "\n---\n\n",
  "---",
  "\u2028",
  "\u0085",
  "\ufeff",
  "\x7f",
  ": #",
  '"',
];
const text = fc.string({
  unit: fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom(...awkward)),
});
const json = fc.oneof(text, fc.jsonValue({ stringUnit: "binary" })).map(asStored);
const messageFile = fc.record({
  frontMatter: fc.dictionary(fc.oneof(fc.constant("subject"), text), json, { minKeys: 1 }),
  body: text,
});

function asStored(value) {
  return JSON.parse(JSON.stringify(value));
}

it("reads back any message file exactly", () => {
  const property = fc.property(messageFile, (file) => {
    expect(parseMessageFile(formatMessageFile(file))).toEqual(file);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

it("writes front matter that a YAML parser reads as the same values", () => {
  const property = fc.property(messageFile, (file) => {
    const [, block] = formatMessageFile(file).split(/^---$/m);
    expect(block).not.toMatch(/[^\P{Cc}\n]|[\u2028\u2029\ufeff]/u);
    expect(parse(block)).toEqual(file.frontMatter);
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
});

it.each(["", "Body", "---\nid: 1\n", "---\nid 1\n---\n\n", "---\nid: one\n---\n\n"])(
  "refuses the message file %j",
  (file) => expect(() => parseMessageFile(file)).toThrow(SyntaxError),
);

it("makes a short, plain path of any title", () => {
  const hostile = fc.constantFrom("CON", "nul.txt", "../..", ".git", "a.", "a ", "ﷺ".repeat(99));
  const property = fc.property(fc.nat(), fc.oneof(hostile, text), (id, title) => {
    const paths = [messagePath({ id, subject: title }), agentPath(id, title)];
    for (const path of [...paths, reservationPath(id, title)]) {
      expect(path).toMatch(/^[a-z]+(\/\d+)+(-[a-z0-9-]{1,40})?\.(md|json)$/);
    }
  });
  fc.assert(property, { seed: 5, numRuns: 500 });
  expect(messagePath({ id: 1234, subject: "Re: Café plan!" })).toBe(
    "messages/00/00/12/1234-re-cafe-plan.md",
  );
});

it("finds the log files of a clone, in order", () => {
  const paths = [1, 100, 12_345, 99_999_999, 100_000_000].map(logPath);

  expect(logPathsAmong(["README.md", "log/00", ...paths.toReversed()])).toEqual(paths);
});
