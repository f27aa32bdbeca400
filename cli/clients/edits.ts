import { normalize } from "node:path";
import { textOf } from "../system/text.ts";
import { applyUpdate, type FilePatch, parsePatch, seek } from "./patch.ts";

/** The tool will refuse the edit, or may place it by guessing. The next report finds out which. */
export const UNFORESEEN = Symbol("unforeseen");
/** The file changes, at lines that the tool's input does not tell. */
export const ANYWHERE = Symbol("anywhere");

/** A file's text, one character to a byte, or undefined if there is no such file. */
type Text = string | undefined;
type Outcome = Text | typeof UNFORESEEN | typeof ANYWHERE;

export interface ToolEdit {
  /** As the tool names it. */
  file: string;
  apply(before: Text): Outcome;
}

function bytesOf(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** Models write LF. Their tools apply it to a file that has CRLF throughout, and keep that. */
function keepingLineEnds(change: (before: Text) => Outcome): ToolEdit["apply"] {
  return (before) => {
    if (!before?.includes("\r\n") || /(?<!\r)\n/.test(before)) return change(before);
    const after = change(before.replaceAll("\r\n", "\n"));
    return typeof after === "string" ? after.replace(/\r?\n/g, "\r\n") : after;
  };
}

/** One step of an edit, with its fields as the tool's input has them. */
interface Replacement {
  from: unknown;
  to: unknown;
  /** Truthy if every match is replaced. */
  all?: unknown;
}

function replace(before: Text, { from, to, all }: Replacement): Outcome {
  if (typeof from !== "string" || typeof to !== "string") return ANYWHERE;
  const [old, text] = [bytesOf(from), bytesOf(to)];
  if (old === "") return before ? UNFORESEEN : text;
  if (before === undefined) return UNFORESEEN;
  // The tool may read the file as UTF-16, which git takes for binary.
  if (before.includes("\0")) return ANYWHERE;
  const [first, ...rest] = before.split(old);
  if (rest.length > 0) return all || rest.length === 1 ? [first, ...rest].join(text) : UNFORESEEN;
  const linesOf = (each: string): string[] => each.replace(/\r?\n$/, "").split(/\r?\n/);
  const lines = before.split("\n");
  const at = seek(lines, linesOf(old), 0);
  if (at === undefined) return UNFORESEEN;
  // Gemini CLI forgives a wrong indent, and keeps the file's own on the lines that stay.
  const found = lines.slice(at, at + linesOf(old).length);
  const kept = new Map(found.map((line) => [line.trim(), line]));
  const written = linesOf(text).map((line) => kept.get(line.trim()) ?? line);
  return [...lines.slice(0, at), ...written, ...lines.slice(at + found.length)].join("\n");
}

function patchEdits({ action, path: file, movedTo, lines }: FilePatch): ToolEdit[] {
  const body = lines.map(bytesOf);
  if (action === "Delete") return [{ file, apply: () => undefined }];
  if (action === "Add") {
    const added = body.filter((line) => line.startsWith("+")).map((line) => `${line.slice(1)}\n`);
    return [{ file, apply: () => added.join("") }];
  }
  if (movedTo !== undefined && normalize(movedTo) !== normalize(file)) {
    return [
      { file, apply: () => undefined },
      { file: movedTo, apply: () => ANYWHERE },
    ];
  }
  const update = (before: Text) => (before === undefined ? undefined : applyUpdate(before, body));
  return [{ file, apply: keepingLineEnds((before) => update(before) ?? UNFORESEEN) }];
}

function editOf(path: unknown, apply: ToolEdit["apply"]): ToolEdit[] {
  const file = textOf(path);
  return file ? [{ file, apply }] : [];
}

// The kinds of edit tool. Each takes the fields of a tool's input, and gives no edit without a path.

export function changing(path: unknown): ToolEdit[] {
  return editOf(path, () => ANYWHERE);
}

export function deleting(path: unknown): ToolEdit[] {
  return editOf(path, () => undefined);
}

export function writing(path: unknown, content: unknown): ToolEdit[] {
  const write = (): Outcome => (typeof content === "string" ? bytesOf(content) : ANYWHERE);
  return editOf(path, keepingLineEnds(write));
}

export function replacing(path: unknown, steps: Replacement[]): ToolEdit[] {
  const next = (text: Outcome, step: Replacement) =>
    typeof text === "symbol" ? text : replace(text, step);
  return editOf(
    path,
    keepingLineEnds((before) => steps.reduce(next, before)),
  );
}

export function patching(patch: unknown): ToolEdit[] {
  return parsePatch(textOf(patch) ?? "").flatMap(patchEdits);
}
