import { quoted } from "../contract/errors.ts";
import { enforceLimit } from "../contract/limits.ts";

/**
 * Every spelling that the `{a,b}` groups in `text` stand for. Braces that have no partner or no
 * comma are plain text, as in the file name `{{project}}.md`.
 */
export function expandBraces(text: string): string[] {
  if (!text.includes("{")) return [text];
  const groups = findGroups(text);
  const subject = `Pattern ${quoted(text)}`;

  function expand(start: number, end: number): string[] {
    let spellings = [""];
    let plainFrom = start;
    for (let at = start; at < end; at++) {
      const optionEnds = groups.get(at);
      if (!optionEnds) continue;
      const before = text.slice(plainFrom, at);
      const options: string[] = [];
      for (const optionEnd of optionEnds) {
        options.push(...expand(at + 1, optionEnd));
        enforceLimit("brace_alternatives", spellings.length * options.length, subject);
        at = optionEnd;
      }
      spellings = spellings.flatMap((left) => options.map((option) => left + before + option));
      plainFrom = at + 1;
    }
    const after = text.slice(plainFrom, end);
    return spellings.map((left) => left + after);
  }

  return expand(0, text.length);
}

/** Maps the position of each group's `{` to the positions of its commas and its `}`. */
function findGroups(text: string): Map<number, number[]> {
  const groups = new Map<number, number[]>();
  const open: { start: number; commas: number[] }[] = [];
  for (let at = 0; at < text.length; at++) {
    if (text[at] === "{") open.push({ start: at, commas: [] });
    else if (text[at] === ",") open.at(-1)?.commas.push(at);
    else if (text[at] === "}") {
      const group = open.pop();
      if (group?.commas.length) groups.set(group.start, [...group.commas, at]);
    }
  }
  return groups;
}
