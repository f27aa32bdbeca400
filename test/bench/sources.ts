import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type LineEdit, linesOf } from "../support/line-edits.ts";
import type { Random } from "./random.ts";

const ROOT = join(import.meta.dirname, "../..");

/** Some of this project's own source files, of 80 lines or more, by their paths. */
export function sourceFiles(random: Random, count: number): Record<string, string> {
  const all = globSync("{cli,contract,durable-objects,web,worker}/**/*.{ts,tsx,css}", { cwd: ROOT })
    .sort()
    .map((path) => ({ path, text: readFileSync(join(ROOT, path), "utf8"), at: random.fraction() }))
    .filter(({ text }) => linesOf(text).length >= 80)
    .sort((a, b) => a.at - b.at);
  return Object.fromEntries(all.slice(0, count).map(({ path, text }) => [path, text]));
}

/**
 * Rewrites, adds or deletes 1 to 6 lines. Added lines are copied from the file itself, braces and
 * blank lines too, so that a diff has more than one place to put them, as with real code.
 */
export function seededEdit(random: Random, text: string, near?: number): LineEdit {
  const lines = linesOf(text);
  const size = 1 + random.below(6);
  const wanted = near === undefined ? random.below(lines.length) : near + random.below(21) - 10;
  const at = Math.max(0, Math.min(wanted, lines.length - size));
  const reworded = (from: number) =>
    lines.slice(from, from + size).map((line) => line.replace(/\w{3,}/, random.token()));
  const kind = random.fraction();
  if (kind < 0.15) return { at, removed: size, added: [] };
  if (kind < 0.5) return { at, removed: 0, added: reworded(random.below(lines.length - size)) };
  const [first, ...rest] = reworded(at);
  return { at, removed: size, added: [`${first} // ${random.token()}`, ...rest] };
}
