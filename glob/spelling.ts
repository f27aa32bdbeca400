import { MailError, quoted } from "../contract/errors.ts";
import { fold } from "./fold.ts";

/** A path or pattern, split at its slashes and relative to the repository. */
export interface SplitPath {
  names: string[];
  /** It says where it starts, so it can't apply at any depth. */
  anchored: boolean;
  /** It ends in a slash, `.` or `..`. */
  directory: boolean;
}

// A scheme has two letters or more, because `c://x` is a drive.
const RESOURCE = /^[a-z][a-z0-9+.-]+:\/\//i;
const ABSOLUTE = /^(\/|[a-z]:(\/|$))/i;
const HOME_FOLDERS = "home|users|root|var/home";
const TEMPORARY_FOLDERS = "tmp|var/tmp|var/folders|private/tmp|private/var";
const DRIVES = "[a-z]:|[a-z]/users|mnt/[a-z]|cygdrive|volumes";
const MACHINE_PATH = new RegExp(
  `^(/+(${HOME_FOLDERS}|${TEMPORARY_FOLDERS}|${DRIVES})|[a-z]:|~|\\$home|%userprofile%)(/|$)`,
  "i",
);

export function invalidPattern(input: string, problem: string): MailError {
  return new MailError("INVALID_ARGUMENT", `Pattern ${quoted(input)} ${problem}`);
}

export function emptyPattern(): MailError {
  return new MailError(
    "INVALID_ARGUMENT",
    "A path pattern cannot be empty. Give a path such as 'src/app.ts', or '**' for everything.",
  );
}

export function outsideCheckout(input: string): MailError {
  return invalidPattern(
    input,
    "is outside every known checkout of this project. Use a path relative to the repository root, such as 'src/app.ts'.",
  );
}

export function isResource(text: string): boolean {
  return RESOURCE.test(text);
}

/** Whether `text` starts like a home folder, a temporary folder or a drive. */
export function isMachinePath(text: string): boolean {
  return MACHINE_PATH.test(text);
}

/** Refuses a start that would reserve something other than what the caller meant. */
export function checkStart(text: string, input: string): void {
  if (text.trim() === "") throw emptyPattern();
  if (isMachinePath(text)) throw outsideCheckout(input);
  if (text.startsWith("!")) {
    throw invalidPattern(
      input,
      "is a negation, which can't be reserved. List the paths you want, or write './!name' for a name that starts with '!'.",
    );
  }
}

/** Spells a cleaned pattern so that it passes `checkStart` and keeps its meaning. */
export function respell(relative: string, anchored: boolean, needsAnchor: boolean): string {
  const misleads = relative.trim() === "" || relative.startsWith("!") || isMachinePath(relative);
  if (!needsAnchor && !misleads) return relative;
  if (!anchored) return `./${relative}`;
  return isMachinePath(`/${relative}`) ? `/./${relative}` : `/${relative}`;
}

/** What follows the longest root that `text` starts with, as `/rest`; null if there is none. */
export function belowRoot(text: string, roots: readonly string[]): string | null {
  if (roots.length === 0 || !ABSOLUTE.test(text)) return null;
  const folded = namesIn(fold(text));
  let depth = 0;
  for (const root of roots) {
    const names = namesIn(fold(root));
    if (names.length > depth && names.every((name, at) => name === folded[at])) {
      depth = names.length;
    }
  }
  if (depth === 0) return null;
  return `/${namesIn(text).slice(depth).join("/")}${endsAsDirectory(text) ? "/" : ""}`;
}

/** Splits `text`, leaving any `..` in place. */
export function splitPath(text: string): SplitPath {
  return { names: namesIn(text), anchored: text.startsWith("/"), directory: endsAsDirectory(text) };
}

/** Splits `text` and follows each `..`. `input` is what the caller wrote. */
export function resolvePath(text: string, input: string): SplitPath {
  const path = splitPath(text);
  if (!path.names.includes("..")) return path;
  const names: string[] = [];
  for (const name of path.names) {
    if (name !== "..") {
      names.push(name);
      continue;
    }
    const parent = names.pop();
    // `**` may stand for no folder at all, and then `..` steps outside.
    if (parent === undefined || parent === "**") {
      throw invalidPattern(
        input,
        "can leave the repository. Use a path relative to the repository root, without '..'.",
      );
    }
  }
  return { names, anchored: true, directory: path.directory };
}

function namesIn(text: string): string[] {
  return text.split("/").filter((name) => name !== "" && name !== ".");
}

function endsAsDirectory(text: string): boolean {
  return text.endsWith("/") || text.endsWith("/.") || text.endsWith("/..");
}
