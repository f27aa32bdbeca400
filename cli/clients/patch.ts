/** One file's part of a patch in Codex's format. */
export interface FilePatch {
  action: "Add" | "Update" | "Delete";
  path: string;
  movedTo?: string;
  lines: string[];
}

export function parsePatch(patch: string): FilePatch[] {
  const files: FilePatch[] = [];
  for (const line of patch.split(/\r?\n/)) {
    const [, action, path] = /^\s*\*\*\* (Add|Update|Delete) File: (.+)/.exec(line) ?? [];
    const movedTo = /^\*\*\* Move to: (.+)/.exec(line)?.[1];
    const file = files.at(-1);
    if (line.trim() === "*** End Patch") break;
    if (path) files.push({ action: action as FilePatch["action"], path: path.trim(), lines: [] });
    else if (file && movedTo) file.movedTo = movedTo.trim();
    else file?.lines.push(line);
  }
  return files;
}

/** Clients forgive white space at the ends of lines when there is no exact match. */
const COMPARISONS = [
  (line: string) => line,
  (line: string) => line.trimEnd(),
  (line: string) => line.replace(/^[ \t]+/, "").trimEnd(),
];

/** Where `wanted` first stands in `lines`, at or after `from`. */
export function seek(lines: string[], wanted: string[], from: number): number | undefined {
  for (const clean of COMPARISONS) {
    const [all, sought] = [lines.map(clean), wanted.map(clean)];
    for (let at = from; at + sought.length <= all.length; at++) {
      if (sought.every((line, offset) => all[at + offset] === line)) return at;
    }
  }
  return undefined;
}

interface Chunk {
  /** A line to find first, such as a function's heading. */
  after: string | undefined;
  old: string[];
  new: string[];
  atEnd: boolean;
}

function chunksOf(lines: string[]): Chunk[] {
  const chunks: Chunk[] = [];
  for (const line of lines) {
    const starts = line.startsWith("@@");
    if (starts || chunks.length === 0) {
      chunks.push({
        after: (starts && line.slice(3)) || undefined,
        old: [],
        new: [],
        atEnd: false,
      });
    }
    const chunk = chunks.at(-1);
    if (starts || !chunk) continue;
    if (line.startsWith("*** End of File")) chunk.atEnd = true;
    else {
      if (!line.startsWith("+")) chunk.old.push(line.slice(1));
      if (!line.startsWith("-")) chunk.new.push(line.slice(1));
    }
  }
  return chunks;
}

/** The text after an update, or nothing if the patch does not fit it. */
export function applyUpdate(text: string, patchLines: string[]): string | undefined {
  const lines = text === "" ? [] : text.replace(/\n$/, "").split("\n");
  const [result, appended]: [string[][], string[][]] = [[], []];
  let [copied, from] = [0, 0];
  for (const chunk of chunksOf(patchLines)) {
    const heading = chunk.after === undefined ? from - 1 : seek(lines, [chunk.after], from);
    if (heading === undefined) return undefined;
    from = heading + 1;
    // With no line to go by, Codex adds to the end of the file.
    if (chunk.old.length === 0) {
      appended.push(chunk.new);
      continue;
    }
    const find = () =>
      seek(lines, chunk.old, chunk.atEnd ? Math.max(from, lines.length - chunk.old.length) : from);
    let at = find();
    // A blank line between chunks is not part of the file.
    if (at === undefined && chunk.old.at(-1) === "") {
      chunk.old.pop();
      if (chunk.new.at(-1) === "") chunk.new.pop();
      at = find();
    }
    if (at === undefined) return undefined;
    result.push(lines.slice(copied, at), chunk.new);
    copied = from = at + chunk.old.length;
  }
  return [...result, lines.slice(copied), ...appended]
    .flat()
    .map((line) => `${line}\n`)
    .join("");
}
