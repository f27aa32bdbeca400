import { join, posix } from "node:path";
import { LRUCache } from "lru-cache";
import { gitFields, nulTerminated, runGit } from "../system/git.ts";
import { entryIfReadable, stampOf } from "./disk.ts";

/** A package manager writes these, and the cure for a conflict in one is to write it again. */
const LOCK_FILES = new Set(
  `.terraform.lock.hcl Cargo.lock Cartfile.resolved Chart.lock Gemfile.lock Gopkg.lock
  MODULE.bazel.lock Manifest.toml Package.resolved Pipfile.lock Podfile.lock bun.lock bun.lockb
  cabal.project.freeze composer.lock conan.lock deno.lock flake.lock go.sum go.work.sum
  gradle.lockfile mix.lock npm-shrinkwrap.json package-lock.json packages.lock.json paket.lock
  pdm.lock pixi.lock pnpm-lock.yaml poetry.lock pubspec.lock pylock.toml renv.lock
  stack.yaml.lock uv.lock yarn.lock`.split(/\s+/),
);

/** How git merges a file that counts. */
export type MergeUnit = "lines" | "file";

/** By the value of the `merge` attribute. Any other names a driver, which settles conflicts. */
const UNITS = new Map<string | undefined, MergeUnit>([
  ["unspecified", "lines"],
  ["set", "lines"],
  ["text", "lines"],
  ["unset", "file"],
  ["binary", "file"],
  // Git LFS names a driver but installs none.
  ["lfs", "file"],
]);

/** The paths that count, each with how git merges it. Whether one is ignored is not asked. */
export async function mergeUnits(top: string, paths: string[]): Promise<Map<string, MergeUnit>> {
  const asked = paths.filter((path) => !LOCK_FILES.has(posix.basename(path)));
  if (asked.length === 0) return new Map();
  const args = ["check-attr", "-z", "--stdin", "merge", "linguist-generated"];
  const fields = await gitFields(top, args, { input: nulTerminated(asked) });
  const units = new Map<string, MergeUnit>();
  for (const [at, path] of asked.entries()) {
    // Each path gets a "path, attribute, value" for each of the two attributes.
    const unit = UNITS.get(fields[at * 6 + 2] ?? "unspecified");
    if (unit && !["set", "true"].includes(fields[at * 6 + 5] ?? "")) units.set(path, unit);
  }
  return units;
}

async function ignoredAmong(top: string, paths: string[]): Promise<Set<string>> {
  // Without "./", git would read a leading colon as a pathspec's magic.
  const input = nulTerminated(paths.map((path) => `./${path}`));
  const ignored = await gitFields(top, ["check-ignore", "-z", "--stdin"], { input, allow: [1] });
  return new Set(ignored.map((path) => path.slice(2)));
}

/** The files of rules in the working tree that could apply to the path. */
function rulesAbove(top: string, path: string): string[] {
  const folder = posix.dirname(path);
  const here = [".gitignore", ".gitattributes"].map((name) => join(top, folder, name));
  return folder === posix.dirname(folder) ? here : [...here, ...rulesAbove(top, folder)];
}

/** This covers the rules that are kept elsewhere, such as the user's own ignore file. */
const TRUSTED_MS = 300_000;

const answers = new LRUCache<string, { unit: MergeUnit | undefined }>({
  max: 5000,
  ttl: TRUSTED_MS,
});

/** By working tree: the tracked files that have neither attribute, with a NUL on each side of each. */
const plainFiles = new LRUCache<string, { atMs: number; names?: Buffer }>({ max: 10 });

/** Asks git about all tracked files ahead of time, so that the hook of an edit need not start it. */
export async function listPlainFiles(top: string): Promise<void> {
  const [atMs, last] = [Date.now(), plainFiles.get(top)];
  if (last && atMs - last.atMs < TRUSTED_MS) return;
  plainFiles.set(top, { atMs });
  const { stdout } = await runGit(top, ["ls-files", "-z", ":(attr:!merge !linguist-generated)"]);
  plainFiles.set(top, { atMs, names: Buffer.concat([Buffer.of(0), stdout]) });
}

function isListedAsPlain(top: string, path: string): boolean {
  const { atMs = 0, names } = plainFiles.get(top) ?? {};
  if (!names?.includes(`\0${path}\0`) || LOCK_FILES.has(posix.basename(path))) return false;
  // A file's time comes from a coarser clock than ours.
  const beforeMs = atMs - 20;
  return rulesAbove(top, path).every((file) => (entryIfReadable(file)?.ctimeMs ?? 0) < beforeMs);
}

/**
 * Which of these paths, as git names them under `top`, count for conflicts and for ownership. Git
 * is asked about a path only if it is new to us, or its rules have changed.
 */
export async function countedPaths(top: string, paths: string[]): Promise<Map<string, MergeUnit>> {
  const asked = paths.map((path) => {
    const key = `${top}\0${path}\0${rulesAbove(top, path).map(stampOf)}`;
    const plain = { unit: "lines" } as const;
    return { path, key, answer: isListedAsPlain(top, path) ? plain : answers.get(key) };
  });
  const unknown = asked.filter(({ answer }) => !answer);
  if (unknown.length > 0) {
    const names = unknown.map(({ path }) => path);
    const [units, ignored] = await Promise.all([mergeUnits(top, names), ignoredAmong(top, names)]);
    for (const each of unknown) {
      each.answer = { unit: ignored.has(each.path) ? undefined : units.get(each.path) };
      answers.set(each.key, each.answer);
    }
  }
  return new Map(asked.flatMap(({ path, answer }) => (answer?.unit ? [[path, answer.unit]] : [])));
}
