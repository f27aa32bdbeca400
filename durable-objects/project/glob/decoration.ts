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
  { shape: /^(.+?)(?::L?|#L)\d+(?:[-–:,C]L?\d+)*:?$/, called: "line numbers after it" },
  { shape: /^(.+\.\w+)\(\d+(?:, ?\d+)?\)$/, called: "line numbers after it" },
  { shape: /^(.+?\.\w+)(?:::?|#)[\w.:$-]+(?:\(\))?$/, called: "a name from the code after it" },
  { shape: /^(.+\.\w+) \([^()/]*\)$/, called: "a remark after it" },
  { shape: /^(.+\.\w+)[,;:]$/, called: "punctuation after it" },
];

/** Several paths in one string. A comma in braces is a glob's. */
const SEVERAL = /^[^{]*\.\w+(?:[,;] ?| |\n)[^\s,;]*[\w*]\.\w+(?:$|[,;\s])|^[^{]*\*, ?\S/;

/** The outermost decoration, and the path without it. With `./` in front, a name has none. */
export function decorationOf(path: string): { called: string; bare: string } | undefined {
  if (path.startsWith("./") || /^(?!file:)[a-z][a-z0-9+.-]+:\/\//i.test(path)) return undefined;
  for (const { shape, called } of DECORATIONS) {
    const bare = shape.exec(path)?.[1];
    if (bare !== undefined) return { called, bare };
  }
  return undefined;
}

export function looksLikeSeveral(path: string): boolean {
  return !/^(\.\/|[a-z][a-z0-9+.-]+:\/\/)/i.test(path) && SEVERAL.test(path);
}
