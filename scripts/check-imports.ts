// Fails if the folders of a project's object import each other in a circle. Biome finds circles of
// files, but two folders can depend on each other without one.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

const ROOT = "durable-objects/project";
const IMPORT = /(?:from |import ?\(?)"(\.[^"]+)"/g;

/** A file at the top, such as features.ts, counts as a folder of its own. */
function folderOf(path: string): string {
  return relative(ROOT, path).split(sep)[0] ?? "";
}

/** For each folder, the others that it imports, and one import that does so. */
const imports = new Map<string, Map<string, string>>();
for (const name of readdirSync(ROOT, { recursive: true, encoding: "utf8" })) {
  if (!name.endsWith(".ts")) continue;
  const file = join(ROOT, name);
  const targets = imports.get(folderOf(file)) ?? new Map<string, string>();
  imports.set(folderOf(file), targets);
  for (const [, specifier = ""] of readFileSync(file, "utf8").matchAll(IMPORT)) {
    const target = folderOf(join(dirname(file), specifier));
    if (target !== folderOf(file)) targets.set(target, `${file} imports ${specifier}`);
  }
}

/** The shortest chain of imports that leads from a folder back to itself. */
function circleThrough(start: string): string[] | undefined {
  const chains = new Map<string, string[]>([[start, []]]);
  for (const [folder, chain] of chains) {
    for (const [target, line] of imports.get(folder) ?? []) {
      if (target === start) return [...chain, line];
      if (!chains.has(target)) chains.set(target, [...chain, line]);
    }
  }
  return undefined;
}

const [shortest] = [...imports.keys()]
  .map(circleThrough)
  .filter((circle) => circle !== undefined)
  .sort((a, b) => a.length - b.length);
if (shortest) {
  console.error(`Folders import each other in a circle:\n  ${shortest.join("\n  ")}`);
  console.error("Move what both need into a folder that imports neither.");
  process.exitCode = 1;
}
