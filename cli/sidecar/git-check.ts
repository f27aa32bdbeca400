// Checks the git commands of a shell line, for others' work and for reserved files.
import type { Dirty } from "../checkout/status.ts";
import { isBypassed, judge } from "../guard/verdict.ts";
import { actsOnFiles, type FileEffect, type GitEffect } from "../shell/git-effects.ts";
import { variable } from "../system/environment.ts";
import { EXIT } from "../system/exit.ts";
import type { CommandWatch } from "./command-watch.ts";
import { mergeRefusal, objectionToFiles, reachedBy, type View } from "./file-harms.ts";
import type { Objection } from "./harms.ts";
import { objectionToHistory } from "./history-harms.ts";
import type { Session } from "./session.ts";
import type { Trees } from "./trees.ts";

export interface GitFindings {
  objections: Objection[];
  /** A refusal that no repeat passes: the guard's, or that of a merge which would fail. */
  refusal?: string | undefined;
}

/** These harm nobody by themselves. */
const HARMLESS = new Set<GitEffect["kind"]>(["stage", "unstage", "extend"]);

/** One that can't be checked passes, and the person is told. */
async function guardRefusal(
  { kind, folder, refs, env: lineEnv }: FileEffect,
  { edits }: View,
  given: { session: Session; files: Dirty[]; env: NodeJS.ProcessEnv },
): Promise<string | undefined> {
  const named = variable("AGENT_NAME", lineEnv);
  const { exitCode, text } = await judge({
    folder,
    action: kind === "push" ? "push" : "commit",
    paths: given.files.map(({ path }) => path),
    updates: refs?.map((local) => ({ local })),
    committers: () => (named ? [named] : edits.owners),
    sessionId: given.session.id,
    env: { ...given.env, AGENT_MAIL_GUARD_MODE: undefined },
  });
  if (exitCode === EXIT.unavailable) given.session.checkFailed("Looking for reserved files", text);
  return exitCode === EXIT.conflict ? text.replace(/^Agent Mail: /, "") : undefined;
}

export async function checkGit(
  effects: readonly GitEffect[],
  given: { session: Session; trees: Trees; watch: CommandWatch; env: NodeJS.ProcessEnv },
): Promise<GitFindings> {
  const findings: GitFindings = { objections: [] };
  if (effects.every(({ kind }) => HARMLESS.has(kind))) return findings;
  const views = new Map<string, View>();
  // What the line has done so far. After that, HEAD and the newest stash are not what we see now.
  const line = { movedHead: false, tookFiles: false, stashes: 0 };
  for (const effect of effects) {
    const env = { ...given.env, ...effect.env };
    const tree = await given.trees.at(effect.folder);
    if (!tree?.isGit || isBypassed(env)) continue;
    let view = views.get(tree.id);
    if (!view) {
      // The scan comes first, since it ends the edits that are over.
      const { files, branch } = await given.watch.statusOf(tree);
      const edits = await given.trees.editsIn(tree, given.session);
      if (!edits) return findings;
      view = { tree, files, branch, edits, staging: new Map() };
      views.set(tree.id, view);
    }

    let objection: Objection | undefined;
    if (actsOnFiles(effect)) {
      const { kind, command } = effect;
      const files = kind === "push" ? [] : await reachedBy(effect, view);
      if (HARMLESS.has(kind))
        for (const { path } of files) view.staging.set(path, kind === "stage");
      if (kind === "commit" || kind === "discard")
        objection = await objectionToFiles(effect, files, view);
      if (kind === "commit" || kind === "push") {
        findings.refusal ??= await guardRefusal(effect, view, {
          session: given.session,
          files,
          env,
        });
      }
      if (kind === "merge" && !line.tookFiles)
        findings.refusal ??= await mergeRefusal(effect, view);
      line.tookFiles ||= objection !== undefined;
      if (command === "stash" && files.length > 0) line.stashes++;
    } else if (effect.kind === "unstash" && effect.index === 0 && line.stashes > 0) {
      if (effect.verb !== "apply") line.stashes--;
    } else if (effect.kind !== "rewrite" || !line.movedHead) {
      objection = await objectionToHistory(effect, view);
    }
    if (objection) findings.objections.push(objection);
    line.movedHead ||= ["commit", "extend", "switch"].includes(effect.kind);
  }
  return findings;
}
