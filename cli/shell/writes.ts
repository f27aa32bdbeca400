import { statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { entryAt, topOf } from "../checkout/disk.ts";
import { gitFields } from "../system/git.ts";
import { type Invocation, withinGit } from "./invocations.ts";
import { UNKNOWN } from "./words.ts";

/** These change no file, unless their output is sent to one. */
const ONLY_READS =
  /^(|cd|pwd|ls|cat|head|tail|grep|rg|wc|diff|jq|echo|printf|sleep|true|test|date|ps|which|cut|tr|nl|stat|du|mkdir)$/;
/** These change no file of the working tree. */
const GIT_ONLY_READS = /^(status|diff|log|show|blame|grep|ls-files|rev-parse|fetch|add|branch)$/;

/** A move names each file twice, and one call checks at most 1,000. */
const MOST_IN_FOLDER = 400;

function kindOf(path: string): "file" | "folder" | undefined {
  try {
    return statSync(path).isDirectory() ? "folder" : "file";
  } catch {
    return undefined;
  }
}

/**
 * The files at or below a path, named from there. Of a large folder it gives the newest, since
 * another session's edit will be among those.
 */
async function filesAt(path: string): Promise<string[]> {
  if (kindOf(path) === "file") return [""];
  if (kindOf(path) !== "folder" || entryAt(path)?.isSymbolicLink()) return [];
  if (!topOf(path) || /(^|\/)\.git(\/|$)/.test(path)) return [];
  const names = await gitFields(path, ["ls-files", "-zco", "--exclude-standard"]);
  const files = names.flatMap((name) => {
    const facts = entryAt(join(path, name));
    return facts?.isFile() ? { name, atMs: facts.ctimeMs } : [];
  });
  const newestFirst = files.sort((a, b) => b.atMs - a.atMs);
  return newestFirst.slice(0, MOST_IN_FOLDER).map(({ name }) => name);
}

/** Where the files of `source` are, once it is at each of these places. */
async function placed(source: string, ...places: string[]): Promise<string[]> {
  return (await filesAt(source)).flatMap((name) => places.map((place) => join(place, name)));
}

/** The files that the common programs for changing a file are given. */
async function argumentsWritten({ program, args, folder }: Invocation): Promise<string[]> {
  const has = (flag: RegExp): boolean => args.some((arg) => flag.test(arg));
  const isNamed = (arg = "-"): boolean => !arg.startsWith("-") && arg !== UNKNOWN && arg !== "";
  const named = args.filter(isNamed).map((name) => resolve(folder, name));
  const takesFolders = program === "mv" || has(/^(-\w*[rRa]|--recursive)/);
  const existing = (): string[] => named.filter((path) => kindOf(path) === "file");

  if (program === "agent-mail" && args[0] === "recover") return existing();
  if (program === "tee") return named;
  if (program === "truncate") return existing();
  if (program === "sed" || program === "perl") {
    return has(/^(-[Ernpsz0]*i|--in-place)/) ? existing() : [];
  }
  if (program === "rm" && !has(/^--cached$/)) {
    const removed = (takesFolders ? named : existing()).map((path) => placed(path, path));
    return (await Promise.all(removed)).flat();
  }
  const target = isNamed(args.at(-1)) ? named.pop() : undefined;
  if (program !== "mv" && (program !== "cp" || !target)) return [];
  const moved = (takesFolders ? named : existing()).map((source) => {
    const made = target && (kindOf(target) === "folder" ? join(target, basename(source)) : target);
    return placed(source, ...(program === "mv" ? [source] : []), ...(made ? [made] : []));
  });
  return (await Promise.all(moved)).flat();
}

/**
 * The files that a shell line plainly writes, as in `> file` or `sed -i`. A model that is refused
 * an edit tool often tries these next. What other programs change has no owner.
 */
export async function filesWrittenBy(invocations: readonly Invocation[]): Promise<string[]> {
  const written = invocations.map(async (invocation) => {
    const { program, outputs, folder } = invocation;
    const named = await argumentsWritten(program === "git" ? withinGit(invocation) : invocation);
    const sent = outputs.filter((name) => name !== UNKNOWN).map((name) => resolve(folder, name));
    return [...sent, ...named.filter((path) => !path.startsWith("/dev/"))];
  });
  return (await Promise.all(written)).flat();
}

/** Whether the program plainly leaves every file of the working tree as it is. */
export function onlyReads(invocation: Invocation): boolean {
  const { program, outputs, args } = invocation;
  if (outputs.length > 0) return false;
  if (program === "git") return GIT_ONLY_READS.test(withinGit(invocation).program);
  // Models read parts of files with this.
  if (program === "sed")
    return args[0] === "-n" && /^[\d,$]+p$/.test(args[1] ?? "") && args.length < 4;
  return ONLY_READS.test(program);
}
