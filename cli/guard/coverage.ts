import { fold } from "../../durable-objects/project/glob/fold.ts";
import { overlaps } from "../../durable-objects/project/glob/overlap.ts";
import { type Pattern, parsePattern } from "../../durable-objects/project/glob/pattern.ts";

/** The files that each pattern covers. It is the server's own matcher, run where the files are. */
export function coverage(patterns: string[], files: string[]): string[][] {
  const entries = patterns.map((text) => ({ pattern: parsePattern(text), files: [] as string[] }));
  const byHead = Map.groupBy(entries, ({ pattern }) => pattern.head);
  const headLengths = [...new Set([...byHead.keys()].map((head) => head.length))];
  const budget = { steps: Infinity };
  for (const file of files) {
    const start = `${fold(file)}/`;
    // A backslash may also be a slash, so such a name has more than one start.
    const near = file.includes("\\")
      ? entries
      : headLengths.flatMap((n) => (n <= start.length && byHead.get(start.slice(0, n))) || []);
    let parsed: Pattern | undefined;
    for (const entry of near) {
      parsed ??= parsePattern(file, { literal: true });
      if (overlaps(entry.pattern, parsed, budget)) entry.files.push(file);
    }
  }
  return entries.map((entry) => entry.files);
}
