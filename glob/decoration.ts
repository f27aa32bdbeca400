// Models add things to a path that are no part of the file's name. Reserved as written, such a
// path would protect nothing. The command takes them off, and the server refuses them.

interface Decoration {
  /** Its first group is the path within. */
  shape: RegExp;
  called: string;
}

const DECORATIONS: readonly Decoration[] = [
  { shape: /^(?=\s|.*\s$)\s*(\S(?:.*\S)?)\s*$/s, called: "spaces around it" },
  { shape: /^[`'"<](.+)[`'">]$/, called: "quotes around it" },
  { shape: /^\[[^\]]*\]\((.+)\)$/, called: "a Markdown link around it" },
  { shape: /^file:\/\/(?:localhost)?(?:\/(?=[a-z]:))?(.+)$/i, called: "file:// in front" },
  { shape: /^@(.+)$/, called: "an @ in front" },
  { shape: /^[-*] (\S.*)$/, called: "a bullet in front" },
  { shape: /^(.+?)(?::L?|#L)\d+(?:[-–:,C]L?\d+){0,7}:?$/, called: "line numbers after it" },
  { shape: /^(.+\.\w+)\(\d+(?:, ?\d+)?\)$/, called: "line numbers after it" },
  {
    shape: /^(.+?\.\w+)(?:::?|#)[\w.:$-]{1,100}(?:\(\))?$/,
    called: "a name from the code after it",
  },
  { shape: /^(.+\.\w+) \([^()/]*\)$/, called: "a remark after it" },
  { shape: /^(.+\.\w+)[,;:]$/, called: "punctuation after it" },
];

/** A real name that only looks decorated, or a resource, which is any text. */
const AS_WRITTEN = /^(\.\/|(?!file:)[a-z][a-z0-9+.-]+:\/\/)/i;

/** The outermost decoration, and the path without it. With `./` in front, a name has none. */
export function decorationOf(path: string): { called: string; bare: string } | undefined {
  if (AS_WRITTEN.test(path)) return undefined;
  for (const { shape, called } of DECORATIONS) {
    const bare = shape.exec(path)?.[1];
    if (bare !== undefined) return { called, bare };
  }
  return undefined;
}

/** Whether one string holds a list, such as `a.ts, b.ts`. A comma in braces is a glob's. */
export function looksLikeSeveral(path: string): boolean {
  if (AS_WRITTEN.test(path) || path.includes("{")) return false;
  return path.split(/[,;\s]+/).filter((part) => /(\.[a-z]\w{0,5}|\*)$/i.test(part)).length > 1;
}
