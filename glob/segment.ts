/** `**`: any number of names, or none. */
export const GLOBSTAR = Symbol("**");

/** A name with wildcards in it: `runs[0] + wildcards[0] + runs[1] + …`. */
export interface WildName {
  /** The plain text before, between and after the wildcards. A run may be empty. */
  runs: string[];
  /** Each is `*`, `?` or a whole `[class]`. */
  wildcards: string[];
  length: number;
}

/** A string is a plain name, whatever characters it has. */
export type Name = string | WildName;
export type Segment = Name | typeof GLOBSTAR;

export const ANY_NAME: WildName = { runs: ["", ""], wildcards: ["*"], length: 1 };

const MAYBE_WILD = /[*?[]/;

// Names that are also common for folders (`changelog`, `authors`, `build`) don't belong here.
const WELL_KNOWN_FILES: ReadonlySet<string> = new Set(
  `brewfile codeowners containerfile copying dockerfile gemfile jenkinsfile justfile licence license
   makefile pipfile procfile rakefile readme vagrantfile
   .babelrc .dockerignore .editorconfig .env .envrc .eslintignore .eslintrc .gitattributes
   .gitignore .gitkeep .gitmodules .npmignore .npmrc .nvmrc .prettierignore .prettierrc
   .python-version`.split(/\s+/),
);

/** Parses the folded text between two slashes. */
export function parseSegment(text: string): Segment {
  if (!MAYBE_WILD.test(text)) return text;
  if (text === "**") return GLOBSTAR;
  if (text === "*") return ANY_NAME;
  const runs: string[] = [];
  const wildcards: string[] = [];
  const lastBracket = text.lastIndexOf("]");
  let runStart = 0;
  for (let at = 0; at < text.length; at++) {
    const end = wildcardEnd(text, at, lastBracket);
    if (end === null) continue;
    runs.push(text.slice(runStart, at));
    wildcards.push(text.slice(at, end + 1));
    runStart = end + 1;
    at = end;
  }
  if (wildcards.length === 0) return text;
  runs.push(text.slice(runStart));
  return { runs, wildcards, length: text.length };
}

function wildcardEnd(text: string, at: number, lastBracket: number): number | null {
  if (text[at] === "*" || text[at] === "?") return at;
  if (text[at] !== "[") return null;
  const firstMember = text[at + 1] === "!" || text[at + 1] === "^" ? at + 2 : at + 1;
  // As in the shell, a `]` that comes first is a member, and an unclosed `[` is plain text.
  return firstMember < lastBracket ? text.indexOf("]", firstMember + 1) : null;
}

export function isPlain(segment: Segment | undefined): segment is string {
  return typeof segment === "string";
}

/** Whether the segment has an extension or is a well-known file, so that nothing is below it. */
export function isFileLike(segment: Segment): boolean {
  if (segment === GLOBSTAR) return false;
  // Leaving out the classes keeps the dots of `[...slug]` from counting as an extension.
  const outline = isPlain(segment) ? segment : segment.runs.join("*");
  const dot = outline.lastIndexOf(".");
  return (dot > 0 && dot < outline.length - 1) || WELL_KNOWN_FILES.has(outline);
}

/** The text that every name matching the segment starts with. */
export function prefixOf(segment: Segment): string {
  if (segment === GLOBSTAR) return "";
  return isPlain(segment) ? segment : (segment.runs[0] ?? "");
}

/** The text that every name matching the segment ends with. */
export function suffixOf(segment: Segment): string {
  if (segment === GLOBSTAR) return "";
  return isPlain(segment) ? segment : (segment.runs.at(-1) ?? "");
}
