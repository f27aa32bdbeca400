// What a git command does to commits, branches, stashes and worktrees.
import { resolve } from "node:path";
import { namesFile, type Words } from "./git-words.ts";
import { UNKNOWN } from "./words.ts";

export type RefReach =
  /** It adds a commit that is not made of staged files, as a cherry-pick does. */
  | { kind: "extend" }
  /** `dropped` makes `git log` list the commits that it replaces or drops. */
  | { kind: "rewrite"; dropped: string[] }
  /** With no branch, it detaches HEAD. */
  | { kind: "switch"; branch?: string; create?: "-b" | "-B"; start?: string | undefined }
  /** With no index, it takes all stashes. */
  | { kind: "unstash"; verb: string; index?: number }
  | { kind: "remove"; folder: string }
  /** A forced push. An update from nothing deletes the branch. */
  | { kind: "force"; remote: string | undefined; updates: { from: string; to: string }[] };

type Reader = (words: Words) => RefReach | undefined | Promise<RefReach | undefined>;

function rewrite(...dropped: string[]): RefReach | undefined {
  return dropped.some((word) => word.includes(UNKNOWN)) ? undefined : { kind: "rewrite", dropped };
}

function switching({ has, value, positionals: [start] }: Words): RefReach | undefined {
  const [made, remade] = [value("b", "c", "create", "orphan"), value("B", "C", "force-create")];
  if (made) return { kind: "switch", branch: made, create: "-b", start };
  if (remade) return { kind: "switch", branch: remade, create: "-B", start };
  if (has("d", "detach")) return { kind: "switch", start };
  if (start === undefined) return undefined;
  if (!has("t", "track")) return { kind: "switch", branch: start };
  return { kind: "switch", branch: start.replace(/^.*?\//, ""), create: "-b", start };
}

function extending({ has }: Words): RefReach | undefined {
  return has("continue", "abort", "skip", "quit") ? undefined : { kind: "extend" };
}

export const REF_COMMANDS: Record<string, Reader> = {
  "cherry-pick": extending,
  revert: extending,
  merge: extending,
  commit: ({ has }) => (has("amend") ? rewrite("-1", "HEAD") : undefined),
  reset: ({ positionals: [commit, path], paths }) =>
    commit === undefined || path !== undefined || paths?.length
      ? undefined
      : // A commit whose change the other side has too is not lost.
        rewrite("--cherry-pick", "--right-only", `${commit}...HEAD`),
  rebase: ({ has, value, env, positionals: [upstream = "@{upstream}"] }) => {
    // Without an editor that changes the list, every commit is picked.
    const isEdited =
      has("i", "interactive") && !/^(:|true|cat)$/.test(env.GIT_SEQUENCE_EDITOR ?? "");
    if (isEdited) return rewrite(has("root") ? "HEAD" : `${upstream}..HEAD`);
    const onto = value("onto");
    return onto ? rewrite("--cherry-pick", "--right-only", `${onto}...${upstream}`) : undefined;
  },
  branch: ({ has, positionals: names }) => {
    if (!has("D") && !(has("d", "delete") && has("f", "force"))) return undefined;
    const others = [...names.map((name) => `--exclude=${name}`), "--branches", "--remotes"];
    return rewrite(...names, "--not", ...others);
  },
  switch: switching,
  checkout: async (words) => {
    const { has, positionals, paths, folder } = words;
    const [name] = positionals;
    if (paths?.length || has("p", "patch")) return undefined;
    if (has("b", "B", "orphan") || name === undefined) return switching(words);
    const isPaths = positionals.length > 1 || name === UNKNOWN || /^:|[*?[]/.test(name);
    return isPaths || (await namesFile(name, folder)) ? undefined : switching(words);
  },
  stash: ({ positionals: [verb = "", entry] }) => {
    if (verb === "clear") return { kind: "unstash", verb };
    // To apply a stash by its name is meant, and leaves it there.
    const takes = verb === "pop" || verb === "drop" || (verb === "apply" && !entry);
    const index = Number(/\d+/.exec(entry ?? "0")?.[0]);
    return takes && index >= 0 ? { kind: "unstash", verb, index } : undefined;
  },
  worktree: ({ positionals: [verb, path = UNKNOWN], folder }) =>
    verb === "remove" && path !== UNKNOWN
      ? { kind: "remove", folder: resolve(folder, path) }
      : undefined,
  push: ({ has, positionals: [remote, ...refspecs] }) => {
    const deletes = has("d", "delete");
    const isForced = deletes || has("f", "force", "force-with-lease");
    const updates = (refspecs.length > 0 ? refspecs : ["HEAD"])
      .filter((refspec) => (isForced || /^[+:]/.test(refspec)) && refspec !== UNKNOWN)
      .map((refspec) => {
        const [from = "", to = from] = refspec.replace(/^\+/, "").split(":");
        return { from: deletes ? "" : from, to };
      });
    return updates.length > 0 && !has("n", "dry-run")
      ? { kind: "force", remote, updates }
      : undefined;
  },
};
