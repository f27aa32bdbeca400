import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { type Command, forEachChild, parse, type SyntaxNode, type Word } from "unbash";

/** Stands for a word that only the shell can work out, such as `$FILES` or `$(ls)`. */
export const UNKNOWN = "\0";

/** One program that a command line runs. */
export interface Invocation {
  program: string;
  args: string[];
  /** Where it runs, after each `cd` before it. */
  folder: string;
  /** The variables that the line sets for it. */
  env: Record<string, string>;
  /** The files that its output is sent to. */
  outputs: string[];
}

type Scope = Pick<Invocation, "folder" | "env">;

/** Programs that run the rest of their arguments as a command. */
const WRAPPERS = new Set(["command", "exec", "env", "sudo", "time", "nice", "nohup", "timeout"]);
const SHELLS = new Set(["sh", "bash", "zsh", "dash"]);
const ASSIGNMENT = /^(\w+)=(.*)$/s;
const DEEPEST = 5;

function isExpanded(node: SyntaxNode): boolean {
  let found = node.type.endsWith("Expansion") || node.type === "ProcessSubstitution";
  if (!found) forEachChild(node, (child) => (found ||= isExpanded(child)));
  return found;
}

function textOf(word: Word): string {
  if (isExpanded(word)) return UNKNOWN;
  return /^~(\/|$)/.test(word.text) ? homedir() + word.value.slice(1) : word.value;
}

function wordsOf({ name, args }: Command): string[] {
  const rest = args.map((arg) => (arg.type === "Word" ? textOf(arg) : arg.text));
  return name ? [textOf(name), ...rest] : [];
}

function* runBy(command: Command, scope: Scope, depth: number): Generator<Invocation, void> {
  const env = { ...scope.env };
  for (const each of command.prefix) {
    if (each.type === "Assignment" && each.value.type === "Word") env[each.name] = each.value.value;
  }
  let words = wordsOf(command);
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
  const outputs = command.redirects.flatMap((redirect) =>
    redirect.type === "Redirect" && /^&?>[>|]?$/.test(redirect.operator) && redirect.target
      ? [textOf(redirect.target)]
      : [],
  );
  yield { program, args, folder: scope.folder, env, outputs };

  const script = SHELLS.has(program) && args[args.findIndex((arg) => /^-\w*c$/.test(arg)) + 1];
  if (script && depth < DEEPEST) yield* walk(parse(script), { ...scope, env }, depth + 1);
  if (program === "cd" || program === "pushd") {
    const target = args.find((arg) => !arg.startsWith("-")) ?? homedir();
    if (target !== UNKNOWN) scope.folder = resolve(scope.folder, target);
  }
  for (const arg of program === "export" ? args : []) {
    const [, name, value = ""] = ASSIGNMENT.exec(arg) ?? [];
    if (name) scope.env = { ...scope.env, [name]: value.replace(/^(["'])(.*)\1$/s, "$2") };
  }
}

function* walk(node: SyntaxNode, outer: Scope, depth: number): Generator<Invocation, void> {
  // A `cd` in a subshell ends with it.
  const scope = node.type === "Subshell" || node.type === "CommandExpansion" ? { ...outer } : outer;
  const children: SyntaxNode[] = [];
  forEachChild(node, (child) => children.push(child));
  for (const child of children) yield* walk(child, scope, depth);
  if (node.type === "Command") yield* runBy(node, scope, depth);
}

/** The programs that a shell line runs, in order, as far as can be told without running it. */
export function invocationsOf(line: string, folder: string): Invocation[] {
  return [...walk(parse(line), { folder, env: {} }, 0)];
}
