import { globSync } from "node:fs";
import { homedir } from "node:os";
import { basename } from "node:path";
import { forEachChild, type SyntaxNode, type Word, type WordPart } from "unbash";

/** Stands for a word that only the shell can work out, such as `$FILES` or `$(ls)`. */
export const UNKNOWN = "\0";

/** Braces multiply, so a short word could stand for millions. */
const MOST_SPELLINGS = 100;

interface Spelling {
  text: string;
  /** The same as a pattern, in which quoted characters match only themselves. */
  pattern: string;
}

function isExpanded(node: SyntaxNode): boolean {
  let found = /(Simple|Parameter|Command|Arithmetic)Expansion|ProcessSubstitution/.test(node.type);
  if (!found) forEachChild(node, (child) => (found ||= isExpanded(child)));
  return found;
}

function withHome(word: Word, text: string): string {
  return /^~(\/|$)/.test(word.text) ? homedir() + text.slice(1) : text;
}

export function textOf(word: Word): string {
  return isExpanded(word) ? UNKNOWN : withHome(word, word.value);
}

function plainTextOf(part: WordPart): string {
  if (part.type === "DoubleQuoted") return part.parts.map(plainTextOf).join("");
  return "value" in part ? part.value : part.text;
}

function spellingsOf(part: WordPart): Spelling[] {
  const text = plainTextOf(part);
  if (part.type === "Glob") return [{ text, pattern: text }];
  if (part.type !== "BraceExpansion") return [{ text, pattern: text.replace(/[*?[]/g, "[$&]") }];
  const choices = text.slice(1, -1).split(",");
  return choices.map((choice) => ({ text: choice, pattern: choice }));
}

/** What the shell makes of a word in this folder, once it has expanded braces and wildcards. */
export function expand(word: Word, folder: string): string[] {
  if (!word.parts || isExpanded(word)) return [textOf(word)];
  let spellings: Spelling[] = [{ text: "", pattern: "" }];
  for (const endings of word.parts.map(spellingsOf)) {
    const longer = spellings.flatMap(({ text, pattern }) =>
      endings.map((end) => ({ text: text + end.text, pattern: pattern + end.pattern })),
    );
    spellings = longer.slice(0, MOST_SPELLINGS);
  }
  const hasWildcard = word.parts.some(
    ({ type, text }) => type === "Glob" || (type === "BraceExpansion" && /[*?]/.test(text)),
  );
  const exclude = (path: string): boolean => basename(path) === "node_modules";
  return spellings.flatMap(({ text, pattern }) => {
    const found = hasWildcard ? globSync(withHome(word, pattern), { cwd: folder, exclude }) : [];
    return found.length > 0 ? found.sort() : withHome(word, text);
  });
}
