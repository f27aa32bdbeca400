import type { Query } from "./query.ts";
import { fold, normalized } from "./terms.ts";

const BEFORE = 40;
const LENGTH = 160;
/** Enough to place a snippet. Each more is another comparison at every word of a repetitive text. */
const TERMS_OF_A_PHRASE = 8;
/** No term can start with one of these, so matching never has two ways to go on. */
const GAP = String.raw`[^\p{L}\p{N}\p{Extended_Pictographic}]{0,8}`;
/** Only a Latin word has edges to look for: other scripts run their words together. */
const EDGE = "(?:(?<![a-z0-9])|(?![a-z0-9]))";

/** Patterns for where a snippet should be, best first. */
export type Finder = readonly RegExp[];

/** Looks for the query's words as they were typed, and then for words that start like them. */
export function phraseFinder({ phrases, starts }: Pick<Query, "phrases" | "starts">): Finder {
  const sources = phrases.map((terms) =>
    terms
      .slice(0, TERMS_OF_A_PHRASE)
      .map((term) => term.replaceAll("+", "\\+"))
      .join(GAP),
  );
  const anyOf = (words: string[]): string => `${EDGE}(?:${[...new Set(words)].join("|")})`;
  return [new RegExp(anyOf(sources) + EDGE, "u"), new RegExp(anyOf([...sources, ...starts]), "u")];
}

/** One line around the first match in any of the texts, or else the start of the first text. */
export function snippetOf(texts: readonly string[], finder: Finder): string {
  for (const text of texts) {
    const composed = normalized(text, "NFC");
    const plain = foldInPlace(composed);
    for (const pattern of finder) {
      const at = plain.search(pattern);
      if (at >= 0) return excerpt(composed, Math.max(0, at - BEFORE));
    }
  }
  return excerpt(texts.find(Boolean) ?? "", 0);
}

const folded = new Map<string, string>();

function foldCharacter(character: string): string {
  let plain = folded.get(character);
  if (plain === undefined) {
    plain = fold(character)[0] ?? character;
    folded.set(character, plain);
  }
  return plain;
}

/** Folds only where that keeps the length, so that positions carry over to the original. */
function foldInPlace(text: string): string {
  return text.replace(/[\u00c0-\u052f\u1e00-\u1fff]/g, foldCharacter).toLowerCase();
}

function excerpt(text: string, start: number): string {
  const end = start + LENGTH;
  // The cut may fall inside a surrogate pair.
  const line = text
    .slice(start, end)
    .replace(/\p{Cs}/gu, "")
    .replace(/\s+/g, " ")
    .trim();
  return `${start > 0 ? "…" : ""}${line}${end < text.length ? "…" : ""}`;
}
