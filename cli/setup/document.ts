import { isDeepStrictEqual } from "node:util";
import * as toml from "@decimalturn/toml-patch";
import * as jsonc from "jsonc-parser";
import { CliError, messageOf } from "../system/exit.ts";
import { isObject } from "../system/text.ts";

export type KeyPath = readonly (string | number)[];

interface Format {
  parse(text: string): unknown;
  /** The text with one value set, or inserted if the path ends in a list. */
  set(text: string, path: KeyPath, value: unknown): string;
}

export function lineEndingOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? "\n";
}

function valueAt(root: unknown, path: KeyPath): unknown {
  return path.reduce((value, key) => Object(value)[key], root);
}

const JSON_FORMAT: Format = {
  parse(text) {
    const errors: jsonc.ParseError[] = [];
    const value = jsonc.parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
    const [first] = errors;
    if (!first) return value === undefined ? {} : value;
    const line = text.slice(0, first.offset).split("\n").length;
    const problem = jsonc
      .printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    throw new CliError(`it is not valid JSON: ${problem} on line ${line}`);
  },
  set(text, path, value) {
    const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
    const eol = lineEndingOf(text);
    const start = jsonc.parseTree(text) ? text : `${text.trimEnd()}${text.trim() && eol}{}${eol}`;
    const edits = jsonc.modify(start, [...path], value, {
      formattingOptions: { eol, insertSpaces: indent[0] === " ", tabSize: indent.length },
      // At the end, a value would reformat the line before it, and take over that line's comment.
      getInsertionIndex: () => 0,
      isArrayInsertion: true,
    });
    return jsonc.applyEdits(start, edits);
  },
};

const TOML_FORMAT: Format = {
  parse(text) {
    try {
      return toml.parse(text);
    } catch (error) {
      // The lines between the first and the last quote the file, which may hold a key.
      const lines = messageOf(error).trim().split("\n");
      throw new CliError(
        `it is not valid TOML: ${[...new Set([lines[0], lines.at(-1)])].join(" ")}`,
      );
    }
  },
  set(text, path, value) {
    const root = toml.parse(text);
    let table = root;
    for (const key of path.slice(0, -1)) table = table[key] ??= {};
    table[String(path.at(-1))] = value;
    // Tables with headings can be added to by hand, and by codex mcp add.
    const patched = toml.patch(text, root, { inlineTableStart: path.length + 1 });
    return patched.endsWith("\n") ? patched : patched + lineEndingOf(text);
  },
};

/** A file of settings, changed one value at a time so that its comments and layout stay. */
export class SettingsDocument {
  text: string;
  /** What was set, in words. */
  readonly changes: string[] = [];
  readonly #format: Format;
  #root: unknown;

  constructor(fileName: string, text: string) {
    this.text = text;
    this.#format = fileName.endsWith(".toml") ? TOML_FORMAT : JSON_FORMAT;
    this.#root = this.#format.parse(text);
    if (!isObject(this.#root)) throw new CliError("it must hold an object, in braces");
  }

  get(path: KeyPath): unknown {
    return valueAt(this.#root, path);
  }

  /** The list at `path`, which is empty if it is missing. */
  list(path: KeyPath): unknown[] {
    const value = this.get(path) ?? [];
    if (Array.isArray(value)) return value;
    throw new CliError(`${path.join(".")} must be a list`);
  }

  /** Sets a key, or with a path that ends in 0, adds to the start of a list. */
  set(path: KeyPath, value: unknown): void {
    if (this.#holds(path, value)) return;
    for (const [depth, key] of path.entries()) {
      const parent = this.get(path.slice(0, depth));
      if (parent === undefined || isObject(parent)) continue;
      if (Array.isArray(parent) && typeof key === "number") continue;
      const kind = typeof key === "number" ? "a list" : "an object";
      throw new CliError(`${path.slice(0, depth).join(".")} must be ${kind}`);
    }
    this.text = this.#format.set(this.text, path, value);
    this.#root = this.#format.parse(this.text);
    // Of two equal keys, an edit finds the first and a reader takes the last.
    if (!this.#holds(path, value)) throw new CliError(`a key in ${path.join(".")} is there twice`);
    this.changes.push(`${path.join(".")} = ${JSON.stringify(value)}`);
  }

  /** Adds to a list the items that it lacks. */
  include(path: KeyPath, items: readonly string[]): void {
    const present = this.list(path);
    const missing = items.filter((item) => !present.includes(item));
    if (missing.length > 0) this.set(path, [...present, ...missing]);
  }

  /** Throws if what is at `list` is no list. */
  prepend(list: KeyPath, value: unknown): void {
    this.list(list);
    this.set([...list, 0], value);
  }

  /** Takes a key or an item out of a JSON file. */
  remove(path: KeyPath): void {
    this.text = jsonc.applyEdits(this.text, jsonc.modify(this.text, [...path], undefined, {}));
    this.#root = this.#format.parse(this.text);
    this.changes.push(`${path.join(".")} is removed`);
  }

  #holds(path: KeyPath, value: unknown): boolean {
    // A parser's objects may have no prototype, which a clone gives them.
    return isDeepStrictEqual(structuredClone(this.get(path)), value);
  }
}
