// Changes our tables in TOML text. toml-patch tidies white space and moves comments all through the
// text that it is given, so it is given only our own section wherever that has the same effect.
import { isDeepStrictEqual } from "node:util";
import { parse, patch } from "@decimalturn/toml-patch";
import type { KeyPath } from "../clients/settings.ts";
import { lineEndingOf } from "./json-text.ts";

/** A server's section, from the line break before its heading to its last setting. */
function sectionOf(name: string | number): RegExp {
  return new RegExp(String.raw`(?:\r?\n|^)\[\w+\.${name}\].*(?:\r?\n[ \t]*[^\s[#].*)*(?:\r?\n)?`);
}

function means(text: string, settings: object): boolean {
  try {
    return isDeepStrictEqual(structuredClone(parse(text)), structuredClone(settings));
  } catch {
    // A table that was written inline can't be added to under a heading.
    return false;
  }
}

/** Sets the value at `path`, which is in a table of ours or around it. With no value, removes it. */
export function withTomlValue(text: string, path: KeyPath, value?: unknown): string {
  const settings = parse(text);
  const [key = "", name = Object.keys(settings[key] ?? {})[0] ?? ""] = path;
  let table = settings;
  for (const key of path.slice(0, -1)) table = table[key] ??= {};
  if (value === undefined) delete table[String(path.at(-1))];
  else table[String(path.at(-1))] = value;

  const ours = settings[key]?.[name];
  const { 0: old = "", index = text.length } = sectionOf(name).exec(text) ?? {};
  const heading = `[${key}.${name}]\n`;
  const section = ours && patch(old.trimStart() || heading, { [key]: { [name]: ours } });
  const lines = section ? `${index > 0 ? "\n" : ""}${section.trimEnd()}\n` : "";
  const changed =
    text.slice(0, index) +
    lines.replace(/\r?\n/g, lineEndingOf(text)) +
    text.slice(index + old.length);
  return means(changed, settings) ? changed : patch(text, settings);
}
