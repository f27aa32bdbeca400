import { quoted } from "../contract/errors.ts";
import { enforceLimit, limits } from "../contract/limits.ts";
import { type Alternative, fileAlternative, globAlternative } from "./alternative.ts";
import { expandBraces } from "./braces.ts";
import { type Budget, spend } from "./budget.ts";
import { fold } from "./fold.ts";
import { commonKeys, type IndexKeys, resourceKeys } from "./index-keys.ts";
import { GLOBSTAR, isPlain } from "./segment.ts";
import {
  belowRoot,
  checkStart,
  emptyPattern,
  invalidPattern,
  isMachinePath,
  isResource,
  outsideCheckout,
  resolvePath,
  respell,
  splitPath,
} from "./spelling.ts";

export interface Pattern extends IndexKeys {
  /** The cleaned spelling, to show and store. Parsed again with no roots, it means the same. */
  text: string;
  /** Equal for spellings that differ only in case, Unicode form, slashes, `./` or root. */
  key: string;
  /** A path matches if it matches any of these. A `scheme://name` has none. */
  alternatives: readonly Alternative[];
}

export interface ParseOptions {
  /** Known checkout roots: absolute, with forward slashes. Wildcards in them are plain text. */
  roots?: readonly string[];
  /** The input is one file's path as git gives it, in which only `/` has a meaning. */
  literal?: boolean;
}

/** Parses what a caller wants to reserve or check, or refuses it with a `MailError`. */
export function parsePattern(input: string, options: ParseOptions = {}): Pattern {
  const { roots = [], literal = false } = options;
  if (input.includes("\0")) {
    throw invalidPattern(input, "has a NUL character, which no path can. Remove it.");
  }
  if (literal) return parseFile(input.toWellFormed(), roots);
  checkLength(input);
  const text = input.toWellFormed().replaceAll("\\", "/");
  if (isResource(text)) return parseResource(text);

  const rooted = belowRoot(text, roots);
  if (rooted !== null) return parseGlob(rooted, input, roots);
  // `\\server\share` is a network drive.
  if (input.startsWith("\\\\")) throw outsideCheckout(input);
  checkStart(text, input);
  return parseGlob(text, input, roots);
}

/** Parses a call's paths within its budget, and gives each spelling of one pattern only once. */
export function parsePatterns(
  paths: readonly string[],
  options: ParseOptions,
  budget: Budget,
): Pattern[] {
  const patterns = new Map<string, Pattern>();
  for (const path of paths) {
    const pattern = parsePattern(path, options);
    spend(budget, parseCost(pattern));
    if (!patterns.has(pattern.key)) patterns.set(pattern.key, pattern);
  }
  return [...patterns.values()];
}

/**
 * The steps to charge for having parsed a pattern. Braces multiply the time and the memory that
 * parsing takes, so charge for each pattern before parsing the next.
 */
export function parseCost({ text, alternatives }: Pattern): number {
  // Folding is slow beyond ASCII, and quadratic in a run of accents.
  const stepsPerCharacter = /[^ -~]/.test(text) ? 16 + (Math.min(text.length, 512) >> 5) : 2;
  // Names that a `..` removed were parsed too, but left no segment to count.
  const undone = text.includes("..") ? text.length * (stepsPerCharacter + 1) : 0;
  let steps = 40 + text.length * (stepsPerCharacter + 4);
  for (const { segments } of alternatives) {
    steps += 80 + undone;
    for (const segment of segments) {
      steps += 10;
      if (segment === GLOBSTAR) continue;
      steps += segment.length * stepsPerCharacter;
      if (!isPlain(segment)) steps += 40 + 4 * segment.wildcards.length;
    }
  }
  return steps;
}

function checkLength(text: string): void {
  const { max } = limits.pattern_characters;
  if (text.length <= max) return;
  // A character takes one or two UTF-16 units, so a longer text need not be counted to its end.
  const characters = [...text.slice(0, 2 * max + 1)].length;
  enforceLimit("pattern_characters", characters, `Pattern ${quoted(text)}`);
}

function parseResource(text: string): Pattern {
  if (text.slice(text.indexOf("://") + 3).trim() === "") {
    throw invalidPattern(text, "names no resource. Add a name, as in 'tool://build'.");
  }
  const key = fold(text);
  return { text, key, ...resourceKeys(key), alternatives: [] };
}

function parseGlob(text: string, input: string, roots: readonly string[]): Pattern {
  const hasBraces = text.includes("{");
  if (hasBraces && text.includes("://")) {
    throw invalidPattern(input, "mixes braces with '://'. List each resource on its own.");
  }
  // What a `..` undoes can differ from one brace alternative to the next.
  const { names, anchored, directory } = hasBraces ? splitPath(text) : resolvePath(text, input);
  const body = names.length > 0 ? names.join("/") : "**";
  const slash = directory && names.length > 0 ? "/" : "";

  const alternatives = expandBraces(body).map((spelling) => {
    if (body.startsWith("{")) checkAlternativeStart(spelling, input, roots);
    const path = resolvePath(fold(spelling), input);
    path.anchored ||= anchored;
    path.directory ||= directory;
    return globAlternative(path);
  });

  const needsAnchor = anchored && alternatives.some((each) => each.anchorMatters);
  const needsSlash = directory && alternatives.some((each) => each.slashMatters);
  return toPattern(
    respell(body + slash, anchored, needsAnchor),
    `${needsAnchor ? "/" : ""}${fold(body)}${needsSlash ? "/" : ""}`,
    alternatives,
  );
}

function checkAlternativeStart(spelling: string, input: string, roots: readonly string[]): void {
  // The stored text is parsed without roots, so it can't keep one inside its braces.
  if (belowRoot(spelling, roots) !== null) {
    throw invalidPattern(input, "has a checkout root inside braces. Use relative paths there.");
  }
  checkStart(spelling, input);
}

function parseFile(input: string, roots: readonly string[]): Pattern {
  if (input === "") throw emptyPattern();
  // A file that exists must be checkable however deep it lies, so the limit is on each name.
  if (input.length > limits.pattern_characters.max) input.split("/").forEach(checkLength);
  const rooted = belowRoot(input.replaceAll("\\", "/"), roots);
  if (rooted === null && input.startsWith("/") && isMachinePath(input)) {
    throw outsideCheckout(input);
  }
  const text = resolvePath(rooted ?? input, input).names.join("/");
  if (text === "") return { ...parsePattern("."), text: "." };

  let names = fold(text).split("/");
  const alternatives = [fileAlternative(names)];
  // A backslash is part of a name on POSIX, but a slash on Windows and in every reservation.
  if (text.includes("\\")) {
    const split = splitPath(fold(text).replaceAll("\\", "/")).names;
    if (split.length > 0 && !split.includes("..")) {
      names = split;
      alternatives.push(fileAlternative(names));
    }
  }
  return toPattern(text, names.join("/"), alternatives);
}

function toPattern(text: string, key: string, alternatives: readonly Alternative[]): Pattern {
  const { head, tail } = commonKeys(alternatives);
  return { text, key, head, tail, alternatives };
}
