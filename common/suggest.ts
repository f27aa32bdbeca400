import { distance } from "fastest-levenshtein";

/** Up to three of `known` that `typed` is plausibly a slip for, nearest first. */
export function nearNames(typed: string, known: Iterable<string>): string[] {
  return byDistance(typed, known)
    .filter(({ name, edits }) => edits <= editsAllowed(name) || contains(name, typed))
    .slice(0, 3)
    .map(({ name }) => name);
}

/** A sentence to append to an error, or nothing. */
export function didYouMean(names: readonly string[]): string {
  return names.length ? ` Did you mean ${names.map((name) => `'${name}'`).join(" or ")}?` : "";
}

function byDistance(typed: string, known: Iterable<string>): { name: string; edits: number }[] {
  const folded = typed.slice(0, 128).toLowerCase();
  return Array.from(known, (name) => ({ name, edits: distance(folded, name.toLowerCase()) })).sort(
    (a, b) => a.edits - b.edits,
  );
}

/** A name that shares no letter with what was typed is no slip, however short it is. */
function editsAllowed({ length }: string): number {
  return Math.min(Math.max(2, length / 3), length - 1);
}

function contains(name: string, typed: string): boolean {
  return typed.length >= 4 && name.toLowerCase().includes(typed.toLowerCase());
}
