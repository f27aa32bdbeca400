import { join, relative } from "node:path";
import type { Result } from "../../client/index.ts";
import { some, term } from "../../contract/brief.ts";
import { nameIn } from "../checkout/disk.ts";
import { isBypassed, judge } from "../guard/verdict.ts";
import { shellCommand } from "../setup/command.ts";
import type { Effect } from "../shell/git-effects.ts";
import { variable } from "../system/environment.ts";
import { EXIT } from "../system/exit.ts";
import type { Session } from "./session.ts";
import type { Tree } from "./tree.ts";
import type { Trees } from "./trees.ts";

type Edits = Result<"list_edits">;

/** More than this many are named by "YOUR_FILES". */
const MOST_LISTED = 15;

/** One shell line's view of a working tree. */
interface View {
  tree: Tree;
  edits: Edits;
  /** The files that the line has staged or unstaged so far. */
  staging: Map<string, boolean>;
}

async function reachedBy({ pathspecs, folder, reaches }: Effect, view: View): Promise<string[]> {
  const dirty = (await view.tree.dirty(pathspecs, folder)) ?? [];
  // A new file that the line has added is tracked by the time that the command runs.
  const asThen = dirty.map((file) =>
    view.staging.get(file.path) ? { ...file, staged: true, untracked: false } : file,
  );
  return asThen.filter(reaches).map(({ path }) => path);
}

async function committedBy(effect: Effect, view: View): Promise<string[]> {
  const named = await reachedBy(effect, view);
  const dirty = effect.withStaged ? ((await view.tree.dirty()) ?? []) : [];
  const staged = dirty.filter(({ path, staged }) => view.staging.get(path) ?? staged);
  return [...new Set([...named, ...staged.map(({ path }) => path)])];
}

/** Paths as the command's shell would take them, unless there are none or too many. */
function spelled(paths: string[], { folder }: Effect, { tree }: View): string | undefined {
  if (paths.length === 0 || paths.length > MOST_LISTED) return undefined;
  return shellCommand(paths.map((path) => relative(folder, join(tree.top, path))));
}

/** The same command, limited to the session's own files. */
function ownForm(effect: Effect, view: View, reached: string[]): string {
  const { kind, command } = effect;
  const { edits } = view;
  const shared = edits.others.filter(({ superseded }) => kind === "discard" || !superseded);
  const usable = new Set(kind === "commit" ? edits.own.map(({ path }) => path) : reached);
  for (const { path } of shared) usable.delete(path);
  const own = [...new Set(edits.own.map(({ path }) => path))].filter((path) => usable.has(path));
  const files = spelled(own, effect, view) ?? "YOUR_FILES";
  if (kind === "commit") return `git add -- ${files} && git commit -m MESSAGE -- ${files}`;
  if (command === "stash") return `git stash push -u -- ${files}`;
  return command === "clean" ? `git clean -f -- ${files}` : `git restore -SW -- ${files}`;
}

function wayOut(effect: Effect, view: View, reached: string[], theirs: string[]): string {
  const { kind, command, step } = effect;
  // Git commits no part of a merge by itself.
  const isWhole = step !== undefined || (kind === "commit" && view.tree.isMerging);
  if (!isWhole) return `Limit it to your own files: ${ownForm(effect, view, reached)}`;
  if (kind !== "commit") return "Mail that agent, and run it once those edits are committed.";
  const files = spelled([...new Set(theirs)], effect, view) ?? "THOSE_FILES";
  return `Stage only your own files, and then: git reset -q -- ${files} && git ${command} ${step ?? "--no-edit"}`;
}

function refusalOf(effect: Effect, view: View, reached: string[]): string | undefined {
  const isReached = new Set(reached);
  const commits = effect.kind === "commit";
  const harmed = view.edits.others.filter(
    ({ path, presence, superseded }) =>
      isReached.has(path) && !(commits && (superseded || presence === "offline")),
  );
  if (harmed.length === 0) return undefined;
  const lines = Array.from(
    Map.groupBy(harmed, ({ agent, presence }) => `${agent} (${presence})`),
    ([who, edits]) => `  ${who}: ${some(edits.map(({ path }) => term(path)))}`,
  );
  return [
    `git ${effect.command} would ${commits ? "commit" : "discard"} another agent's uncommitted edits in this checkout.`,
    ...lines.slice(0, 10),
    wayOut(
      effect,
      view,
      reached,
      harmed.map(({ path }) => path),
    ),
  ].join("\n");
}

/** The guard's verdict, which git's own hook may not get to give. A server that is away passes it. */
async function guardRefusal(
  { kind, folder, refs }: Effect,
  { tree, edits }: View,
  given: { paths: string[]; env: NodeJS.ProcessEnv; named: string | undefined },
): Promise<string | undefined> {
  const { exitCode, text } = await judge({
    folder,
    action: kind === "push" ? "push" : "commit",
    paths: given.paths.map((path) => nameIn(tree.folder, join(tree.top, path))),
    updates: refs?.map((local) => ({ local })),
    committers: () => (given.named ? [given.named] : edits.owners),
    env: { ...given.env, AGENT_MAIL_GUARD_MODE: undefined },
  });
  return exitCode === EXIT.conflict ? text.replace(/^Agent Mail: /, "") : undefined;
}

/** Why a shell line must not run, if its git commands would harm another agent's work. */
export async function gitRefusal(
  session: Session,
  trees: Trees,
  effects: readonly Effect[],
  sessionEnv: NodeJS.ProcessEnv,
): Promise<string | undefined> {
  if (effects.every(({ kind }) => kind === "stage" || kind === "unstage")) return undefined;
  const views = new Map<Tree, View>();
  for (const effect of effects) {
    const env = { ...sessionEnv, ...effect.env };
    const tree = await trees.at(effect.folder);
    if (!tree?.isGit || isBypassed(env)) continue;
    const edits = views.get(tree)?.edits ?? (await trees.editsIn(tree, session));
    if (!edits) return undefined;
    const view = views.get(tree) ?? { tree, edits, staging: new Map() };
    views.set(tree, view);

    const { kind } = effect;
    if (kind === "discard" && edits.others.length === 0) continue;
    const find = kind === "commit" ? committedBy : reachedBy;
    const paths = kind === "push" ? [] : await find(effect, view);
    if (kind === "stage" || kind === "unstage") {
      for (const path of paths) view.staging.set(path, kind === "stage");
      continue;
    }
    const named = variable("AGENT_NAME", effect.env);
    const refusal =
      refusalOf(effect, view, paths) ??
      (kind === "discard" ? undefined : await guardRefusal(effect, view, { paths, env, named }));
    if (refusal) return refusal;
  }
  return undefined;
}
