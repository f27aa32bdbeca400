import { createHash } from "node:crypto";
import { stem } from "porter2";

/**
 * Text becomes search terms here and not in FTS5's tokenizer, for two reasons. Scripts written
 * without spaces need a term per character. And each term is tagged with its workspace, so that
 * one tenant's lookups and prefix scans don't walk another's entries.
 */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
/** `c++` and `f#` are words of their own. `count++` is still `count`. */
const LANGUAGE = String.raw`[a-z](?:\+\+|#(?![a-z]))`;
const LETTER = String.raw`[\p{L}\p{N}]`;
const SPACED = `[${LETTER}--[${UNSPACED}]]`;
const TERM = new RegExp(
  String.raw`${LANGUAGE}|${SPACED}[${SPACED}[\p{M}--\p{Variation_Selector}]]*|${LETTER}\p{M}*|\p{Extended_Pictographic}`,
  "gv",
);
const ASCII_TERM = new RegExp(`${LANGUAGE}|[a-z0-9]+`, "g");
/** Anything but ASCII and the dashes, quotes and arrows of English prose, which only part words. */
const NOT_PLAIN = /[\u0080-\u200f\u2028-\u218f\u2194-\uffff]/;
const ACCENTS = /[\u0300-\u036f]/g;
const PILE_OF_MARKS = /(\p{M}{30})\p{M}+/gu;

/** Normalizing is quadratic in a run of marks. No language puts more than 30 on a letter. */
export function normalized(text: string, form: "NFC" | "NFD"): string {
  return text.replace(PILE_OF_MARKS, "$1").normalize(form);
}

/** Drops case and accents. */
export function fold(text: string): string {
  const lower = text.toLowerCase().replaceAll("ς", "σ");
  return normalized(lower, "NFD").replace(ACCENTS, "").normalize();
}

export function termsOf(text: string): string[] {
  const terms = NOT_PLAIN.test(text)
    ? fold(text).match(TERM)
    : text.toLowerCase().match(ASCII_TERM);
  return terms ?? [];
}

/**
 * Four characters keep the terms of the largest message in any language within D1's 2 MB row.
 * Two workspaces may share a tag, so a search also checks each row's workspace.
 */
export function tagOf(workspace: string): string {
  const hash = createHash("sha256").update(workspace).digest().readUInt32BE();
  return (hash % 36 ** 4).toString(36).padStart(4, "0");
}

export function tagged(tag: string, terms: readonly string[]): string {
  return terms.length ? tag + terms.join(` ${tag}`) : "";
}

const ENGLISH_WORD = /^[a-z]{3,30}$/;

/** What a word's forms share: "migrat" for "migration" and "migrated". Anything else is its own stem. */
export function stemOf(term: string): string {
  return ENGLISH_WORD.test(term) ? stem(term) : term;
}

// No word starts with "~" or "=", so the terms below can't be matched by accident or by a prefix.

/** Stands for each word that has this stem and is not the stem itself. */
export function formsTerm(stem: string): string {
  return `~${stem}`;
}

/** The terms in their order, for phrases, and then each stem once. */
export function withStems(terms: readonly string[]): string[] {
  const forms = new Set<string>();
  for (const term of new Set(terms)) {
    const stem = stemOf(term);
    if (stem !== term) forms.add(formsTerm(stem));
  }
  return [...terms, ...forms];
}

export const FILTERS = ["from", "to", "thread", "topic", "type"] as const;
export type Filter = (typeof FILTERS)[number];

/** Every message has this term. */
export const ANY_MESSAGE = "=";

/** One term for a field's whole value, in any case. Whatever would split it is written as its code. */
export function fieldTerm(field: Filter | "time", value: string): string {
  const code = (character: string): string => `~${character.charCodeAt(0).toString(36)}~`;
  return `=${field}=${value.toLowerCase().replace(/[^a-z0-9]/g, code)}`;
}
