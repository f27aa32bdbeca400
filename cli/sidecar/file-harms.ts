// What a git command would do to others' uncommitted edits, and the form of it that would not.
import { join, relative } from "node:path";
import type { Result } from "../../client/index.ts";
import { count, some, term } from "../../contract/brief.ts";
import { type Dirty, readStatus } from "../checkout/status.ts";
import { changedOnlyBy } from "../recovery/losses.ts";
import { shellCommand } from "../setup/command.ts";
import type { FileEffect } from "../shell/git-effects.ts";
import { gitAgrees, gitFields } from "../system/git.ts";
import { describe, type Objection } from "./harms.ts";
import type { Tree } from "./tree.ts";

/** One shell line's view of a working tree. */
export interface View {
  tree: Tree;
  files: Dirty[];
  branch: string | undefined;
  edits: Result<"list_edits">;
  /** The files that the line has staged or unstaged so far. */
  staging: Map<string, boolean>;
}

/** A suggested command names at most this many files. */
const MOST_NAMED = 50;

/** The dirty files that the command acts on. */
export async function reachedBy(effect: FileEffect, view: View): Promise<Dirty[]> {
  const { pathspecs, folder, reaches, withStaged } = effect;
  const { tree, staging } = view;
  const isAll = pathspecs.length === 0 || view.files.length === 0;
  const named = isAll ? view : await readStatus(tree.folder, { folder, pathspecs });
  const paths = new Set(named.files.map(({ path }) => path));
  return view.files.filter((file) => {
    // A new file that the line has added is tracked by the time that the command runs.
    const asThen = staging.get(file.path) ? { ...file, staged: true, untracked: false } : file;
    if (withStaged && (staging.get(file.path) ?? file.staged)) return true;
    return paths.has(file.path) && reaches(asThen);
  });
}

/** The command with these files as its pathspecs, or nothing if there are none. */
function on(command: string, files: readonly Dirty[], { folder }: FileEffect, { tree }: View) {
  const paths = files.map(({ path }) => relative(folder, join(tree.folder, path)));
  const literal = paths.map((path) => (/^:|[*?[\\]/.test(path) ? `:(literal)${path}` : path));
  return paths.length > 0 ? [`git ${command} -- ${shellCommand([...new Set(literal)])}`] : [];
}

/** The same command, for only these files. */
function limitedTo(files: Dirty[], effect: FileEffect, view: View): string {
  const { fresh = [], known = [] } = Object.groupBy(files, ({ untracked }) =>
    untracked ? "fresh" : "known",
  );
  const run = (command: string, some: Dirty[]): string[] => on(command, some, effect, view);
  if (effect.kind === "commit") {
    return [...run("add", fresh), ...run("commit -m MESSAGE", files)].join(" && ");
  }
  if (effect.command !== "stash") {
    return [...run("restore -SW", known), ...run("clean -fq", fresh)].join(" && ");
  }
  // Git can't stash a file by name once its removal is staged.
  const removed = known.filter(({ staged, kind }) => staged && kind === "missing");
  return [...run("reset -q", removed), ...run("stash push -u", files)].join(" && ");
}

/** The files that the session can take without touching anyone else's work. */
async function ownFiles({ kind }: FileEffect, reached: Dirty[], view: View): Promise<Dirty[]> {
  const { tree, edits } = view;
  const own = new Set(edits.own.map(({ path }) => path));
  // Of two sessions that have edited one file, the later may commit it, and neither may discard it.
  for (const edit of edits.others)
    if (kind === "discard" || !edit.superseded) own.delete(edit.path);
  const files = (kind === "commit" ? view.files : reached).filter(
    (file) => own.has(tree.nameOf(file.path)) && !(file.isNew && file.kind === "missing"),
  );
  if (kind === "commit") return files;
  // The person may have changed one of them too, before the session did or since.
  const paths = files.map(({ path }) => path);
  const safe = await changedOnlyBy(edits.owners, {
    copies: tree.keeper.copies,
    top: tree.folder,
    paths,
  });
  return files.filter(({ path }) => safe.includes(path));
}

async function adviceOn(effect: FileEffect, reached: Dirty[], theirs: Dirty[], view: View) {
  const { kind, command, step } = effect;
  // Git commits no part of a merge by itself.
  const isMerging = () =>
    gitAgrees(view.tree.folder, ["rev-parse", "-q", "--verify", "MERGE_HEAD"]);
  if (kind === "commit" && (step !== undefined || (await isMerging()))) {
    const unstage = on("reset -q", theirs, effect, view);
    return [
      `Stage only your own files, and then: ${unstage} && git ${command} ${step ?? "--no-edit"}`,
    ];
  }
  if (step !== undefined) return [];
  const own = await ownFiles(effect, reached, view);
  const placed = new Set([...own, ...theirs]);
  const unsure = reached.filter((file) => !placed.has(file)).map(({ path }) => term(path));
  const rest = own.length - MOST_NAMED;
  return [
    unsure.length > 0 &&
      `These may hold your user's changes, so take only those that you know to be yours: ${some(unsure)}`,
    own.length > 0 &&
      `Limit it to your own files: ${limitedTo(own.slice(0, MOST_NAMED), effect, view)}`,
    rest > 0 &&
      `That leaves out ${count(rest, "more file")} of yours, which you can name in the same way.`,
  ].filter((line) => line !== false);
}

export async function objectionToFiles(
  effect: FileEffect,
  reached: Dirty[],
  view: View,
): Promise<Objection | undefined> {
  const { tree, edits } = view;
  const { command, pathspecs, step } = effect;
  const act = effect.kind === "commit" ? "commit" : "discard";
  const byName = new Map(reached.map((file) => [tree.nameOf(file.path), file]));
  const harmed = edits.others.filter(
    ({ path, superseded }) => byName.has(path) && !(act === "commit" && superseded),
  );
  let problem = `git ${command} would ${act} another agent's uncommitted edits in this checkout.`;
  if (harmed.length === 0) {
    const isWholeTree = !step && pathspecs.every((each) => /^(\.\.?\/?)+$|^:\/$/.test(each));
    const own = new Set(edits.own.map(({ path }) => path));
    const takesOwnerless = byName.keys().some((path) => !own.has(path));
    const isShared = edits.sessions.some(({ is_here }) => is_here);
    if (act === "commit" || !isWholeTree || !takesOwnerless || !isShared) return undefined;
    problem = `git ${command} would discard changes that no session is known to have made, and another session is in this checkout.`;
  }
  const theirs = harmed.flatMap(({ path }) => byName.get(path) ?? []);
  const harms = harmed.map(({ agent, presence, path }) => ({ agent, presence, item: path }));
  return { tree, act, problem, harms, advice: await adviceOn(effect, reached, theirs, view) };
}

/**
 * Git declines a merge that would overwrite an uncommitted file. But it first resets the whole tree
 * and then puts the edits back, which loses them if their owner runs git at that moment.
 */
export async function mergeRefusal(
  { command, refs = [] }: FileEffect,
  { tree, files, edits }: View,
) {
  const online = edits.others.filter(({ presence }) => presence !== "offline");
  if (online.length === 0) return undefined;
  // Git has its own answer to a ref that does not exist.
  const diff = ["diff", "-z", "--name-only", "--no-renames", `HEAD...${refs[0]}`, "--"];
  const incoming = new Set(await gitFields(tree.folder, diff, { allow: [128] }));
  const inTheWay = new Set(
    files.flatMap(({ path }) => (incoming.has(path) ? tree.nameOf(path) : [])),
  );
  const harms = online.flatMap(({ path: item, ...owner }) =>
    inTheWay.has(item) ? { ...owner, item } : [],
  );
  if (harms.length === 0) return undefined;
  const problem = `git ${command} would fail, as it changes files that have another agent's uncommitted edits in this checkout.`;
  const advice = [
    "Go on without it, or send mail to ask for those to be committed, and then try again.",
  ];
  return describe({ problem, harms, advice }).join("\n");
}
