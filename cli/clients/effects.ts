// What a tool call is about to do, whichever client makes it.
import { resolve } from "node:path";
import { textOf } from "../system/text.ts";
import type { Input } from "./dialect.ts";
import { changing, patching, type ToolEdit } from "./edits.ts";
import type { HookEvent } from "./event.ts";
import { DIALECTS } from "./index.ts";

export interface Effect {
  /** The files that it changes. */
  edits: ToolEdit[];
  /** The command that it runs, and where. */
  shell?: { line: string; folder: string };
  /** It seems to change files, but its input does not say which. */
  isUnreadable?: boolean;
}

const WRITES =
  /\b(write|overwrite|edit|create|replace|patch|insert|append|update|modify|save|delete|remove|move|rename)\b/;
/** A name with one of these is surely about files, even if we can't find them in its input. */
const ABOUT_FILES = /\b(files?|patch|editor)\b|^(write|edit)$/;
const PATH_FIELD = /^((relative |target |notebook )?(file ?)?path|(target )?file( ?name)?)$/;
const MOVE_FIELD = /^(source|destination|(old|new) path)$/;
/** With one of these, the file is on some service and not on this machine. */
const REMOTE_FIELD = /^(repo|repository|bucket|url|host|project id|file id)$/;

/** "filePath", "file_path" and "MCP:file-path" all end in "file path". */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[\W_]+/g, " ")
    .toLowerCase();
}

/** For a tool that we don't know, such as another MCP server's, or one that a client has gained. */
function guess(tool: string, input: Input): Effect {
  // A server's own name says nothing about one of its tools.
  const name = wordsOf(tool.replace(/^mcp__.+?__/, ""));
  const fields = Object.entries(input).map(([key, value]) => ({ key: wordsOf(key), value }));
  const isHarmless = fields.some(
    ({ key, value }) => REMOTE_FIELD.test(key) || (key === "dry run" && value === true),
  );
  if (isHarmless || !WRITES.test(name) || /\b(directory|folder)\b/.test(name)) return { edits: [] };
  const moves = /\b(move|rename)\b/.test(name);
  const edits = fields.flatMap(({ key, value }) => {
    if (PATH_FIELD.test(key) || (moves && MOVE_FIELD.test(key))) return changing(value);
    return /\bpatch\b/.test(name) ? patching(value) : [];
  });
  return { edits, isUnreadable: edits.length === 0 && ABOUT_FILES.test(name) };
}

export function effectOf(event: Pick<HookEvent, "client" | "tool" | "toolInput" | "cwd">): Effect {
  const { client, tool, toolInput, cwd } = event;
  const { shell, editTools } = DIALECTS[client];
  if (tool === shell.tool) {
    const folder = resolve(cwd, textOf(toolInput[shell.folderField ?? ""]) ?? ".");
    return { edits: [], shell: { line: textOf(toolInput.command) ?? "", folder } };
  }
  if (!Object.hasOwn(editTools, tool)) return guess(tool, toolInput);
  const edits = editTools[tool]?.(toolInput);
  return { edits: edits ?? [], isUnreadable: edits?.length === 0 };
}
