import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync, statSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, isAbsolute, join, resolve, sep } from "node:path";
import { destinationOf, entryAt, isInside, nameIn } from "../checkout/disk.ts";
import { submodulesOf } from "../checkout/submodules.ts";
import { ownCommand, shellCommand } from "../setup/command.ts";
import { CliError, EXIT, isActionable } from "../system/exit.ts";
import { replaceFile } from "../system/files.ts";
import { git, gitAgrees, gitFields, gitLines, runGit } from "../system/git.ts";
import { print, warn } from "../terminal/print.ts";
import { installRelay, NOT_SET, RELAY_FOLDER, removeRelay } from "./relay.ts";
import {
  BACKSTOP,
  COMMAND_SETTING,
  EMPTY_HOOK,
  FORWARDING_HOOK,
  HOOK_NAMES,
  type HookName,
  isShellScript,
  KEPT_SUFFIX,
  withGuard,
  withoutGuard,
} from "./script.ts";

interface HooksFolder {
  top: string;
  commonDir: string;
  path: string;
  /** Which checkouts run its hooks. */
  serves: "repository" | "worktree" | "many repositories";
}

/** A project's set-up, such as npm install, points core.hooksPath at one of these. It may be yet to run. */
const TRACKED_HOOKS = [".husky", ".githooks"];

/** The repository's own hooks, which a relay of the guard's may stand in front of. */
async function findHooksFolder(folder: string): Promise<HooksFolder> {
  const asked = ["--path-format=absolute", "--show-toplevel", "--git-common-dir"];
  const found = await runGit(folder, ["rev-parse", ...asked], { allow: [128] });
  if (found.status !== 0)
    throw new CliError(`Run this in a git checkout. ${found.stderr}`, EXIT.usage);
  const [top = "", commonDir = ""] = `${found.stdout}`.split("\n").map((at) => resolve(at));
  const set = await gitLines(folder, ["config", "--path", "--get-all", "core.hooksPath"], {
    allow: [1],
  });
  const chosen = set.findLast((path) => path && !path.endsWith(RELAY_FOLDER));
  const hooks = destinationOf(resolve(top, chosen ?? join(commonDir, "hooks")));
  if (existsSync(hooks) && !statSync(hooks).isDirectory()) {
    throw new CliError(`Git's hooks are off, as ${hooks} is no folder. Check core.hooksPath.`);
  }
  // Husky writes its own folder anew at every npm install, and runs the files next to it.
  const husky = hooks.endsWith(`${sep}.husky${sep}_`);
  const isRelative = chosen !== undefined && !isAbsolute(chosen);
  const serves = isInside(commonDir, hooks) ? "repository" : "many repositories";
  const isInTree =
    serves === "repository"
      ? TRACKED_HOOKS.some((name) => existsSync(join(top, name)))
      : isInside(top, hooks);
  return {
    top,
    commonDir,
    path: husky ? dirname(hooks) : hooks,
    serves: isRelative || husky || isInTree ? "worktree" : serves,
  };
}

/** The hook's text and mode, if it is a shell script of its own that git would run. */
export function readScript(path: string): { text: string; mode: number } | undefined {
  const stats = entryAt(path);
  if (!stats?.isFile()) return undefined;
  const bytes = readFileSync(path);
  const text = bytes.toString();
  const runs = (stats.mode & 0o100) !== 0 && isShellScript(text);
  return runs && isUtf8(bytes) ? { text, mode: stats.mode } : undefined;
}

/** A shell script is added to in place, because hook managers go by its name and folder. */
async function addTo(path: string, name: HookName): Promise<void> {
  const script = readScript(path);
  if (script) return replaceFile(path, withGuard(script.text, name), script.mode);
  const kept = path + KEPT_SUFFIX;
  if (entryAt(path)) {
    if (entryAt(kept)) throw new CliError(`${path} and ${kept} are both hooks. Keep only one.`);
    await rename(path, kept);
    print(`The hook that was there is now ${kept}, and runs after the guard.`);
  }
  await replaceFile(path, withGuard(entryAt(kept) ? FORWARDING_HOOK : EMPTY_HOOK, name), 0o755);
}

async function removeFrom(path: string): Promise<void> {
  const script = readScript(path);
  if (!script) return;
  const rest = withoutGuard(script.text);
  if (rest === FORWARDING_HOOK && entryAt(path + KEPT_SUFFIX)) {
    await rename(path + KEPT_SUFFIX, path);
  } else if (rest === FORWARDING_HOOK || rest === EMPTY_HOOK) await rm(path);
  else if (rest !== script.text) await replaceFile(path, rest, script.mode);
}

async function removeHooks(folder: string): Promise<void> {
  for (const name of [...HOOK_NAMES, BACKSTOP]) await removeFrom(join(folder, name));
}

/** The submodules of a working tree that are checked out, and those inside them. */
async function checkedOutSubmodules(top: string): Promise<string[]> {
  const inner = (await submodulesOf(top))
    .map((name) => join(top, name))
    .filter((path) => path !== top && isInside(top, path) && destinationOf(path) === path)
    .filter((path) => existsSync(join(path, ".git")));
  return [...inner, ...(await Promise.all(inner.map(checkedOutSubmodules))).flat()];
}

/** Each worktree of the repository, `top` first, and then their submodules, which have hooks of their own. */
export async function treesOf(top: string): Promise<{ worktrees: string[]; submodules: string[] }> {
  const fields = await gitFields(top, ["worktree", "list", "--porcelain", "-z"]);
  const listed = fields.flatMap((field) => /^worktree (.+)/s.exec(field)?.[1] ?? []);
  const worktrees = [...new Set([top, ...listed])].filter((path) => existsSync(join(path, ".git")));
  return { worktrees, submodules: (await Promise.all(worktrees.map(checkedOutSubmodules))).flat() };
}

/** Puts the guard in one repository's hooks, and gives the folder that git runs it from. */
export async function addHooks(folder: string): Promise<{ path: string; isShared: boolean }> {
  const { top, commonDir, path, serves } = await findHooksFolder(folder);
  if (serves === "worktree") {
    // The relay would run a guard that an earlier install left in git's own folder a second time.
    if (isInside(commonDir, path)) await removeHooks(path);
    return { path: await installRelay(top, commonDir, path), isShared: false };
  }
  await removeRelay(top, commonDir);
  await mkdir(path, { recursive: true });
  for (const name of [...HOOK_NAMES, BACKSTOP] as const) await addTo(join(path, name), name);
  return { path, isShared: serves === "many repositories" };
}

async function installIn(tree: string, command: string): ReturnType<typeof addHooks> {
  const hooks = await addHooks(tree);
  await git(tree, ["config", "--local", COMMAND_SETTING, command]);
  return hooks;
}

export async function install(): Promise<void> {
  const { top } = await findHooksFolder(".");
  // An editor's git often lacks the shell's PATH, so the command is named in full.
  const command = shellCommand(ownCommand());
  const { path, isShared } = await installIn(top, command);
  print(`The guard now checks commits and pushes. Its hooks are in ${path}.`);
  if (isShared) {
    print("Other repositories that use that folder stay unguarded until you install it in them.");
  }
  const { submodules } = await treesOf(top);
  for (const tree of submodules) {
    await installIn(tree, command);
    print(`It also checks those in the submodule ${nameIn(top, tree)}.`);
  }
  for (const name of (await submodulesOf(top)).filter(
    (each) => !submodules.includes(join(top, each)),
  )) {
    print(`The submodule ${name} is not checked out. Once it is, install the guard again.`);
  }
}

function isInstalledIn(tree: string): Promise<boolean> {
  return gitAgrees(tree, ["config", "--local", COMMAND_SETTING]);
}

/** Git runs no hook of a repository when it checks a submodule out, so the next check catches up. */
export async function guardNewSubmodules(top: string): Promise<void> {
  const trees = [top, ...(await checkedOutSubmodules(top))];
  const installed = await Promise.all(trees.map(isInstalledIn));
  const bare = trees.filter((_, at) => !installed[at]);
  if (bare.includes(top)) return;
  for (const tree of bare) {
    const name = nameIn(top, tree);
    try {
      await installIn(tree, shellCommand(ownCommand()));
      warn(`Agent Mail: the guard now also checks the submodule ${name}.`);
    } catch (error) {
      if (!isActionable(error)) throw error;
      warn(`Agent Mail: the submodule ${name} is not guarded. ${error.message}`);
    }
  }
}

export async function uninstall(): Promise<void> {
  const { top } = await findHooksFolder(".");
  for (const [index, tree] of [top, ...(await treesOf(top)).submodules].entries()) {
    const { commonDir, path, serves } = await findHooksFolder(tree);
    const unset = ["config", "--local", "--unset-all", COMMAND_SETTING];
    const installed = (await runGit(tree, unset, { allow: [NOT_SET] })).status === 0;
    await removeRelay(tree, commonDir);
    if (serves !== "many repositories") await removeHooks(path);
    if (index > 0) continue;
    print(installed ? "The guard is off in this repository." : "The guard was not installed here.");
    if (installed && serves === "many repositories") {
      print(`Its lines stay in ${path}, for the other repositories that use that folder.`);
    }
  }
}
