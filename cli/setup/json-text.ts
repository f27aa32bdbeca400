// Adds to and removes from JSON text that may have comments. Removing what was added gives back the
// same bytes, which jsonc-parser's own edits don't, because they reformat the lines around them.
import { createScanner, findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import type { KeyPath } from "../clients/settings.ts";

export function lineEndingOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? "\n";
}

function nodeAt(text: string, path: KeyPath): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, [...path]);
}

const endOf = (node: Node): number => node.offset + node.length;

function spliced(text: string, from: number, to: number, added = ""): string {
  return text.slice(0, from) + added + text.slice(to);
}

/** Where the comma after a node is, if it has one. */
function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** The white space that starts the line on which `offset` is. */
function indentAt(text: string, offset: number): string {
  const start = Math.max(...["\n", "\r"].map((end) => text.lastIndexOf(end, offset))) + 1;
  return /^[ \t]*/.exec(text.slice(start, offset))?.[0] ?? "";
}

function appended(text: string, parent: Node, key: string | number, value: unknown): string {
  const eol = lineEndingOf(text);
  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const outer = indentAt(text, parent.offset);
  const last = parent.children?.at(-1);
  const isOneLine = !/[\r\n]/.test(text.slice(parent.offset, endOf(parent)));
  const indent = last && !isOneLine ? indentAt(text, last.offset) : outer + step;
  const label = typeof key === "string" ? `${JSON.stringify(key)}: ` : "";
  const entry =
    last && isOneLine
      ? ` ${label}${JSON.stringify(value)}`
      : `\n${label}${JSON.stringify(value, null, step)}`.replaceAll("\n", eol + indent);
  // It goes after any comment on the last entry.
  const at = text.slice(0, endOf(parent) - 1).trimEnd().length;
  if (!last) return spliced(text, at, at, isOneLine ? entry + eol + outer : entry);
  if (commaAfter(text, last) !== undefined) return spliced(text, at, at, `${entry},`);
  return spliced(spliced(text, at, at, entry), endOf(last), endOf(last), ",");
}

/** Replaces the value at `path`, or else adds it at the end of its object or list. */
export function withValue(text: string, path: KeyPath, value: unknown): string {
  const node = nodeAt(text, path);
  if (node) return spliced(text, node.offset, endOf(node), JSON.stringify(value));
  const [above, key = ""] = [path.slice(0, -1), path.at(-1)];
  const parent = nodeAt(text, above);
  if (parent) return appended(text, parent, key, value);
  const eol = lineEndingOf(text);
  if (above.length === 0)
    return withValue(`${text.trim() && text.trimEnd() + eol}{}${eol}`, path, value);
  return withValue(text, above, typeof key === "number" ? [value] : { [key]: value });
}

export function without(text: string, path: KeyPath): string {
  const value = nodeAt(text, path);
  const node = value?.parent?.type === "property" ? value.parent : value;
  const parent = node?.parent;
  if (!node || !parent?.children) return text;
  const lead = text.slice(0, node.offset).trimEnd().length;
  const rest = text.slice(endOf(node), endOf(parent) - 1);
  if (lead === parent.offset + 1 && /^[\s,]*$/.test(rest))
    return spliced(text, lead, endOf(parent) - 1);
  const before = parent.children[parent.children.indexOf(node) - 1];
  const comma = commaAfter(text, node) ?? (before && commaAfter(text, before));
  // What follows on this line must not end up inside a comment on the line above.
  const from =
    /^,?[ \t]*[\r\n]/.test(rest) || !/[\r\n]/.test(text.slice(lead, node.offset))
      ? lead
      : node.offset;
  if (comma === undefined) return spliced(text, from, endOf(node));
  return comma < from
    ? spliced(spliced(text, from, endOf(node)), comma, comma + 1)
    : spliced(spliced(text, comma, comma + 1), from, endOf(node));
}
