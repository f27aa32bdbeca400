import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { type Command, forEachChild, parse, type Redirection, type SyntaxNode } from "unbash";
import { topOf } from "../checkout/disk.ts";
import { expand, textOf, UNKNOWN } from "./words.ts";

/** One program that a command line runs. */
export interface Invocation {
  /** Empty for a redirection of a group of commands. */
  program: string;
  args: string[];
  /** Where it runs, after each `cd` before it. */
  folder: string;
  /** The variables that the line sets for it. */
  env: Record<string, string>;
  /** The files that its output is sent to. */
  outputs: string[];
}

interface Scope extends Pick<Invocation, "folder" | "env"> {
  /** Where `cd -` leads. */
  previous: string;
  /** Where each `popd` leads, the next one first. */
  pushed: readonly string[];
}

/** Programs that run the rest of their arguments as a command. */
const WRAPPERS = new Set(["command", "exec", "env", "sudo", "time", "nice", "nohup", "timeout"]);
const SHELLS = new Set(["sh", "bash", "zsh", "dash"]);
/** Expanding a wildcard reads the disk, so it is done only where the files matter. */
const TAKES_FILES = /^(git|rm|mv|cp|sed|perl|tee|truncate)$/;
const ASSIGNMENT = /^(\w+)=(.*)$/s;
const DEEPEST = 5;

function wordsOf({ name, args }: Command, folder: string): string[] {
  if (!name) return [];
  const expands = [name, ...args].some(({ text }) => TAKES_FILES.test(basename(text)));
  return [name, ...args].flatMap((word) => {
    if (word.type !== "Word") return word.text;
    return expands ? expand(word, folder) : textOf(word);
  });
}

function outputsOf(redirects: readonly Redirection[]): string[] {
  const targets = redirects.flatMap((redirect) =>
    redirect.type === "Redirect" && /^&?>[>|]?$/.test(redirect.operator) && redirect.target
      ? [textOf(redirect.target)]
      : [],
  );
  return targets.filter((name) => !name.startsWith("/dev/"));
}

function changeFolder(scope: Scope, program: string, args: string[]): void {
  const { folder, previous, pushed } = scope;
  const named = args.find((arg) => !/^-./.test(arg)) ?? homedir();
  // A folder that can't be told is most often the checkout's top, from where git reaches furthest.
  const target = named === UNKNOWN ? topOf(folder) : named === "-" ? previous : named;
  scope.folder = resolve(folder, (program === "popd" ? pushed[0] : target) ?? ".");
  scope.previous = folder;
  if (program !== "cd") scope.pushed = program === "popd" ? pushed.slice(1) : [folder, ...pushed];
}

function* runBy(command: Command, scope: Scope, depth: number): Generator<Invocation, void> {
  const env = { ...scope.env };
  for (const each of command.prefix) {
    if (each.type === "Assignment" && each.value.type === "Word") env[each.name] = each.value.value;
  }
  let words = wordsOf(command, scope.folder);
  while (WRAPPERS.has(basename(words[0] ?? "")) || words[0] === "xargs") {
    const start = words.findIndex((word, at) => at > 0 && !/^(-|\d|\w+=|\{\}$)/.test(word));
    for (const word of words.slice(1, start)) {
      const [, name, value = ""] = ASSIGNMENT.exec(word) ?? [];
      if (name) env[name] = value;
    }
    words = start < 0 ? [] : [...words.slice(start), ...(words[0] === "xargs" ? [UNKNOWN] : [])];
  }
  const [path = "", ...args] = words;
  const program = basename(path);
  yield { program, args, folder: scope.folder, env, outputs: outputsOf(command.redirects) };

  const script = SHELLS.has(program) && args[args.findIndex((arg) => /^-\w*c$/.test(arg)) + 1];
  if (script && depth < DEEPEST) yield* walk(parse(script), { ...scope, env }, depth + 1);
  if (program === "eval" && depth < DEEPEST) yield* walk(parse(args.join(" ")), scope, depth + 1);
  if (/^(cd|pushd|popd)$/.test(program)) changeFolder(scope, program, args);
  for (const arg of program === "export" ? args : []) {
    const [, name, value = ""] = ASSIGNMENT.exec(arg) ?? [];
    if (name) scope.env = { ...scope.env, [name]: value.replace(/^(["'])(.*)\1$/s, "$2") };
  }
}

function* walk(node: SyntaxNode, outer: Scope, depth: number): Generator<Invocation, void> {
  // A `cd` in a subshell ends with it.
  const scope = node.type === "Subshell" || node.type === "CommandExpansion" ? { ...outer } : outer;
  if (node.type === "Redirected") {
    const { folder, env } = scope;
    yield { program: "", args: [], folder, env, outputs: outputsOf(node.redirects) };
  }
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => children.push(child));
  for (const child of children) yield* walk(child, scope, depth);
  if (node.type === "Command") yield* runBy(node, scope, depth);
}

/** The programs that a shell line runs, in order, as far as can be told without running it. */
export function invocationsOf(line: string, folder: string): Invocation[] {
  return [...walk(parse(line), { folder, env: {}, previous: folder, pushed: [] }, 0)];
}

/** For git, its command as if that were the program, such as `mv` for `git -C src mv a b`. */
export function withinGit(invocation: Invocation): Invocation {
  const words = [...invocation.args];
  let { folder } = invocation;
  while (words[0]?.startsWith("-")) {
    const flag = words.shift();
    const value = /^(-C|-c|--git-dir|--work-tree)$/.test(flag ?? "") ? words.shift() : undefined;
    if (flag === "-C" && value && value !== UNKNOWN) folder = resolve(folder, value);
  }
  const [program = UNKNOWN, ...args] = words;
  return { ...invocation, program, args, folder };
}
