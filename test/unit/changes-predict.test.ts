import { expect, it } from "vitest";
import { ANYWHERE, UNFORESEEN } from "../../cli/clients/edits.ts";
import { effectOf } from "../../cli/clients/effects.ts";

const effect = (client, tool, toolInput) => effectOf({ client, tool, toolInput, cwd: "/" });

/** The tool that takes such an input. */
function toolFor(input) {
  if (input.command) return ["codex", "apply_patch"];
  if (input.allow_multiple) return ["gemini", "replace"];
  if (input.new_source) return ["claude", "NotebookEdit"];
  return ["claude", input.edits ? "MultiEdit" : input.content ? "Write" : "Edit"];
}

const after = (input, before) =>
  effect(...toolFor(input), { file_path: "a", notebook_path: "a", ...input }).edits[0].apply(
    before,
  );
const patched = (body, before) =>
  after({ command: `*** Begin Patch\n*** Update File: a\n${body}\n*** End Patch` }, before);

it.each([
  ["one match", { old_string: "b", new_string: "$&" }, "a\nb\n", "a\n$&\n"],
  ["all matches", { old_string: "a", new_string: "b", replace_all: true }, "a a", "b b"],
  ["Gemini's many", { old_string: "a", new_string: "b", allow_multiple: true }, "a a", "b b"],
  ["an ambiguous match", { old_string: "a", new_string: "b" }, "a a", UNFORESEEN],
  ["no match", { old_string: "x", new_string: "b" }, "a", UNFORESEEN],
  ["a new file", { old_string: "", new_string: "b" }, undefined, "b"],
  ["a wrong indent", { old_string: "a\nb", new_string: "a\nc" }, "  a\n  b\n", "  a\nc\n"],
  ["CRLF", { old_string: "a\nb", new_string: "c\nd" }, "a\r\nb\r\n", "c\r\nd\r\n"],
  [
    "UTF-8 after a BOM",
    { old_string: "é", new_string: "e" },
    "\xef\xbb\xbf\xc3\xa9",
    "\xef\xbb\xbfe",
  ],
  [
    "several steps",
    { edits: ["ab", "bc"].map(([old_string, new_string]) => ({ old_string, new_string })) },
    "a",
    "c",
  ],
  ["UTF-16", { old_string: "ab", new_string: "c" }, "a\0b\0", ANYWHERE],
  ["a whole file", { content: "b\n" }, "a\r\n", "b\r\n"],
  ["a notebook's cell", { new_source: "b" }, "{}", ANYWHERE],
])("foresees an edit with %s", (_, input, before, expected) => {
  expect(after(input, before)).toBe(expected);
});

it.each([
  ["a heading", "@@ two\n-x\n+y", "one\nx\ntwo\nx\n", "one\nx\ntwo\ny\n"],
  ["two chunks", "@@\n-x\n+y\n\n@@\n-x\n+z", "x\nx\n", "y\nz\n"],
  ["the end of the file", "@@\n-x\n+y\n*** End of File", "x\nx\n", "x\ny\n"],
  ["no context", "@@\n+y", "x", "x\ny\n"],
  ["other white space", "-x\n+y", "  x \n", "y\n"],
  ["lines that are not there", "@@\n-q\n+y", "x\n", UNFORESEEN],
])("foresees a patch with %s", (_, body, before, expected) => {
  expect(patched(body, before)).toBe(expected);
});

it.each([
  ["mcp__filesystem__write_file", { path: "a", content: "" }, ["a"]],
  ["mcp__filesystem__move_file", { source: "a", destination: "b" }, ["a", "b"]],
  ["mcp__serena__replace_symbol_body", { relative_path: "a", name_path: "f" }, ["a"]],
  ["mcp__ide__applyPatch", { text: "*** Begin Patch\n*** Delete File: a" }, ["a"]],
  ["StrReplace", { filePath: "a" }, ["a"]],
  ["mcp__filesystem__read_file", { path: "a" }, []],
  ["mcp__edit-tools__search", { path: "a" }, []],
  ["mcp__filesystem__create_directory", { path: "a" }, []],
  ["mcp__filesystem__edit_file", { path: "a", dryRun: true }, []],
  ["mcp__github__create_or_update_file", { repo: "r", path: "a", content: "" }, []],
  ["mcp__linear__create_issue", { title: "a" }, []],
  ["mcp__other__write_file", { where: "a" }, "unreadable"],
  ["Edit", { renamed_field: "a" }, "unreadable"],
])("takes %s with %j for an edit of %j", (tool, input, expected) => {
  const { edits, isUnreadable } = effect("claude", tool, input);
  expect(isUnreadable ? "unreadable" : edits.map(({ file }) => file)).toEqual(expected);
});
