import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Dirty } from "../checkout/status.ts";
import { git } from "../system/git.ts";
import { gitWordsOf, namesFile, type Words } from "./git-words.ts";
import { type Invocation, invocationsOf, withinGit } from "./invocations.ts";
import { REF_COMMANDS, type RefReach } from "./ref-effects.ts";
import { UNKNOWN } from "./words.ts";

/** A git command, and where it runs. */
export interface Located extends Pick<Invocation, "folder" | "env"> {
  /** As the model wrote it, such as "stash". */
  command: string;
}

/** What one git command does to uncommitted files. */
export interface FileEffect extends Located {
  kind: "discard" | "stage" | "unstage" | "commit" | "push" | "merge";
  /** With none, it reaches the whole checkout. */
  pathspecs: string[];
  /** Which of the files under the pathspecs it reaches. */
  reaches(file: Dirty): boolean;
  /** For a commit: what is already staged goes in too. */
  withStaged?: boolean;
  /** For a push: the local side of each ref. For a merge: what it brings in. */
  refs?: string[];
  /** It goes on with a merge or the like, or gives it up, and takes no paths. */
  step?: string;
}

export type GitEffect = FileEffect | (Located & RefReach);

type Reach = Omit<FileEffect, keyof Located> & { folder?: string };

export function actsOnFiles(effect: GitEffect): effect is FileEffect {
  return "reaches" in effect;
}

const any = (): boolean => true;
const none = (): boolean => false;
const staged = (file: Dirty): boolean => file.staged;
const tracked = ({ untracked }: Dirty): boolean => !untracked;

function discard(reaches: FileEffect["reaches"], pathspecs: string[] = []): Reach {
  return { kind: "discard", reaches, pathspecs };
}

function stage({ has, positionals }: Words): Reach | undefined {
  if (has("n", "dry-run")) return undefined;
  return { kind: "stage", reaches: has("u", "update") ? tracked : any, pathspecs: positionals };
}

/** To go on with a merge or the like commits what is staged. To give up undoes the `lost` files. */
function nextStep({ has }: Words, lost: FileEffect["reaches"]): Reach | undefined {
  const flag = ["continue", "abort", "skip"].find((name) => has(name));
  if (!flag) return undefined;
  const commit: Reach = { kind: "commit", reaches: none, pathspecs: [], withStaged: true };
  return { ...(flag === "continue" ? commit : discard(lost)), step: `--${flag}` };
}

function merging({ has }: Words, refs: string[]): Reach | undefined {
  if (has("autostash", "rebase", "r") || refs.includes(UNKNOWN)) return undefined;
  return {
    kind: "merge",
    reaches: any,
    pathspecs: [],
    refs: refs.length > 0 ? refs : ["@{upstream}"],
  };
}

const FILE_COMMANDS: Record<
  string,
  (words: Words) => Reach | undefined | Promise<Reach | undefined>
> = {
  stash: ({ has, positionals: [verb = "push", ...rest], paths }) => {
    const isPush = verb === "push" || paths?.includes(verb);
    if (!isPush && verb !== "save") return undefined;
    const all = has("u", "include-untracked", "a", "all") ? any : tracked;
    const pathspecs = paths ?? (isPush ? rest : []);
    return discard(has("S", "staged") ? staged : all, pathspecs);
  },
  reset: ({ has, positionals, paths, folder }) => {
    if (has("hard")) return discard(tracked);
    if (has("merge")) return discard(staged);
    const pathspecs = paths ?? positionals.filter((name) => existsSync(resolve(folder, name)));
    return has("soft", "keep") ? undefined : { kind: "unstage", reaches: any, pathspecs };
  },
  checkout: async ({ has, positionals, paths, folder }) => {
    if (paths?.length) return discard(tracked, paths);
    // A word that names no changed file is a branch, and git refuses to lose changes for that.
    const named = positionals.filter((name) => name !== UNKNOWN && name !== "-");
    const [first] = named;
    if (first && existsSync(resolve(folder, first)) && !(await namesFile(first, folder)))
      named.shift();
    const isPaths = named.some((name) => existsSync(resolve(folder, name)));
    if (has("f", "force") && !isPaths) return discard(tracked);
    return named.length > 0 && !has("b", "B") ? discard(tracked, named) : undefined;
  },
  switch: ({ has }) => (has("f", "force", "discard-changes") ? discard(tracked) : undefined),
  restore: ({ has, positionals: pathspecs }) =>
    has("S", "staged") && !has("W", "worktree")
      ? { kind: "unstage", reaches: any, pathspecs }
      : discard(tracked, pathspecs),
  clean: ({ has, positionals }) =>
    has("n", "dry-run", "X")
      ? undefined
      : discard(({ untracked }) => untracked, positionals.length > 0 ? positionals : ["."]),
  rm: ({ has, positionals }) =>
    has("f", "force") && !has("cached", "n") ? discard(tracked, positionals) : undefined,
  "checkout-index": ({ has, positionals }) =>
    has("f", "force") ? discard(tracked, positionals) : undefined,
  "read-tree": ({ has }) => (has("u") && has("reset") ? discard(tracked) : undefined),
  worktree: ({ has, positionals: [verb, path = UNKNOWN], folder }) =>
    verb === "remove" && has("f", "force") && path !== UNKNOWN
      ? { ...discard(any), folder: resolve(folder, path), step: verb }
      : undefined,
  rebase: (words) => nextStep(words, tracked),
  am: (words) => nextStep(words, tracked),
  merge: (words) => nextStep(words, staged) ?? merging(words, words.positionals),
  pull: (words) => {
    const [remote, ...branches] = words.positionals;
    return merging(
      words,
      branches.map((branch) => `${remote}/${branch}`),
    );
  },
  "cherry-pick": (words) => nextStep(words, staged),
  revert: (words) => nextStep(words, staged),
  add: stage,
  stage: stage,
  commit: ({ has, positionals: pathspecs }) => {
    if (has("dry-run")) return undefined;
    const reaches = pathspecs.length > 0 || has("a", "all") ? tracked : none;
    const withStaged = has("i", "include") || (pathspecs.length === 0 && !has("o", "only"));
    return { kind: "commit", reaches, pathspecs, withStaged };
  },
  push: ({ has, positionals: [, ...refspecs] }) => {
    if (has("n", "dry-run", "d", "delete")) return undefined;
    const named = refspecs.map((refspec) => refspec.replace(/^\+|:.*$/g, ""));
    const refs = named.length === 0 || named.includes(UNKNOWN) ? ["HEAD"] : named.filter(Boolean);
    return { kind: "push", reaches: none, pathspecs: [], refs };
  },
};

/** Git takes no alias for one of its own commands, so these need no look at its settings. */
const HARMLESS = /^(status|diff|log|show|fetch|grep|blame|ls-files|rev-parse|remote|config|tag)$/;

async function effectsOf(invocation: Invocation, aliased = 0): Promise<GitEffect[]> {
  const inner = withinGit(invocation);
  const { program: command, args: rest, folder, env } = inner;
  if (Object.hasOwn(FILE_COMMANDS, command) || Object.hasOwn(REF_COMMANDS, command)) {
    const words = gitWordsOf(inner);
    const [refs, files] = await Promise.all([
      REF_COMMANDS[command]?.(words),
      FILE_COMMANDS[command]?.(words),
    ]);
    if (files?.pathspecs.includes(UNKNOWN)) files.pathspecs = [];
    return [refs, files].flatMap((reach) => (reach ? { folder, ...reach, command, env } : []));
  }
  if (command === UNKNOWN || HARMLESS.test(command) || aliased > 3 || !existsSync(folder))
    return [];
  const alias = await git(folder, ["config", "--get", `alias.${command}`], { allow: [1] });
  const meant = invocationsOf(alias.startsWith("!") ? alias.slice(1) : `git ${alias}`, folder);
  meant.at(-1)?.args.push(...rest);
  const withEnv = meant.map((each) => ({ ...each, env: { ...invocation.env, ...each.env } }));
  return alias ? gitEffects(withEnv, aliased + 1) : [];
}

/** What the git commands of a shell line do, in order. */
export async function gitEffects(invocations: Invocation[], aliased = 0): Promise<GitEffect[]> {
  const commands = invocations.filter(({ program }) => program === "git");
  // A worktree or clone that the line has yet to make is no part of the checkout around it.
  const makesTree = commands.some((each) =>
    /^(worktree|clone|init)$/.test(withinGit(each).program),
  );
  const inPresent = commands.filter((each) => !makesTree || existsSync(withinGit(each).folder));
  return (await Promise.all(inPresent.map((each) => effectsOf(each, aliased)))).flat();
}
