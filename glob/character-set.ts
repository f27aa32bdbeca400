/** Code points from `low` to `high`, both included. */
interface Range {
  low: number;
  high: number;
}

/** Ranges in rising order, with no code point in two of them. */
export type CharacterSet = readonly Range[];

const LAST_CODE_POINT = 0x10ffff;
const DOT = 0x2e;
const CAPITALS: Range = { low: 0x41, high: 0x5a };
const TO_LOWER_CASE = 0x20;

/** What a folded name can hold: anything but NUL, `/`, `A-Z` and surrogates. */
export const ANY_CHARACTER: CharacterSet = complement([
  { low: 0, high: 0 },
  { low: 0x2f, high: 0x2f },
  CAPITALS,
  { low: 0xd800, high: 0xdfff },
]);

export function only(character: string): CharacterSet {
  const code = character.codePointAt(0) ?? 0;
  return [{ low: code, high: code }];
}

/** The characters that a folded `[a-z]`, `[!a-z]` or `[^a-z]` matches. */
export function parseClass(text: string): CharacterSet {
  const negated = text[1] === "!" || text[1] === "^";
  const members = [...text.slice(negated ? 2 : 1, -1)];
  const ranges: Range[] = [];
  for (let at = 0; at < members.length; at++) {
    const low = members[at]?.codePointAt(0) ?? 0;
    if (members[at + 1] === "-" && at + 2 < members.length) at += 2;
    const high = members[at]?.codePointAt(0) ?? 0;
    if (low <= high) ranges.push({ low, high });
    // Folding has changed only the ends of a range, and `[@-_]` holds capitals between them.
    if (low < CAPITALS.low && high > CAPITALS.high) {
      ranges.push({ low: CAPITALS.low + TO_LOWER_CASE, high: CAPITALS.high + TO_LOWER_CASE });
    }
  }
  const excluded = negated ? ranges : complement(ranges);
  return complement([...excluded, ...complement(ANY_CHARACTER)]);
}

/** What two sets have in common. A dot is set apart because `.` and `..` are not names. */
export function sharedCharacter(a: CharacterSet, b: CharacterSet): "none" | "dot" | "other" {
  let shared: "none" | "dot" = "none";
  let i = 0;
  let j = 0;
  while (i < a.length && j < b.length) {
    const x = a[i];
    const y = b[j];
    if (!x || !y) break;
    const low = Math.max(x.low, y.low);
    const high = Math.min(x.high, y.high);
    if (low === DOT && high === DOT) shared = "dot";
    else if (low <= high) return "other";
    if (x.high < y.high) i++;
    else j++;
  }
  return shared;
}

/** The code points in none of `ranges`, which may overlap and come in any order. */
function complement(ranges: readonly Range[]): Range[] {
  const gaps: Range[] = [];
  let next = 0;
  for (const { low, high } of ranges.toSorted((a, b) => a.low - b.low)) {
    if (low > next) gaps.push({ low: next, high: low - 1 });
    next = Math.max(next, high + 1);
  }
  if (next <= LAST_CODE_POINT) gaps.push({ low: next, high: LAST_CODE_POINT });
  return gaps;
}
