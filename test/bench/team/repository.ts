// The made-up repository of the team benchmark. Every line is a key and some words, as in
// "12: t0abc". An edit adds a word of its own, so a lost edit shows, and any conflict can be settled.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { linesOf } from "../../support/line-edits.ts";
import type { Random } from "../random.ts";

const [FILES, LINES, FUNCTIONS] = [30, 120, 10];

export const API = "api.txt";

/** Adds `word` to the lines with these keys. In the API's file, that renames a function. */
export interface LineChange {
  path: string;
  keys: string[];
  word: string;
}

/** What an agent is asked to do. A call or a migration is a new file, named by `word`. */
export interface Task {
  word: string;
  lines: LineChange[];
  callOf?: string;
  hasMigration: boolean;
}

const range = (length: number, from = 0) => Array.from({ length }, (_, at) => from + at);
const textOf = (lines: string[]) => lines.map((line) => `${line}\n`).join("");
const keyOf = (line: string) => line.split(" ")[0];

/** The check fails if two migrations share a number, or a call names no function. */
export function startingFiles(checkSeconds: number): Record<string, string> {
  const functions = range(FUNCTIONS).flatMap((n) => [`f${n}:`, `a${n}:`, `b${n}:`]);
  return {
    ...Object.fromEntries(
      range(FILES).map((n) => [`src/${n}.txt`, textOf(range(LINES).map((at) => `${at}:`))]),
    ),
    [API]: textOf(functions),
    "calls/first.txt": "f0:\n",
    "migrations/0001_first.sql": "first\n",
    ".agent-mail.toml": 'check = "sh check.sh"\n',
    "check.sh": `echo >> "$CHECKS_RUN"
sleep \${CHECK_SECONDS-${checkSeconds}}
! ls migrations | cut -c1-4 | uniq -d | grep . && ! cat calls/* | grep -vxFf ${API}\n`,
  };
}

export function lineChangeFrom(random: Random): LineChange {
  // As in real projects, a few files get most of the changes.
  const path = `src/${Math.floor(random.fraction() ** 2 * FILES)}.txt`;
  const keys = range(1 + random.below(6), random.below(LINES - 6)).map((at) => `${at}:`);
  return { path, keys, word: random.token() };
}

export function taskFrom(random: Random): Task {
  const lines = range(1 + random.below(3)).map(() => lineChangeFrom(random));
  const [word, name, kind] = [random.token(), `f${random.below(FUNCTIONS)}:`, random.fraction()];
  if (kind < 0.05) lines.push({ path: API, keys: [name], word });
  const callOf = kind >= 0.05 && kind < 0.2 ? name : undefined;
  return { word, lines, callOf, hasMigration: kind >= 0.9 };
}

export function changed(text: string, { keys, word }: LineChange): string {
  return textOf(
    linesOf(text).map((line) => (keys.includes(keyOf(line)) ? `${line} ${word}` : line)),
  );
}

/** Settles a file's conflicts by keeping both sides' words. */
export function resolved(text: string): string {
  const lines = linesOf(text).filter((line) => !/^[<|=>]{7}/.test(line));
  const joined = (same: string[]) =>
    [...new Set(same.flatMap((line) => line.split(" ")))].join(" ");
  return textOf(Array.from(Map.groupBy(lines, keyOf).values(), joined));
}

export function definitionOf(top: string, key: string): string {
  return `${linesOf(readFileSync(join(top, API), "utf8")).find((line) => keyOf(line) === key)}\n`;
}

/** The calls that name no function, each with the text that it should have. */
export function staleCalls(top: string): [path: string, text: string][] {
  return readdirSync(join(top, "calls")).flatMap((name) => {
    const text = readFileSync(join(top, "calls", name), "utf8");
    const right = definitionOf(top, keyOf(resolved(text).trim()));
    return text === right ? [] : [[`calls/${name}`, right]];
  });
}

export function migrationsIn(top: string): string[] {
  return readdirSync(join(top, "migrations")).sort();
}

export function nextNumber(top: string): string {
  return String(Number.parseInt(migrationsIn(top).at(-1), 10) + 1).padStart(4, "0");
}

/** Whether another copy of the file has words, on or beside these lines, that this one lacks. */
export function meets({ path, keys }: LineChange, top: string, otherText: string): boolean {
  const own = linesOf(resolved(readFileSync(join(top, path), "utf8")));
  const theirs = linesOf(resolved(otherText));
  const [first, last] = [keys[0], keys.at(-1)].map((key) => own.findIndex((l) => keyOf(l) === key));
  const lacks = (at: number) => theirs[at]?.split(" ").some((word) => !own[at].includes(word));
  return range(last - first + 3, first - 1).some(lacks);
}

/** How many of these tasks' edits the checkout does not have. */
export function missingFrom(top: string, tasks: Task[]): number {
  const has = ({ path, keys, word }: LineChange) =>
    linesOf(readFileSync(join(top, path), "utf8")).filter(
      (line) => keys.includes(keyOf(line)) && line.includes(word),
    ).length === keys.length;
  return tasks
    .flatMap(({ word, lines, callOf, hasMigration }) => [
      ...lines.map(has),
      !callOf || existsSync(join(top, `calls/${word}.txt`)),
      !hasMigration || migrationsIn(top).some((name) => name.includes(word)),
    ])
    .filter((isThere) => !isThere).length;
}

export function rewrite(file: string, change: (text: string) => string): void {
  writeFileSync(file, change(existsSync(file) ? readFileSync(file, "utf8") : ""));
}
