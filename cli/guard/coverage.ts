import { fold } from "../../glob/fold.ts";
import { overlaps } from "../../glob/overlap.ts";
import { type Pattern, parsePattern } from "../../glob/pattern.ts";
import { GLOBSTAR, isPlain } from "../../glob/segment.ts";

interface Entry {
  pattern: Pattern;
  /** A file that it covers has one of these in its folded name. */
  clues: string[];
  covered: string[];
}

/** The longest plain text of each alternative. Looking for it costs far less than parsing a file's name. */
function cluesOf({ alternatives }: Pattern): string[] {
  return alternatives.map(({ segments }) =>
    segments
      .flatMap((segment) => (segment === GLOBSTAR ? [] : isPlain(segment) ? segment : segment.runs))
      .reduce((longest, run) => (run.length > longest.length ? run : longest), ""),
  );
}

/** The files that each pattern covers. It is the server's own matcher, run where the files are. */
export function coverage(patterns: string[], files: string[]): string[][] {
  const names = new Set(files);
  const entries: Entry[] = [];
  const result = patterns.map((text) => {
    // Most reservations name one file, and parsing thousands of them would take most of the time.
    if (names.has(text) && /\.\w+$/.test(text) && !/[*?[{\\]/.test(text)) return [text];
    const covered: string[] = [];
    const pattern = parsePattern(text);
    entries.push({ pattern, clues: cluesOf(pattern), covered });
    return covered;
  });
  const byHead = Map.groupBy(entries, ({ pattern }) => pattern.head);
  const headLengths = [...new Set(byHead.keys().map((head) => head.length))];
  const budget = { steps: Infinity };
  for (const file of entries.length > 0 ? files : []) {
    let parsed: Pattern | undefined;
    const start = `${fold(file)}/`;
    const compare = ({ pattern, clues, covered }: Entry): void => {
      if (!clues.some((clue) => start.includes(clue))) return;
      parsed ??= parsePattern(file, { literal: true });
      if (overlaps(pattern, parsed, budget)) covered.push(file);
    };
    // A backslash may also be a slash, so such a name has more than one start.
    if (file.includes("\\")) {
      entries.forEach(compare);
      continue;
    }
    for (const length of headLengths) {
      if (length <= start.length) byHead.get(start.slice(0, length))?.forEach(compare);
    }
  }
  return result;
}
