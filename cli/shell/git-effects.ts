import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import type { Dirty } from "../checkout/status.ts";
import { git, UNTIED } from "../system/old-git.ts";
import { type Invocation, invocationsOf, withinGit } from "./invocations.ts";
import { UNKNOWN } from "./words.ts";

/** What one git command does to uncommitted files. */
export interface Effect {
  kind: "discard" | "stage" | "unstage" | "commit" | "push";
  /** As the model wrote it, such as "stash". */
  command: string;
  folder: string;
  env: Invocation["env"];
  /** With none, it reaches the whole checkout. */
  pathspecs: string[];
  /** Which of the files under the pathspecs it reaches. */
  reaches(file: Dirty): boolean;
  /** For a commit: what is already staged goes in too. */
  withStaged?: boolean;
  /** For a push: the local side of each ref. */
  refs?: string[];
  /** It goes on with a merge or the like, or gives it up, and takes no paths. */
  step?: string;
}

type Reach = Omit<Effect, "command" | "folder" | "env"> & { folder?: string };

type Awaitable<Value> = Value | Promise<Value>;

interface Words {
  has(...flags: string[]): boolean;
  positionals: string[];
  /** What follows `--`, if that is there. */
  paths: string[] | undefined;
  folder: string;
}

const any = (): boolean => true;
const none = (): boolean => false;
const staged = (file: Dirty): boolean => file.staged;
const tracked = ({ untracked }: Dirty): boolean => !untracked;

function discard(reaches: Effect["reaches"], pathspecs: string[] = []): Reach {
  return { kind: "discard", reaches, pathspecs };
}

function stage({ has, positionals }: Words): Reach | undefined {
  if (has("n", "dry-run")) return undefined;
  return { kind: "stage", reaches: has("u", "update") ? tracked : any, pathspecs: positionals };
}

/** To go on with a merge or the like commits what is staged. To give up undoes the `lost` files. */
function nextStep({ has }: Words, lost: Effect["reaches"]): Reach | undefined {
  const flag = ["continue", "abort", "skip"].find((name) => has(name));
  if (!flag) return undefined;
  const commit: Reach = { kind: "commit", reaches: none, pathspecs: [], withStaged: true };
  return { ...(flag === "continue" ? commit : discard(lost)), step: `--${flag}` };
}

/** Git takes such a name, as of a branch `docs` beside a folder `docs`, for the commit. */
async function isCommitAndFile(name: string | undefined, folder: string): Promise<boolean> {
  if (name === undefined || !existsSync(resolve(folder, name))) return false;
  return (await git(["rev-parse", "--verify", "--quiet", `${name}^{commit}`], folder, UNTIED)).ok;
}

/** For each command: its options that take a value, as short letters and long names, and its reach. */
const COMMANDS: Record<string, [string[], (words: Words) => Awaitable<Reach | undefined>]> = {
  stash: [
    ["m", "message"],
    ({ has, positionals: [verb = "push", ...rest], paths }) => {
      const isPush = verb === "push" || paths?.includes(verb);
      if (!isPush && verb !== "save") return undefined;
      const all = has("u", "include-untracked", "a", "all") ? any : tracked;
      const pathspecs = paths ?? (isPush ? rest : []);
      return discard(has("S", "staged") ? staged : all, pathspecs);
    },
  ],
  reset: [
    [],
    ({ has, positionals, paths, folder }) => {
      if (has("hard")) return discard(tracked);
      if (has("merge")) return discard(staged);
      const pathspecs = paths ?? positionals.filter((name) => existsSync(resolve(folder, name)));
      return has("soft", "keep") ? undefined : { kind: "unstage", reaches: any, pathspecs };
    },
  ],
  checkout: [
    ["b", "B", "orphan"],
    async ({ has, positionals, paths, folder }) => {
      if (paths?.length) return discard(tracked, paths);
      // A word that names no changed file is a branch, and git refuses to lose changes for that.
      const named = positionals.filter((name) => name !== UNKNOWN && name !== "-");
      if (await isCommitAndFile(named[0], folder)) named.shift();
      const isPaths = named.some((name) => existsSync(resolve(folder, name)));
      if (has("f", "force") && !isPaths) return discard(tracked);
      return named.length > 0 && !has("b", "B") ? discard(tracked, named) : undefined;
    },
  ],
  switch: [[], ({ has }) => (has("f", "force", "discard-changes") ? discard(tracked) : undefined)],
  restore: [
    ["s", "source"],
    ({ has, positionals: pathspecs }) =>
      has("S", "staged") && !has("W", "worktree")
        ? { kind: "unstage", reaches: any, pathspecs }
        : discard(tracked, pathspecs),
  ],
  clean: [
    ["e", "exclude"],
    ({ has, positionals }) =>
      has("n", "dry-run", "X")
        ? undefined
        : discard(({ untracked }) => untracked, positionals.length > 0 ? positionals : ["."]),
  ],
  rm: [
    [],
    ({ has, positionals }) =>
      has("f", "force") && !has("cached", "n") ? discard(tracked, positionals) : undefined,
  ],
  "checkout-index": [
    [],
    ({ has, positionals }) => (has("f", "force") ? discard(tracked, positionals) : undefined),
  ],
  "read-tree": [[], ({ has }) => (has("u") && has("reset") ? discard(tracked) : undefined)],
  worktree: [
    [],
    ({ has, positionals: [verb, path = UNKNOWN], folder }) =>
      verb === "remove" && has("f", "force") && path !== UNKNOWN
        ? { ...discard(any), folder: resolve(folder, path), step: verb }
        : undefined,
  ],
  rebase: [[], (words) => nextStep(words, tracked)],
  am: [[], (words) => nextStep(words, tracked)],
  merge: [[], (words) => nextStep(words, staged)],
  "cherry-pick": [[], (words) => nextStep(words, staged)],
  revert: [[], (words) => nextStep(words, staged)],
  add: [[], stage],
  stage: [[], stage],
  commit: [
    ["m", "message", "F", "file", "C", "c", "t", "author", "date", "fixup", "squash", "trailer"],
    ({ has, positionals: pathspecs }) => {
      if (has("dry-run")) return undefined;
      const reaches = pathspecs.length > 0 || has("a", "all") ? tracked : none;
      const withStaged = has("i", "include") || (pathspecs.length === 0 && !has("o", "only"));
      return { kind: "commit", reaches, pathspecs, withStaged };
    },
  ],
  push: [
    ["o", "push-option", "repo"],
    ({ has, positionals: [, ...refspecs] }) => {
      if (has("n", "dry-run", "d", "delete")) return undefined;
      const named = refspecs.map((refspec) => refspec.replace(/^\+|:.*$/g, ""));
      const refs = named.length === 0 || named.includes(UNKNOWN) ? ["HEAD"] : named.filter(Boolean);
      return { kind: "push", reaches: none, pathspecs: [], refs };
    },
  ],
};

/** Git takes no alias for one of its own commands, so these need no look at its settings. */
const HARMLESS =
  /^(status|diff|log|show|branch|fetch|pull|grep|blame|ls-files|rev-parse|remote|config|tag)$/;

function wordsOf(args: string[], valued: string[], folder: string): Words {
  const options = Object.fromEntries(
    valued.map((name) => [name, { type: "string" as const, ...(!name[1] && { short: name }) }]),
  );
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const end = args.indexOf("--");
  return {
    has: (...flags) => flags.some((flag) => flag in values),
    positionals,
    paths: end < 0 ? undefined : args.slice(end + 1),
    folder,
  };
}

async function effectsOf(invocation: Invocation, aliased = 0): Promise<Effect[]> {
  const { program: command, args: rest, folder } = withinGit(invocation);
  const [valued, reachOf] = (Object.hasOwn(COMMANDS, command) && COMMANDS[command]) || [];
  if (valued && reachOf) {
    const reach = await reachOf(wordsOf(rest, valued, folder));
    if (!reach) return [];
    const pathspecs = reach.pathspecs.includes(UNKNOWN) ? [] : reach.pathspecs;
    return [{ folder, ...reach, pathspecs, command, env: invocation.env }];
  }
  if (command === UNKNOWN || HARMLESS.test(command) || aliased > 3) return [];
  const alias = (await git(["config", "--get", `alias.${command}`], folder, UNTIED)).stdout.trim();
  const meant = invocationsOf(alias.startsWith("!") ? alias.slice(1) : `git ${alias}`, folder);
  meant.at(-1)?.args.push(...rest);
  const withEnv = meant.map((each) => ({ ...each, env: { ...invocation.env, ...each.env } }));
  return alias ? gitEffects(withEnv, aliased + 1) : [];
}

/** What the git commands of a shell line do to uncommitted files, in order. */
export async function gitEffects(invocations: Invocation[], aliased = 0): Promise<Effect[]> {
  const commands = invocations.filter(({ program }) => program === "git");
  return (await Promise.all(commands.map((each) => effectsOf(each, aliased)))).flat();
}
