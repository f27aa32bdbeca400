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

/** Any other value of the `merge` attribute names a driver, which settles conflicts. LFS installs none. */
const NO_DRIVER = ["unspecified", "set", "unset", "text", "binary", "lfs"];

/** The paths that count, if they are not ignored. */
export async function handWritten(top: string, paths: string[]): Promise<Set<string>> {
  const asked = paths.filter((path) => !LOCK_FILES.has(posix.basename(path)));
  if (asked.length === 0) return new Set();
  const args = ["check-attr", "-z", "--stdin", "merge", "linguist-generated"];
  const fields = await gitFields(top, args, { input: nulTerminated(asked) });
  // Each path gets a "path, attribute, value" for each of the two attributes.
  const counts = (at: number): boolean =>
    NO_DRIVER.includes(fields[at * 6 + 2] ?? "") && !/^(set|true)$/.test(fields[at * 6 + 5] ?? "");
  return new Set(asked.filter((_, at) => counts(at)));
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

const answers = new LRUCache<string, boolean>({ max: 5000, ttl: TRUSTED_MS });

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
export async function countedPaths(top: string, paths: string[]): Promise<Set<string>> {
  const asked = paths.map((path) => {
    const key = `${top}\0${path}\0${rulesAbove(top, path).map(stampOf)}`;
    return { path, key, counts: isListedAsPlain(top, path) || answers.get(key) };
  });
  const unknown = asked.filter(({ counts }) => counts === undefined);
  if (unknown.length > 0) {
    const names = unknown.map(({ path }) => path);
    const [kept, ignored] = await Promise.all([handWritten(top, names), ignoredAmong(top, names)]);
    for (const each of unknown) {
      each.counts = kept.has(each.path) && !ignored.has(each.path);
      answers.set(each.key, each.counts);
    }
  }
  return new Set(asked.filter(({ counts }) => counts).map(({ path }) => path));
}
