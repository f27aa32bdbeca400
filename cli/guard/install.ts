import { isUtf8 } from "node:buffer";
import { existsSync, lstatSync, readFileSync, statSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join, resolve, sep } from "node:path";
import { isInside } from "../checkout/disk.ts";
import { CliError, EXIT } from "../exit.ts";
import { replaceFile } from "../files.ts";
import { git } from "../git.ts";
import { ownCommand, shellCommand } from "../setup/command.ts";
import { print } from "../terminal.ts";
import { gitOutput } from "./diffs.ts";
import {
  COMMAND_SETTING,
  EMPTY_HOOK,
  FORWARDING_HOOK,
  HOOK_NAMES,
  type HookName,
  hasGuard,
  isShellScript,
  KEPT_SUFFIX,
  withGuard,
  withoutGuard,
} from "./script.ts";

interface HooksFolder {
  path: string;
  /** Husky runs these files with `sh`, whatever their mode and first line. */
  husky: boolean;
  /** Which checkouts run its hooks. */
  serves: "repository" | "worktree" | "many repositories";
}

async function findHooksFolder(): Promise<HooksFolder> {
  const asked = ["--show-toplevel", "--git-common-dir", "--git-path", "hooks"];
  const found = await git(["rev-parse", "--path-format=absolute", ...asked]);
  if (!found.ok) throw new CliError(`Run this in a git checkout. ${found.stderr}`, EXIT.usage);
  const [top = "", commonDir = "", hooks = ""] = found.stdout.split("\n").map((at) => resolve(at));
  if (existsSync(hooks) && !statSync(hooks).isDirectory()) {
    throw new CliError(`Git's hooks are off, as ${hooks} is no folder. Check core.hooksPath.`);
  }
  // Husky writes its own folder anew at every npm install, and runs the files next to it.
  const husky = hooks.endsWith(`${sep}.husky${sep}_`);
  const inWorktree = isInside(top, hooks) ? "worktree" : "many repositories";
  return {
    path: husky ? dirname(hooks) : hooks,
    husky,
    serves: isInside(commonDir, hooks) ? "repository" : inWorktree,
  };
}

function isPresent(path: string): boolean {
  return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
}

/** The hook's text and mode, if it is a shell script of its own that git would run. */
function readScript(path: string, husky: boolean): { text: string; mode: number } | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return undefined;
  const bytes = readFileSync(path);
  const text = bytes.toString();
  const executable = process.platform === "win32" || (stats.mode & 0o100) !== 0;
  const runs = husky || (executable && isShellScript(text));
  return runs && isUtf8(bytes) ? { text, mode: stats.mode } : undefined;
}

/** A shell script is added to in place, because hook managers go by its name and folder. */
async function addTo(path: string, name: HookName, husky: boolean): Promise<void> {
  const script = readScript(path, husky);
  if (script) return replaceFile(path, withGuard(script.text, name), script.mode);
  const kept = path + KEPT_SUFFIX;
  if (isPresent(path)) {
    if (isPresent(kept)) throw new CliError(`${path} and ${kept} are both hooks. Keep only one.`);
    await rename(path, kept);
    print(`The hook that was there is now ${kept}, and runs after the guard.`);
  }
  await replaceFile(path, withGuard(isPresent(kept) ? FORWARDING_HOOK : EMPTY_HOOK, name), 0o755);
}

async function removeFrom(path: string, husky: boolean): Promise<void> {
  const script = readScript(path, husky);
  if (!script) return;
  const rest = withoutGuard(script.text);
  if (rest === FORWARDING_HOOK && isPresent(path + KEPT_SUFFIX)) {
    await rename(path + KEPT_SUFFIX, path);
  } else if (rest === FORWARDING_HOOK || rest === EMPTY_HOOK) await rm(path);
  else if (rest !== script.text) await replaceFile(path, rest, script.mode);
}

/** The line that this repository's hooks run, if the guard is installed in it. */
export async function installedCommand(): Promise<string | undefined> {
  const { ok, stdout } = await git(["config", "--local", COMMAND_SETTING]);
  return ok ? stdout.trim() : undefined;
}

/** The paths of the hooks that git would not run the guard from. */
export async function unguardedHooks(): Promise<string[]> {
  const { path, husky } = await findHooksFolder();
  return HOOK_NAMES.map((name) => join(path, name)).filter(
    (hook) => !hasGuard(readScript(hook, husky)?.text ?? ""),
  );
}

export async function install(): Promise<void> {
  const { path, husky, serves } = await findHooksFolder();
  await mkdir(path, { recursive: true });
  for (const name of HOOK_NAMES) await addTo(join(path, name), name, husky);
  // An editor's git often lacks the shell's PATH, so the command is named in full.
  await gitOutput(["config", "--local", COMMAND_SETTING, shellCommand(ownCommand())]);
  print(`The guard now checks commits and pushes. Its hooks are in ${path}.`);
  if (serves === "worktree") {
    print("That folder is this worktree's own. Commit it, or install the guard in each worktree.");
  } else if (serves === "many repositories") {
    print("Other repositories that use that folder stay unguarded until you install it in them.");
  }
}

export async function uninstall(): Promise<void> {
  const { path, husky, serves } = await findHooksFolder();
  const installed = (await installedCommand()) !== undefined;
  if (installed) await gitOutput(["config", "--local", "--unset-all", COMMAND_SETTING]);
  print(installed ? "The guard is off in this repository." : "The guard was not installed here.");
  if (serves !== "many repositories") {
    for (const name of HOOK_NAMES) await removeFrom(join(path, name), husky);
  } else if (installed) {
    print(`Its lines stay in ${path}, for the other repositories that use that folder.`);
  }
}
