import { stemOf } from "./terms.ts";

/**
 * Forms of one word that a stemmer keeps apart. Each line's words find each other. A form that is
 * also another word, such as "left" or "bit", is not listed.
 */
const FAMILIES = `decide decision
  choose chose chosen choice
  conclude conclusion
  agree agreement
  fail failure
  resolve resolution
  solve solution
  deliver delivery
  recover recovery
  verify verification
  break broke broken
  freeze froze frozen
  write wrote written
  rewrite rewrote rewritten
  build built
  rebuild rebuilt
  begin began begun
  catch caught
  find found
  forget forgot forgotten
  hang hung
  hide hid hidden
  hold held
  keep kept
  lose lost
  make made
  run ran
  send sent
  take took taken
  throw threw thrown
  undo undid undone
  child children
  index indices`;

const familyByStem = new Map(
  FAMILIES.split("\n").flatMap((line) => {
    const family = new Map(
      line
        .trim()
        .split(" ")
        .map((word) => [stemOf(word), word]),
    );
    return [...family.keys()].map((stem) => [stem, [...family.values()]] as const);
  }),
);

/** The word, and one word for each other stem that its forms have. */
export function formsOf(word: string): string[] {
  const stem = stemOf(word);
  return [word, ...(familyByStem.get(stem) ?? []).filter((form) => stemOf(form) !== stem)];
}
