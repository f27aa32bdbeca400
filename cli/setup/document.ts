import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as toml from "@decimalturn/toml-patch";
import * as jsonc from "jsonc-parser";
import type { KeyPath, ValueIn } from "../clients/settings.ts";
import { CliError, messageOf } from "../system/exit.ts";
import { isObject } from "../system/text.ts";
import { without, withValue } from "./json-text.ts";
import { SettingsFile } from "./settings-file.ts";
import { withTomlValue } from "./toml-text.ts";

interface Format {
  parse(text: string): unknown;
  set(text: string, path: KeyPath, value: unknown): string;
  remove(text: string, path: KeyPath): string;
}

function valueAt(root: unknown, path: KeyPath): unknown {
  return path.reduce((value, key) => Object(value)[key], root);
}

const sizeOf = (value: unknown): number => Object.keys(Object(value)).length;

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
  set: withValue,
  remove: without,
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
  set: withTomlValue,
  remove: withTomlValue,
};

/** A file of settings, changed one value at a time so that its comments and layout stay. */
export class SettingsDocument {
  text: string;
  /** What was set, in words. */
  readonly changes: string[] = [];
  /** What was there already, that could be taken for ours. See `Before.kept`. */
  readonly found: string[] = [];
  readonly #kept: readonly string[];
  readonly #format: Format;
  #root: unknown;

  constructor(fileName: string, text: string, kept: readonly string[] = []) {
    this.text = text;
    this.#kept = kept;
    this.#format = fileName.endsWith(".toml") ? TOML_FORMAT : JSON_FORMAT;
    this.#root = this.#format.parse(text);
    if (!isObject(this.#root)) throw new CliError("it must hold an object, in braces");
  }

  get keys(): string[] {
    return Object.keys(Object(this.#root));
  }

  /** Whether the file had this key, or this item of a list, before we first changed it. */
  had(path: KeyPath): boolean {
    return this.#kept.includes(path.join("."));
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

  set(path: KeyPath, value: unknown): void {
    if (this.#holds(path, value)) {
      this.found.push(path.join("."));
      return;
    }
    for (const [depth, key] of path.entries()) {
      const above = path.slice(0, depth);
      const parent = this.get(above);
      if (parent !== undefined && sizeOf(parent) === 0) this.found.push(above.join("."));
      if (parent === undefined || isObject(parent)) continue;
      if (Array.isArray(parent) && typeof key === "number") continue;
      throw new CliError(`${above.join(".")} must be an object`);
    }
    this.#change(this.#format.set(this.text, path, value));
    this.changes.push(`${path.join(".")} = ${JSON.stringify(value)}`);
    // Of two equal keys, an edit finds the first and a reader takes the last.
    if (!this.#holds(path, value)) throw new CliError(`a key in ${path.join(".")} is there twice`);
  }

  append(list: KeyPath, value: unknown): void {
    if (this.get(list) === undefined) this.set(list, [value]);
    else this.set([...list, this.list(list).length], value);
  }

  /** Adds to a list the items that it lacks. */
  include(path: KeyPath, items: readonly string[]): void {
    const present = this.list(path);
    const missing = items.filter((item) => !present.includes(item));
    if (missing.length === 0) return;
    for (const item of items)
      if (present.includes(item)) this.found.push([...path, item].join("."));
    if (this.get(path) === undefined) this.set(path, missing);
    else for (const item of missing) this.append(path, item);
  }

  /** Undoes `include`. It added at the end, so what comes before the first with our name is not ours. */
  exclude(path: KeyPath, items: readonly string[]): void {
    const present = this.list(path).map(String);
    const first = isDeepStrictEqual(present, items)
      ? 0
      : present.findIndex((item) => /agent.mail/i.test(item));
    for (let at = present.length - 1; at >= first && first >= 0; at--) {
      const item = present[at] ?? "";
      if (items.includes(item) && !this.had([...path, item])) this.remove([...path, at]);
    }
  }

  /** Also removes the objects and lists around it that were made only to hold it. */
  remove(path: KeyPath): void {
    const above = path.slice(0, -1);
    const count = sizeOf(this.get(above));
    if (count === 1 && above.length > 0 && !this.had(above)) {
      this.remove(above);
      return;
    }
    this.#change(this.#format.remove(this.text, path));
    if (sizeOf(this.get(above)) === count)
      throw new CliError(`a key in ${path.join(".")} is there twice`);
  }

  #change(text: string): void {
    this.text = text;
    this.#root = this.#format.parse(text);
  }

  #holds(path: KeyPath, value: unknown): boolean {
    // A parser's objects may have no prototype, which a clone gives them.
    return isDeepStrictEqual(structuredClone(this.get(path)), value);
  }
}

/** File names start at `folder`. A file that is missing has no settings. */
export function valuesIn(folder: string): ValueIn {
  return (file, ...path) =>
    new SettingsDocument(file, new SettingsFile(resolve(folder, file)).text ?? "").get(path);
}
