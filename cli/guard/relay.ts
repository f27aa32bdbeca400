// Where core.hooksPath is a folder in the working tree, as husky's is, each worktree has hooks of
// its own, or none, and the hook manager can switch them off. So the guard keeps its own folder of
// hooks in git's, and each of those relays to the repository's hook of the same name.

import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { replaceFile } from "../system/files.ts";
import { git } from "../system/git.ts";
import { EMPTY_HOOK, HOOK_NAMES, withGuard } from "./script.ts";

export const RELAY_FOLDER = "agent-mail/hooks";
const INCLUDED = "agent-mail/hooks.config";

/** The status of `git config --unset` for a setting that is not there. */
export const NOT_SET = 5;

const RELAYED = `applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit
  prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-auto-gc
  post-rewrite sendemail-validate`.split(/\s+/);

/** These slow every git command, or change what git does by merely being there. */
const RELAYED_IF_USED = `reference-transaction post-index-change push-to-checkout pre-receive update
  proc-receive post-receive post-update p4-changelist p4-prepare-changelist p4-post-changelist
  p4-pre-submit`.split(/\s+/);

const RELAY = `${EMPTY_HOOK}hooks=$(git config --path --get-all core.hooksPath | grep -v '${RELAY_FOLDER}$' | tail -n 1)
hook=\${hooks:-$(git rev-parse --git-common-dir)/hooks}/\${0##*/}
[ ! -x "$hook" ] || exec "$hook" "$@"
`;

/** `ownHooks` is the folder that the repository's hooks are in. */
export async function installRelay(
  top: string,
  commonDir: string,
  ownHooks: string,
): Promise<string> {
  const folder = join(commonDir, RELAY_FOLDER);
  await mkdir(folder, { recursive: true });
  const used = RELAYED_IF_USED.filter((name) => existsSync(join(ownHooks, name)));
  for (const name of [...RELAYED, ...used]) {
    const guarded = HOOK_NAMES.find((each) => each === name);
    await replaceFile(join(folder, name), guarded ? withGuard(RELAY, guarded) : RELAY, 0o755);
  }
  const set = (file: string, name: string, value: string): Promise<string> =>
    git(top, ["config", "--file", join(commonDir, file), name, value]);
  // The main worktree's path is relative, so that its hooks still run after the folder is moved.
  const inFull = folder.replaceAll("\\", "/");
  await set(
    INCLUDED,
    "core.hooksPath",
    basename(commonDir) === ".git" ? `.git/${RELAY_FOLDER}` : inFull,
  );
  await set(INCLUDED, "includeIf.gitdir:**/worktrees/*.path", "linked.config");
  await set("agent-mail/linked.config", "core.hooksPath", inFull);
  // Included last, it wins over the value that the hook manager sets again at every install.
  await git(top, ["config", "--local", "--replace-all", "include.path", INCLUDED, `^${INCLUDED}$`]);
  return folder;
}

export async function removeRelay(top: string, commonDir: string): Promise<void> {
  const unset = ["config", "--local", "--unset-all", "include.path", `^${INCLUDED}$`];
  await git(top, unset, { allow: [NOT_SET] });
  for (const name of [RELAY_FOLDER, INCLUDED, "agent-mail/linked.config"]) {
    await rm(join(commonDir, name), { recursive: true, force: true });
  }
}
