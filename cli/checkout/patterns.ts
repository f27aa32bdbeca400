import { basename, dirname, isAbsolute, join, sep } from "node:path";
import { unescape as unescaped } from "node:querystring";
import { invalid } from "../../client/error.ts";
import { MailError, quoted } from "../../contract/errors.ts";
import { limits } from "../../contract/limits.ts";
import { expandBraces } from "../../glob/braces.ts";
import { decorationOf, looksLikeSeveral } from "../../glob/decoration.ts";
import { overlaps } from "../../glob/overlap.ts";
import { parsePattern } from "../../glob/pattern.ts";
import { isMachinePath, isResource } from "../../glob/spelling.ts";
import { codeOf } from "../system/exit.ts";
import { destinationOf, entryAt, entryOf, from, isInside, nameIn } from "./disk.ts";
import type { ProjectFiles } from "./files.ts";
import type { Link } from "./links.ts";

/** Where the caller is, and how it means a relative path. */
export interface Start {
  folder: string;
  /** Typed in a shell, so it starts at `folder`. A tool's path may start there or at the top. */
  typed?: boolean;
}

const WILDCARD = /[*?]/;
/** A variable for a folder, which no shell has filled in. */
const VARIABLE = /^(\$[A-Z_]+|\$\{\w+\}|%\w+%)$/;

/** Spells each path or glob as git names the files. Throws if one would protect nothing. */
export async function resolvePatterns(
  files: ProjectFiles,
  patterns: readonly string[],
  start: Start,
): Promise<string[]> {
  const resolver = new Resolver(files, { ...start, folder: destinationOf(start.folder) });
  const resolved: string[] = [];
  for (const pattern of patterns) {
    try {
      resolved.push(...(await resolver.resolve(pattern)));
    } catch (error) {
      if (codeOf(error) === "ELOOP") throw refusal(pattern, "is a link that leads to itself.");
      // The server has the same parser, and its own words for what is wrong.
      if (!(error instanceof MailError)) throw error;
      resolved.push(pattern);
    }
  }
  return [...new Set(resolved)];
}

function refusal(pattern: string, problem: string): Error {
  return invalid(`Pattern ${quoted(pattern)} ${problem}`);
}

/** How many of the path's names exist, counted from `folder`. Infinity if all do. */
function depthOnDisk(folder: string, path: string): number {
  const names = path.split("/").filter((name) => name !== "" && name !== ".");
  const missing = names.findIndex((_, at) => !entryAt(join(folder, ...names.slice(0, at + 1))));
  return missing === -1 ? Infinity : missing;
}

/** Keeps the server from reading a real name as a decoration, a negation or a home folder. */
function plainly(name: string): string {
  const misleads =
    decorationOf(name) || looksLikeSeveral(name) || isMachinePath(name) || name.startsWith("!");
  return misleads ? `./${name}` : name;
}

class Resolver {
  readonly #files: ProjectFiles;
  readonly #start: Start;
  readonly #top: string;
  #links: Promise<Link[]> | undefined;

  constructor(files: ProjectFiles, start: Start) {
    this.#files = files;
    this.#start = start;
    this.#top = files.checkout.path;
  }

  async resolve(given: string): Promise<string[]> {
    if (given.length > limits.file_characters.max || given.includes("\0")) return [given];
    const pattern = this.#undecorated(given);
    if (isResource(pattern) || /^(!|\s*$|\\\\)/.test(pattern)) return [pattern];
    if (!this.#exists(pattern) && looksLikeSeveral(pattern)) return [pattern];
    const text = pattern.replaceAll("\\", "/");
    this.#refuseStrayStart(text, given);
    const spellings = expandBraces(text);
    const each: string[] = [];
    for (const spelling of spellings) each.push(...(await this.#names(spelling, given)));
    // Braces stay if they mean the same, so that the reservation keeps the name it was given.
    const whole = spellings.length > 1 ? await this.#names(text, given).catch(() => []) : [];
    const same = whole.flatMap(expandBraces).join("\0") === each.join("\0");
    const names = same ? whole : each;
    return [...names, ...(await this.#linkedFrom(names))];
  }

  #exists(path: string): boolean {
    return [this.#start.folder, this.#top].some((folder) => entryAt(from(folder, path)));
  }

  /** A diff's `a/` or `b/`, the checkout's own name or a variable, in front of a real path. */
  #refuseStrayStart(text: string, given: string): void {
    const [, first = "", rest = ""] = /^([^/]+)\/+(.+)$/s.exec(text) ?? [];
    const isKnown = ["a", "b", basename(this.#top)].includes(first);
    const isStray = VARIABLE.test(first) || (isKnown && depthOnDisk(this.#top, rest) > 0);
    if (!isStray || this.#exists(first)) return;
    throw refusal(
      given,
      `starts with ${first}/, which is no folder of this repository. Write '${rest}', or './${text}' if you are about to make that folder.`,
    );
  }

  /** A name that only looks decorated, such as `@types/node.d.ts`, is told by the disk. */
  #undecorated(pattern: string): string {
    const here = pattern.startsWith("./") ? "./" : "";
    const path = pattern.slice(here.length);
    const bare = decorationOf(path)?.bare;
    if (bare === undefined || this.#exists(path)) return pattern;
    if (path.startsWith("@") && (here || this.#exists(path.replace(/\/.*/s, "")))) {
      // The @ is a folder's own, but line numbers may still follow.
      return `${here}@${this.#undecorated(bare)}`;
    }
    return this.#undecorated(here + (/^file:/i.test(path) ? unescaped(bare) : bare));
  }

  async #names(text: string, given: string): Promise<string[]> {
    // What `..` undoes after a wildcard is for the server to say.
    if (/[*?].*\/\.\.(\/|$)/s.test(text)) return [text];
    const path = this.#onDisk(text, given);
    if (path === undefined) return [text];
    const isFolder = /(^|\/)\.{0,2}$/.test(text);
    const paths = new Set([isFolder ? destinationOf(path) : entryOf(path), destinationOf(path)]);
    const places = await Promise.all([...paths].map((each) => this.#files.place(each)));
    const names = places.flatMap((place) => place?.name ?? []);
    if (names.length === 0) {
      // The server may know the folder as a checkout on another machine, or else refuses it.
      if (isAbsolute(text) && !isInside(this.#top, path)) return [text];
      throw refusal(
        given,
        `leads to ${destinationOf(path)}, which is not in this project's repository.`,
      );
    }
    // A lone name with a wildcard applies at any depth, unless a slash ties it to the top.
    const floats = !/\/./s.test(text.replace(/^(\.\/+)+/, ""));
    return names.map((name) => {
      if (name === "") return ".";
      const anchored = !floats && !name.includes("/") && /[*?[]/.test(name);
      return (anchored ? `/${name}` : plainly(name)) + (isFolder ? "/" : "");
    });
  }

  /** The path that the text means on this machine. Undefined leaves it to the server. */
  #onDisk(text: string, given: string): string | undefined {
    if (isAbsolute(text)) return this.#isAnchored(text) ? this.#top + text : text;
    if (isMachinePath(text) && !this.#exists(text)) return undefined;
    return this.#startOf(text, given) + sep + text;
  }

  /** Whether a leading slash stands for the top of the repository, as in `/src/a.ts`. */
  #isAnchored(text: string): boolean {
    if (isInside(this.#top, text)) return false;
    const inCheckout = depthOnDisk(this.#top, text);
    if (inCheckout === Infinity) return true;
    const names = text.split("/").filter(Boolean);
    if (isMachinePath(text) || depthOnDisk(sep, text) > inCheckout) return false;
    // In a container's `/app/src/a.ts`, the end is a real file and the start is a coincidence.
    const hasRealEnd = names.some(
      (_, at) => at > 0 && at < names.length - 1 && entryAt(join(this.#top, ...names.slice(at))),
    );
    return !hasRealEnd && (inCheckout > 0 || names.length === 1);
  }

  /** The folder that a relative path starts at: the caller's, or the top of its checkout. */
  #startOf(text: string, given: string): string {
    const { folder, typed } = this.#start;
    const top = this.#top;
    if (folder === top || /^(\.\/)*\.\.(\/|$)/.test(text)) return folder;
    const [here, there] = [depthOnDisk(folder, text), depthOnDisk(top, text)];
    const below = nameIn(top, folder);
    if (typed) {
      if (here > 0 || there < Infinity || dirname(text) === ".") return folder;
      throw refusal(
        given,
        `is not in ${below}, where you typed it. For the one at the top of the repository, write '/${text}'.`,
      );
    }
    if (here !== there) return here > there ? folder : top;
    if (/^\.(\/|$)/.test(text)) return folder;
    // Read from the top, these cover the caller's folder as well.
    if (text.startsWith("**") || (WILDCARD.test(text) && !text.includes("/"))) return top;
    throw refusal(
      given,
      `could start at ${below}, where this session began, or at the top of the repository. Write '${below}/${text}', or '${top}/${text}'.`,
    );
  }

  /** A glob or folder that takes in a link to a file must hold that file too. */
  async #linkedFrom(names: string[]): Promise<string[]> {
    const wide = names.filter(
      (name) => /[*?[{]/.test(name) || entryAt(join(this.#top, name))?.isDirectory(),
    );
    if (wide.length === 0) return [];
    this.#links ??= this.#files.links({ fresh: true });
    const patterns = wide.map((name) => parsePattern(name));
    const isCovered = (file: string): boolean => {
      const literal = parsePattern(file, { literal: true });
      return patterns.some((pattern) => overlaps(pattern, literal, { steps: Infinity }));
    };
    return (await this.#links)
      .filter(({ name, target, toFolder }) => !toFolder && isCovered(name) && !isCovered(target))
      .map(({ target }) => plainly(target));
  }
}
