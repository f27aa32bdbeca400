import type { Query } from "./query.ts";
import { fold, normalized, stemOf } from "./terms.ts";

const BEFORE = 40;
const LENGTH = 160;
/** Enough to place a snippet. Each more is another comparison at every word of a repetitive text. */
const TERMS_OF_A_PHRASE = 8;
/** No term can start with one of these, so matching never has two ways to go on. */
const GAP = String.raw`[^\p{L}\p{N}\p{Extended_Pictographic}]{0,8}`;

/** Gives the first place where a folded text has what the query asks for, or -1. */
export type Finder = (text: string) => number;

export function phraseFinder({ phrases, starts }: Pick<Query, "phrases" | "starts">): Finder {
  const sources = phrases.map((terms) =>
    terms
      .slice(0, TERMS_OF_A_PHRASE)
      .map((term) => term.replaceAll("+", "\\+"))
      .join(GAP),
  );
  const phrase = [...new Set(sources)].join("|") || "(?!)";
  const start = [...new Set(starts.values())].join("|") || "(?!)";
  // Only a Latin word has a start to look for: other scripts run their words together.
  const pattern = new RegExp(
    `(?:(?<![a-z0-9])|(?![a-z0-9]))(?:${phrase}|(?<word>(?:${start})[a-z0-9]*))`,
    "gu",
  );
  // "cardinal" starts like "card", and is no form of it.
  const isWanted = ({ groups }: RegExpExecArray): boolean =>
    groups?.word === undefined || starts.has(stemOf(groups.word));
  return (text) => text.matchAll(pattern).find(isWanted)?.index ?? -1;
}

/** One line around the first match in any of the texts, or else the start of the first text. */
export function snippetOf(texts: readonly string[], finder: Finder): string {
  for (const text of texts) {
    const composed = normalized(text, "NFC");
    const at = finder(foldInPlace(composed));
    if (at >= 0) return excerpt(composed, Math.max(0, at - BEFORE));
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
