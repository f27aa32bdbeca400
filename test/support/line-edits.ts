import { join } from "node:path";

/** `removed` lines from line `at` on, counted from 0, give way to `added`. */
export interface LineEdit {
  at: number;
  removed: number;
  added: string[];
}

export const EDIT_TOOLS = ["Edit", "Write", "replace", "write_file", "apply_patch"] as const;
export type EditTool = (typeof EDIT_TOOLS)[number];

export function linesOf(text: string): string[] {
  return text.replace(/\r?\n$/, "").split(/\r?\n/);
}

export function applied(text: string, { at, removed, added }: LineEdit): string {
  const end = text.includes("\r\n") ? "\r\n" : "\n";
  return linesOf(text)
    .toSpliced(at, removed, ...added)
    .map((line) => line + end)
    .join("");
}

/** What a model would pass to a tool for this edit, with enough context to name one place. */
export function toolInput(tool: EditTool, top: string, path: string, text: string, edit: LineEdit) {
  const lines = linesOf(text);
  const whole = lines.join("\n");
  const file_path = tool === "Edit" || tool === "Write" ? join(top, path) : path;
  if (tool === "Write" || tool === "write_file") {
    return { file_path, content: applied(`${whole}\n`, edit) };
  }
  const { at, removed, added } = edit;
  const gone = lines.slice(at, at + removed);
  for (let context = 3; ; context++) {
    const above = lines.slice(Math.max(0, at - context), at);
    const below = lines.slice(at + removed, at + removed + context);
    const old_string = [...above, ...gone, ...below].join("\n");
    if (whole.indexOf(old_string) !== whole.lastIndexOf(old_string)) continue;
    if (tool !== "apply_patch") {
      return { file_path, old_string, new_string: [...above, ...added, ...below].join("\n") };
    }
    const body = [above, gone, added, below].flatMap((part, index) =>
      part.map((line) => " -+ "[index] + line),
    );
    const patch = ["*** Begin Patch", `*** Update File: ${path}`, "@@", ...body, "*** End Patch"];
    return { command: patch.join("\n") };
  }
}
