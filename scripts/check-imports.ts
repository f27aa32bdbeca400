// Fails if folders of the source import each other in a circle. Biome finds circles of files, but
// two folders can depend on each other without one.
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const SOURCE =
  "{cli,client,common,contract,directory,durable-objects,git,glob,history,scripts,web,worker}/**/*.{ts,tsx}";
/** Each folder in these is a part of its own, and so is each file at their top. */
const DIVIDED = /^(durable-objects\/project|cli|web)\/[^/]+/;
const IMPORT = /(?:from |import ?\(?)"(\.[^"]+)"/g;

function folderOf(path: string): string {
  return DIVIDED.exec(path)?.[0] ?? path.replace(/\/.*/, "");
}

/** For each folder, the others that it imports, and one import that does so. */
const imports = new Map<string, Map<string, string>>();
for (const file of globSync(SOURCE)) {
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
