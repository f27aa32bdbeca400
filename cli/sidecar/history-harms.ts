// What a git command would do to others' commits, branch, stashes and worktrees.
import { existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { count, term } from "../../contract/brief.ts";
import { type Commit, listCommits, withAuthors } from "../checkout/authors.ts";
import { destinationOf, isInside } from "../checkout/disk.ts";
import { findTarget } from "../checkout/target.ts";
import { shellCommand } from "../setup/command.ts";
import type { Located } from "../shell/git-effects.ts";
import type { RefReach } from "../shell/ref-effects.ts";
import { UNKNOWN } from "../shell/words.ts";
import type { View } from "./file-harms.ts";
import type { Harm, Objection } from "./harms.ts";

type Effect<Kind extends RefReach["kind"]> = Located & Extract<RefReach, { kind: Kind }>;

/** The commits and stashes among these that another agent made. */
async function madeByOthers(commits: Commit[], { tree, edits }: View): Promise<Harm[]> {
  const theirs = (await withAuthors(tree.folder, commits)).filter(
    ({ agent }) => !edits.owners.includes(agent),
  );
  return theirs.map(({ agent, id, subject, entry }) => {
    const session = edits.sessions.find(({ names }) => names.includes(agent));
    const item = `${entry || id.slice(0, 8)} ${subject.slice(0, 80).toWellFormed()}`;
    return { agent, presence: session?.presence ?? "offline", item };
  });
}

/** The other sessions that run in the tree, each as the owner of this item. */
function othersIn({ edits }: View, item: string): Harm[] {
  return edits.sessions
    .filter(({ is_here }) => is_here)
    .map(({ names: [agent = ""], presence }) => ({ agent, presence, item }));
}

async function toRewrite({ command, folder, dropped }: Effect<"rewrite">, view: View) {
  return {
    act: "rewrite",
    problem: `git ${command} would rewrite or drop another agent's commit.`,
    harms: await madeByOthers(await listCommits(folder, ["-500", ...dropped]), view),
    advice: ["Leave it as it is. To mend or undo your own work, make a new commit on top."],
  } as const;
}

function worktreeFor({ folder, branch = "", create, start }: Effect<"switch">, { tree }: View) {
  const stem = `${basename(tree.folder)}-${branch.replace(/[^\w.]+/g, "-") || "detached"}`;
  let path = join(dirname(tree.folder), stem);
  for (let number = 2; existsSync(path); number++) path = join(dirname(path), `${stem}-${number}`);
  const flags = create ? [create, branch] : branch ? [] : ["--detach"];
  const from = create || !branch ? start : branch;
  const words = [
    "git",
    "worktree",
    "add",
    ...flags,
    relative(folder, path),
    ...(from ? [from] : []),
  ];
  return shellCommand(words.map((word) => word.replaceAll(UNKNOWN, "BRANCH")));
}

async function toSwitch(effect: Effect<"switch">, view: View) {
  const { command, folder, branch, create, start } = effect;
  if (branch !== undefined && (branch === view.branch || branch === "HEAD")) {
    if (create !== "-B" || !start) return undefined;
    return toRewrite({ ...effect, kind: "rewrite", dropped: [`${start}..HEAD`] }, view);
  }
  // `git checkout NAME` also brings back a file or folder that has been deleted.
  const isPath = ({ path }: { path: string }): boolean =>
    isInside(join(folder, branch ?? ""), join(view.tree.folder, path));
  if (
    command === "checkout" &&
    branch &&
    !create &&
    view.files.some((file) => file.kind === "missing" && isPath(file))
  ) {
    return undefined;
  }
  return {
    act: "switch",
    problem: `git ${command} would change the branch under another session in this checkout.`,
    harms: othersIn(view, view.branch ?? "HEAD"),
    advice: [`Make a worktree of your own, and work in that folder: ${worktreeFor(effect, view)}`],
  } as const;
}

async function toUnstash({ folder, verb, index }: Effect<"unstash">, view: View) {
  const stashes = await listCommits(folder, ["-g", "refs/stash"]);
  const taken = index === undefined ? stashes : stashes.slice(index, index + 1);
  const own = (await withAuthors(view.tree.folder, stashes)).find(({ agent }) =>
    view.edits.owners.includes(agent),
  );
  const command = ["git", "stash", verb === "clear" ? "drop" : verb, own?.entry ?? ""];
  return {
    act: "unstash",
    problem: `git stash ${verb} would take another agent's stash. All worktrees share one list of stashes.`,
    harms: await madeByOthers(taken, view),
    advice: [own ? `Name your own: ${shellCommand(command)}` : "None of the stashes is yours."],
  } as const;
}

function toRemoval({ folder }: Effect<"remove">, view: View) {
  // A path that is no worktree lies in some other tree, and git will refuse it.
  if (destinationOf(folder) !== view.tree.folder) return undefined;
  return {
    act: "remove",
    problem: "git worktree remove would delete the folder that another session runs in.",
    harms: othersIn(view, basename(folder)),
    advice: ["Leave it until that session has ended."],
  } as const;
}

/** It is no session's work that is dropped, so this is refused only once. */
async function toForcedPush(effect: Effect<"force">, view: View): Promise<Objection | undefined> {
  const { folder, remote, updates } = effect;
  const target = await findTarget(view.tree.folder);
  if (!target?.remote || (remote ?? target.remote) !== target.remote) return undefined;
  const nameOf = (ref: string) =>
    ref === "HEAD" ? view.branch : ref.replace(/^refs\/heads\//, "");
  const update = updates.find(({ to }) => nameOf(to) === target.name);
  if (!update) return undefined;
  const range = update.from ? `${update.from}..${target.ref}` : target.ref;
  const dropped = await listCommits(folder, ["-1000", range]);
  if (dropped.length === 0) return undefined;
  return {
    tree: view.tree,
    act: "rewrite",
    problem: `git push would drop ${count(dropped.length, "commit")} from ${term(target.name)}, which everyone's work builds on.`,
    harms: [],
    advice: ["Merge those commits in, and push without force."],
  };
}

export async function objectionToHistory(
  effect: Located & RefReach,
  view: View,
): Promise<Objection | undefined> {
  if (effect.kind === "force") return toForcedPush(effect, view);
  const found =
    (effect.kind === "rewrite" && (await toRewrite(effect, view))) ||
    (effect.kind === "switch" && (await toSwitch(effect, view))) ||
    (effect.kind === "unstash" && (await toUnstash(effect, view))) ||
    (effect.kind === "remove" && toRemoval(effect, view));
  return found && found.harms.length > 0 ? { ...found, tree: view.tree } : undefined;
}
