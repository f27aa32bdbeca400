import { normalize } from "node:path";
import { isObject } from "../system/text.ts";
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

function replace(before: Text, edit: Record<string, unknown>): Outcome {
  if (typeof edit.old_string !== "string" || typeof edit.new_string !== "string") return ANYWHERE;
  const [old, text] = [bytesOf(edit.old_string), bytesOf(edit.new_string)];
  if (old === "") return before ? UNFORESEEN : text;
  if (before === undefined) return UNFORESEEN;
  // The tool may read the file as UTF-16, which git takes for binary.
  if (before.includes("\0")) return ANYWHERE;
  const [first, ...rest] = before.split(old);
  if (rest.length > 0) {
    const all = edit.replace_all || edit.allow_multiple || Number(edit.expected_replacements) > 1;
    return all || rest.length === 1 ? [first, ...rest].join(text) : UNFORESEEN;
  }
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

/**
 * The files that a client's edit tool is about to change, and what it will make of each. Clients
 * name their tools differently but agree on the inputs, so the input decides.
 */
export function editsOf(tool: string, input: Record<string, unknown>): ToolEdit[] {
  if (typeof input.command === "string") {
    return parsePatch(input.command).flatMap(patchEdits);
  }
  const path = input.file_path ?? input.notebook_path ?? input.path;
  if (typeof path !== "string" || path === "") return [];
  const content = input.content ?? input.contents;
  const steps = Array.isArray(input.edits) ? input.edits.filter(isObject) : [input];
  const apply = keepingLineEnds((before) => {
    if (tool === "Delete") return undefined;
    if (typeof content === "string") return bytesOf(content);
    return steps.reduce<Outcome>(
      (text, step) => (typeof text === "symbol" ? text : replace(text, step)),
      before,
    );
  });
  return [{ file: path, apply }];
}
